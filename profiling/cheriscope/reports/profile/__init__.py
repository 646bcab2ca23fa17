"""The report of a profile, with one module for each group of sections."""
