"""From a difference in cost to its cause: counters, hot addresses, bytecodes and findings."""

COUNTERS_MACRO = "MICROPY_CHERI_COUNTERS"
PYTHON_FRAMES_MACRO = "MICROPY_CHERI_PYTHON_FRAMES"
