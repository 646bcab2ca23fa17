"""Counts how often two builds that differ only in link order are called different.

usage: link_order.py [BENCHMARK [TRIALS]]

Each trial times ten runs a side, in turns: once with each side in one placement, and once with a
placement for each run, as `bench` does it. A 95% interval should miss 1 in one trial of twenty.
"""

import random
import sys
import tempfile
from pathlib import Path

from cheriscope.analysis.statistics import Pair, ratio
from cheriscope.building.program import Build
from cheriscope.measuring import jobs
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython.catalogue import resolve
from cheriscope.targets import HOST, open_target
from cheriscope.targets.interface import Target

PLACEMENTS = 40
RUNS = Settings.runs


def seconds(target: Target, build: Build, workload: Workload) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        job = jobs.job_for(build, workload, Settings())
        return target.run(job, Path(scratch)).outcome.cpu_seconds


def called_different(target: Target, rounds: list[list[Build]], workload: Workload) -> bool:
    """Each round has one build for each side."""
    times = [[seconds(target, build, workload) for build in pair] for pair in rounds]
    estimate = ratio(Pair(*zip(*times, strict=True)))
    return not estimate.low <= 1 <= estimate.high


def main() -> None:
    name = sys.argv[1] if sys.argv[1:] else "integers"
    trials = int(sys.argv[2]) if sys.argv[2:] else 20
    workload, generator = resolve(name), random.Random(0)
    fixed = placed = 0
    with open_target(HOST) as target:
        build = jobs.build_for(target, Configuration.named("purecap", "tuned"))
        (builds,) = jobs.placed(target, [build], PLACEMENTS, seed=0)
        for _ in range(trials):
            drawn = generator.sample(builds, 2 * RUNS)
            rounds = [drawn[start : start + 2] for start in range(0, len(drawn), 2)]
            fixed += called_different(target, rounds[:1] * RUNS, workload)
            placed += called_different(target, rounds, workload)
    print(f"{name} in purecap, host model: called different in {trials} trials")
    print(f"  one placement a side:   {fixed}\n  a placement for each run: {placed}")


if __name__ == "__main__":
    main()
