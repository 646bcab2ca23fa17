"""Names for addresses, from ELF files."""
