"""How much slower the checked interpreter is than hybrid: the kernels' CPU time, best of three."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from cheriscope.model.modes import DEFAULT_STAGE, MODES
from cheriscope.model.workload import Workload
from cheriscope.programs.micropython.catalogue import groups, resolve
from cheriscope.programs.micropython.interpreter import build_interpreter

RUNS = 3


def cpu_seconds(mode: str, workload: Workload) -> float:
    command = [build_interpreter(MODES[mode], DEFAULT_STAGE).path, workload.script]
    with tempfile.TemporaryDirectory() as folder:
        workload.write_to(Path(folder))
        outputs = (
            subprocess.check_output([*command, *workload.arguments], cwd=folder)
            for _ in range(RUNS)
        )
        times = [workload.outcome(output).cpu_seconds for output in outputs]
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
