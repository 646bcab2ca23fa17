"""The version of cheriscope, apart from the package so that any layer can import it."""

__version__ = "0.1.0"
