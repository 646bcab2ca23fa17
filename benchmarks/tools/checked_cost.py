"""How much slower the checked interpreter is than hybrid: measured CPU time, best of three."""

import statistics
import tempfile
from pathlib import Path

from cheriscope.measuring.jobs import build_for, job_for
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.modes import DEFAULT_STAGE, MODES
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython.catalogue import groups, resolve
from cheriscope.targets.host import Host

RUNS = 3


def cpu_seconds(mode: str, workload: Workload) -> float:
    with Host() as host, tempfile.TemporaryDirectory() as folder:
        build = build_for(host, Configuration(MODES[mode], DEFAULT_STAGE))
        job = job_for(build, workload, Settings())
        times = [host.run(job, Path(folder)).outcome.cpu_seconds for _ in range(RUNS)]
    return min(time for time in times if time is not None)


def main() -> None:
    ratios = []
    for name in groups()["all"]:
        workload = resolve(name)
        ratios.append(cpu_seconds("checked", workload) / cpu_seconds("hybrid", workload))
        print(f"{name:20}{ratios[-1]:6.1f}x", flush=True)
    print(f"{'geometric mean':20}{statistics.geometric_mean(ratios):6.1f}x")


if __name__ == "__main__":
    main()
