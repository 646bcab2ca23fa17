"""A purecap port of MicroPython, with a benchmark and profiling toolkit."""

__version__ = "0.1.0"
