"""Implements the public names, which users import from `cheriscope`."""
