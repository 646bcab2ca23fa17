"""Profiles, measurements and the tables of modes and stages. Imports no other layer."""
