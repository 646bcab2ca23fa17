"""MicroPython as a program to measure: its source, builds, workloads and instruments."""
