"""Turns run folders into Reports. Nothing here builds or runs a program."""
