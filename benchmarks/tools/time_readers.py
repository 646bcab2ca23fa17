"""Measure `cheriscope fold` on large generated recordings, beside inferno where it can compete.

Each figure is the median CPU time (user plus system) of several runs, with the peak resident
memory. Every result of ours is checked against the generator's answer. The inputs need 1.5 GB in
the temporary folder, or 8 GB with --scaling.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

GENERATOR = Path(__file__).with_name("generate_recordings.py")
FOLD = [sys.executable, "-m", "cheriscope", "fold", "--no-header", "--no-process-frames"]
TEXT_SAMPLES = 200_000
LOG_SAMPLES = 1_800_000

Command = list[str | Path]


def run_once(command: Command, output: Path) -> tuple[float, float]:
    """CPU seconds and peak MiB."""
    with output.open("wb") as out, subprocess.Popen(command, stdout=out) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(folder: Path, commands: dict[str, Command], runs: int) -> None:
    """The commands take turns, so that a busy machine slows them alike."""
    figures: dict[str, list[tuple[float, float]]] = {title: [] for title in commands}
    for _ in range(runs):
        for title, command in commands.items():
            figures[title].append(run_once(command, folder / "result"))
            compare = ["cmp", "-s", folder / "result", folder / "expected.folded"]
            if command[: len(FOLD)] == FOLD and subprocess.run(compare, check=False).returncode:
                sys.exit(f"wrong answer: {title}")
    for title, pairs in figures.items():
        seconds, memory = zip(*pairs, strict=True)
        print(f"{title:<44}{statistics.median(seconds):7.2f} s {max(memory):6.0f} MiB", flush=True)


def generate(folder: Path, samples: int, *formats: str) -> None:
    command = [sys.executable, GENERATOR, folder, "--samples", str(samples), "--formats", *formats]
    subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inferno", default=shutil.which("inferno-collapse-perf"), metavar="PATH")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scaling", action="store_true", help="add a log ten times as long")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        generate(folder, TEXT_SAMPLES, "perf", "graph")
        text, size = folder / "perf.txt", f"{TEXT_SAMPLES:,} samples"
        commands: dict[str, Command] = {f"perf text, {size}": [*FOLD, text]}
        if args.inferno:
            commands["  inferno-collapse-perf, one thread"] = [args.inferno, "-n", "1", text]
        commands[f"pmcstat graph, {size}"] = [*FOLD, folder / "pmcstat.graph"]
        measure(folder, commands, args.runs)
        for samples in (LOG_SAMPLES, 10 * LOG_SAMPLES)[: 1 + args.scaling]:
            generate(folder, samples, "hwpmc")
            command: Command = [*FOLD, folder / "hwpmc.log", "--root", folder / "root"]
            measure(folder, {f"hwpmc log, {samples:,} samples": command}, args.runs)


if __name__ == "__main__":
    main()
