"""Writes and loads run folders."""
