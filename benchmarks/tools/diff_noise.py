"""Measure how often `cheriscope diff` colours sampling noise, and how often it finds a real rise.

Each trial compares two draws from one distribution, then the first with a draw in which a function
that had 5% of the samples costs 20% more. That function has one caller, or many.
"""

import argparse
import random
from collections import Counter

from generate_recordings import falling_weights, make_stacks

from cheriscope.analysis.diff import ProfileDiff, compare_profiles
from cheriscope.model.profile import Profile
from cheriscope.render.flame import FlameOptions, draw_comparison

SAMPLES = 50_000
STACKS = 5000
SHARE = 0.05
RISE = 1.2
CALLERS = (1, 100)


def coloured(comparison: ProfileDiff, options: FlameOptions) -> list[str]:
    """The picture's lines that begin a red or blue frame, or end an underlined one."""
    lines = draw_comparison(comparison, options).partition('<g class="frames">')[2].splitlines()
    return [line for line in lines if 'class="rise' in line or 'class="fall' in line]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=30)
    trials = parser.parse_args().trials
    rng = random.Random(1)
    stacks = [";".join(stack) for stack in make_stacks(rng, STACKS)]
    weights = falling_weights(STACKS)

    def draw(callers: int, rise: float) -> Profile:
        planted = [f"{stack};planted" for stack in stacks[:callers]]
        each = weights[-1] * SHARE / (1 - SHARE) * rise / callers
        running = weights + [weights[-1] + each * (n + 1) for n in range(callers)]
        return Profile(dict(Counter(rng.choices(stacks + planted, cum_weights=running, k=SAMPLES))))

    tally: Counter[str] = Counter()
    for _ in range(trials):
        same = compare_profiles(draw(1, 1), draw(1, 1))
        tally["no change: any frame coloured"] += bool(coloured(same, FlameOptions()))
        tally["no change: any function marked"] += any(
            function.own.significant or function.total.significant for function in same.functions
        )
        for callers in CALLERS:
            risen = compare_profiles(draw(callers, 1), draw(callers, RISE))
            first, case = risen.ranked()[0], f"rise under {callers} callers"
            tally[f"{case}: first in the table"] += (
                first.name == "planted" and first.own.significant
            )
            for view, leaves in (("roots", False), ("leaves", True)):
                tally[f"{case}: red from the {view}"] += any(
                    line.startswith('<g class="rise') and line.endswith(">planted")
                    for line in coloured(
                        risen, FlameOptions(leaves=leaves, max_depth=1 if leaves else 300)
                    )
                )
    for outcome, count in tally.items():
        print(f"{outcome:<48}{count:3} of {trials}")


if __name__ == "__main__":
    main()
