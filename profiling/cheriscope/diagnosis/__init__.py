"""From a difference in cost to its cause: counters, hot addresses, bytecodes and findings."""

RECORD_MARK = b"cheriscope-"
"""Begins each record that the interpreter adds to a script's standard error."""
BLOCK_SIZE = "MICROPY_BYTES_PER_GC_BLOCK"
COUNTERS_MACRO = "MICROPY_CHERI_COUNTERS"
PYTHON_FRAMES_MACRO = "MICROPY_CHERI_PYTHON_FRAMES"
