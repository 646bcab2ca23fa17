"""Measure `cheriscope flame` and `diff` on generated folded stacks, beside inferno.

Each figure is the median CPU time (user plus system) of several runs, with the peak resident
memory. inferno diffs and draws in two programs: their times are added, and the larger memory is
taken. Every picture's total is checked. The inputs need 1 GB in the temporary folder.
"""

import argparse
import multiprocessing
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from generate_recordings import make_stacks
from time_readers import Command, run_once

CHERISCOPE = [sys.executable, "-m", "cheriscope"]
SMALL_STACKS = 1000

Steps = list[tuple[Command, str]]
"""Commands, each with the file for its output. The last one draws."""


def write_inputs(folder: Path, count: int) -> None:
    """`after` replaces a twentieth of the stacks, and costs more, above all when collecting."""
    rng, replaced = random.Random(1), count // 20
    stacks = [";".join(stack) for stack in make_stacks(rng, count + replaced)]
    costs = {stack: min(int(rng.paretovariate(1.1)), 5000) for stack in stacks}

    def dearer(stack: str) -> int:
        return max(1, round(costs[stack] * rng.gauss(2 if "heap_collect" in stack else 1.2, 0.15)))

    rows = {
        "small": [(stack, costs[stack]) for stack in sorted(stacks[:SMALL_STACKS])],
        "before": [(stack, costs[stack]) for stack in sorted(stacks[:count])],
        "unsorted": [(stack, costs[stack]) for stack in stacks[:count]],
        "after": [(stack, dearer(stack)) for stack in sorted(stacks[replaced:])],
    }
    for name, pairs in rows.items():
        with (folder / name).open("w") as file:
            file.writelines(f"{stack} {cost}\n" for stack, cost in pairs)
        (folder / f"{name}.total").write_text(f"{sum(cost for _, cost in pairs):,}")


def measure(folder: Path, title: str, drawn: str, tools: dict[str, Steps], runs: int) -> None:
    """The tools take turns, so that a busy machine slows them alike."""
    figures: dict[str, list[tuple[float, float]]] = {tool: [] for tool in tools}
    for _ in range(runs):
        for tool, steps in tools.items():
            (folder / "picture").unlink(missing_ok=True)
            seconds, memory = zip(*(run_once(c, folder / out) for c, out in steps), strict=True)
            figures[tool].append((sum(seconds), max(memory)))
            total = (folder / f"{drawn}.total").read_bytes()
            with (folder / "picture").open("rb") as picture:
                if not any(total in line for line in picture):
                    sys.exit(f"{tool} drew the wrong total: {title}")
    print(f"{title} ({(folder / drawn).stat().st_size / 1e6:.0f} MB)")
    for tool, pairs in figures.items():
        seconds, memory = zip(*pairs, strict=True)
        print(f"  {tool:<12}{statistics.median(seconds):6.2f} s {max(memory):5.0f} MiB", flush=True)


def drawers(path: Path, inferno: str | None) -> dict[str, Steps]:
    ours: dict[str, Steps] = {"cheriscope": [([*CHERISCOPE, "flame", path], "picture")]}
    return {**ours, "inferno": [([inferno, path], "picture")]} if inferno else ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inferno", default=shutil.which("inferno-flamegraph"), metavar="PATH")
    parser.add_argument("--stacks", type=int, default=200_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # Apart, because a child's peak memory starts at the size of its parent.
        with multiprocessing.Pool(1) as pool:
            pool.apply(write_inputs, (folder, args.stacks))
        for name, title in (
            ("small", f"draw {SMALL_STACKS:,} stacks"),
            ("before", f"draw {args.stacks:,} stacks"),
            ("unsorted", f"draw {args.stacks:,} unsorted stacks"),
        ):
            measure(folder, title, name, drawers(folder / name, args.inferno), args.runs)

        pair = [folder / "before", folder / "after"]
        tools: dict[str, Steps] = {
            "cheriscope": [([*CHERISCOPE, "diff", *pair, "-o", folder / "picture"], "table")]
        }
        if args.inferno:
            tools["inferno"] = [
                ([Path(args.inferno).with_name("inferno-diff-folded"), *pair], "columns"),
                ([args.inferno, folder / "columns"], "picture"),
            ]
        measure(folder, f"diff and draw 2 x {args.stacks:,} stacks", "after", tools, args.runs)
        if args.inferno:
            tools = drawers(folder / "columns", args.inferno)
            measure(folder, "draw inferno's two-column file, unsorted", "after", tools, args.runs)


if __name__ == "__main__":
    main()
