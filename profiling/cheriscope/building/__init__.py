"""Obtains, patches and builds the compiler and the interpreter, through a per-user cache."""
