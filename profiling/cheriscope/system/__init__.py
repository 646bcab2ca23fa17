"""The system packages that cheriscope needs, and their installation."""
