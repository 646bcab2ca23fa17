"""What ten times the data costs in instructions, for each workload of the group `scaling`.

Usage: scaling.py [STAGE]. Exits 1 if any costs more than fifteen times as much.
"""

import sys
import tempfile
from pathlib import Path

from cheriscope.measuring.jobs import build_for, job_for
from cheriscope.model.configuration import Configuration
from cheriscope.model.events import INSTRUCTIONS
from cheriscope.model.experiment import Settings
from cheriscope.model.modes import DEFAULT_STAGE
from cheriscope.programs.micropython.catalogue import groups, resolve
from cheriscope.targets.host import Host

LIMIT = 15


def instructions(stage: str, name: str, size: str) -> int:
    with Host() as host, tempfile.TemporaryDirectory() as folder:
        build = build_for(host, Configuration.named("purecap", stage))
        job = job_for(build, resolve(name, size=size), Settings())
        return host.count(job, Path(folder)).measurement.count(INSTRUCTIONS.name) or 0


def main(stage: str = DEFAULT_STAGE.name) -> int:
    ratios = []
    for name in groups()["scaling"]:
        ratios.append(instructions(stage, name, "full") / instructions(stage, name, "small"))
        print(f"{name:20}{ratios[-1]:6.1f}x", flush=True)
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
