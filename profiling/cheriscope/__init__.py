"""A purecap port of MicroPython, with a benchmark and profiling toolkit.

The names in `__all__` are the public API (docs/python-api.md). Every module is private.
"""

import importlib
from typing import TYPE_CHECKING

from cheriscope._version import __version__ as __version__

if TYPE_CHECKING:
    from cheriscope.analysis.diff import CostChange
    from cheriscope.analysis.statistics import Estimate
    from cheriscope.api.profiles import Profiles, Stacks, load_profile, profile
    from cheriscope.api.reviews import Review, review
    from cheriscope.api.runs import NotMeasured, Run, load_run, measure
    from cheriscope.api.statistics import ratio
    from cheriscope.api.sweeps import Sweep, load_sweep, sweep
    from cheriscope.errors import CheriscopeError
    from cheriscope.model.fault import CapabilityFault

__all__ = [
    "CapabilityFault",
    "CheriscopeError",
    "CostChange",
    "Estimate",
    "NotMeasured",
    "Profiles",
    "Review",
    "Run",
    "Stacks",
    "Sweep",
    "load_profile",
    "load_run",
    "load_sweep",
    "measure",
    "profile",
    "ratio",
    "review",
    "sweep",
]


def __getattr__(name: str) -> object:
    """Import the API on first use, as numpy would slow the start of every command."""
    for module in (
        ("statistics", "runs", "profiles", "reviews", "sweeps") if name in __all__ else ()
    ):
        if found := getattr(importlib.import_module(f"{__name__}.api.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
