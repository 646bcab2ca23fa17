"""Finds waste in Morello purecap code, and removes it where that is provably safe."""
