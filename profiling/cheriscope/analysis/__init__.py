"""Calculations on the model. Nothing here does I/O."""
