"""Finds the project's other files, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parent.parent
# An editable install copies the bundled folders too, but away from the package's source.
INSTALLED = (_PACKAGE / "_bundled").is_dir()
_ROOT = _PACKAGE / "_bundled" if INSTALLED else _CHECKOUT

BENCHMARKS = _ROOT / "benchmarks"
PATCHES = _ROOT / "patches"
PORT = _ROOT / "micropython-cheri"
TOOLCHAIN = _ROOT / "toolchain"
GLOSSARY = _ROOT / "docs" / "glossary.md"
