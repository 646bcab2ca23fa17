"""Provides compilers and the per-user cache, and says what a measurable program offers."""
