"""Finds the names of addresses in ELF files."""
