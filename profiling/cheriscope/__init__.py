"""A purecap port of MicroPython, with a benchmark and profiling toolkit.

The names in `__all__` are the public API (docs/python-api.md). Every module is private.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cheriscope.api import (
        CheriscopeError,
        Estimate,
        NotMeasured,
        Run,
        Stacks,
        load_profile,
        load_run,
        measure,
        ratio,
    )
    from cheriscope.sweep_api import Sweep, load_sweep, sweep

__version__ = "0.1.0"
__all__ = [
    "CheriscopeError",
    "Estimate",
    "NotMeasured",
    "Run",
    "Stacks",
    "Sweep",
    "load_profile",
    "load_run",
    "load_sweep",
    "measure",
    "ratio",
    "sweep",
]


def __getattr__(name: str) -> object:
    """Import the API on first use, as numpy would slow the start of every command."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from cheriscope import api

    if hasattr(api, name):
        return getattr(api, name)
    from cheriscope import sweep_api

    return getattr(sweep_api, name)
