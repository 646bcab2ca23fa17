"""Finds the project's non-Python folders, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parent.parent
# An editable install copies the bundled folders too, but away from the package's source.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _CHECKOUT

BENCHMARKS = _ROOT / "benchmarks"
PATCHES = _ROOT / "patches"
PORT = _ROOT / "micropython-cheri"
TOOLCHAIN = _ROOT / "toolchain"
