"""Shows how much of purecap's excess over hybrid is x86-64's want of an index scaled by 16.

    python benchmarks/tools/index_shifts.py [BENCHMARK ...]     # by default, the tuning ones

x86-64 scales an index by up to 8 within a load, and needs a separate shift for 16. This counts the
left shifts by a constant that each mode's interpreter executes, at the default stage.
"""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from cheriscope.programs.micropython.catalogue import groups
from cheriscope.reports.annotate import in_run

MODES = ("hybrid", "purecap")
SHIFT = re.compile(r"shl \w+, \d")


class Counts(NamedTuple):
    instructions: float
    shifts: float


def counts(run: Path, mode: str) -> Counts:
    subject = in_run(run, mode, None)
    shifts = 0.0
    for name, costs in subject.profile.addresses.items():
        for function in subject.code.elf.functions_named(name):
            texts = subject.code.text(function)
            shifts += sum(cost for at, cost in costs.items() if SHIFT.match(texts.get(at, "")))
    return Counts(subject.profile.total, shifts)


def ratios(benchmark: str) -> tuple[float, float]:
    """Purecap's instructions over hybrid's: as they are, and less its additional shifts."""
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch) / "run"
        command = [sys.executable, "-m", "cheriscope", "profile", benchmark, "--out", str(run)]
        options = ["--modes", ",".join(MODES), "--no-counters", "--no-stock"]
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
        hybrid, purecap = (counts(run, mode) for mode in MODES)
    without = purecap.instructions - (purecap.shifts - hybrid.shifts)
    return purecap.instructions / hybrid.instructions, without / hybrid.instructions


def main() -> None:
    rows = {name: ratios(name) for name in sys.argv[1:] or groups()["tuning"]}
    whole, without = map(statistics.geometric_mean, zip(*rows.values(), strict=True))
    print("Instructions, purecap over hybrid: host model")
    print(f"{'benchmark':20}{'as counted':>12}{'less the shifts':>18}")
    for name, (whole_ratio, ratio_without) in (*rows.items(), ("geometric mean", (whole, without))):
        print(f"{name:20}{whole_ratio:12.3f}{ratio_without:18.3f}")


if __name__ == "__main__":
    main()
