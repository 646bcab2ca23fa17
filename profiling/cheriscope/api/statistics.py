"""The public API of statistics, for a user's own data."""

import numpy as np
from numpy.typing import ArrayLike

from cheriscope.analysis import statistics
from cheriscope.analysis.statistics import Estimate, Pair
from cheriscope.errors import InputError


def ratio(
    baseline: ArrayLike, candidate: ArrayLike, *, arithmetic: bool = False, seed: int = 0
) -> Estimate:
    """The ratio of two sides' means, with its 95% interval.

    Each side has one value for each process, or one row for each, which is averaged.
    """
    sides = []
    for name, given in (("baseline", baseline), ("candidate", candidate)):
        values = np.asarray(given, dtype=np.float64)
        if values.ndim not in (1, 2) or not values.size:
            raise InputError(f"{name} needs a value, or a row of values, for each process")
        means = values.reshape(len(values), -1).mean(axis=1)
        usable = (means >= 0).all() and means.any() if arithmetic else (means > 0).all()
        if not (usable and np.isfinite(means).all()):
            raise InputError(f"{name} holds a value that is not a finite number above 0")
        sides.append(means)
    return statistics.ratio(Pair(sides[0], sides[1], arithmetic), seed)
