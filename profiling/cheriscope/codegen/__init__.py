"""Finds waste in Morello purecap code, and removes it where that is provably safe."""

PATCH_CODEGEN = "--patch-codegen"
"""The flag of `profile` and `bench`. A run's manifest lists it among a patched build's flags."""
PATCH_CODEGEN_HELP = "on a board, first patch the interpreter as `codegen --patch` does"
