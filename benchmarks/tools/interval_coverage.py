"""Simulates experiments whose true ratio is known, and counts the 95% intervals that hold it.

usage: interval_coverage.py [TRIALS]
"""

import sys
from dataclasses import dataclass

import numpy as np

from cheriscope.analysis.statistics import Floats, Pair, geometric_mean

TRUE_RATIO = 1.3
VALUES_PER_PROCESS = 3


@dataclass(frozen=True)
class Scenario:
    runs: tuple[int, int]
    between: tuple[float, float]
    """Each side's standard deviation between processes, as a share of its mean."""
    within: float
    benchmarks: int = 1
    skewed: bool = False
    """Noise that only ever slows a process down, as real disturbances do."""
    arithmetic: bool = False


SCENARIOS = (
    Scenario((20, 19), (0, 0), 0.01),
    Scenario((20, 20), (0.01, 0.01), 0.01),
    Scenario((10, 10), (0.02, 0.02), 0.005),
    Scenario((5, 5), (0.02, 0.02), 0.005),
    Scenario((5, 30), (0.02, 0.02), 0.005),
    Scenario((6, 20), (0.05, 0.01), 0.01),
    Scenario((10, 7), (0.05, 0.05), 0.01, skewed=True),
    Scenario((8, 20), (0.05, 0.05), 0.01, skewed=True),
    Scenario((10, 7), (0.05, 0.05), 0.01, arithmetic=True),
    Scenario((10, 6), (0.02, 0.04), 0.01, benchmarks=8),
    Scenario((3, 3), (0.02, 0.02), 0.005),
    Scenario((3, 20), (0.02, 0.02), 0.005),
)


def simulate(scenario: Scenario, side: int, generator: np.random.Generator) -> Floats:
    """Each process's geometric mean."""
    runs = scenario.runs[side]
    noise = generator.exponential(size=runs) - 1 if scenario.skewed else generator.normal(size=runs)
    within = generator.normal(0, scenario.within, (runs, VALUES_PER_PROCESS)).mean(axis=1)
    return np.exp(noise * scenario.between[side] + within) * (TRUE_RATIO if side else 1)


def coverage(scenario: Scenario, trials: int) -> float:
    generator = np.random.default_rng(1)
    held = 0
    for _ in range(trials):
        pairs = [
            Pair(*(simulate(scenario, side, generator) for side in (0, 1)), scenario.arithmetic)
            for _ in range(scenario.benchmarks)
        ]
        estimate = geometric_mean(pairs)
        held += estimate.low <= TRUE_RATIO <= estimate.high
    return held / trials


if __name__ == "__main__":
    for each in SCENARIOS:
        print(f"{coverage(each, int(sys.argv[1]) if sys.argv[1:] else 4000):.1%}  {each}")
