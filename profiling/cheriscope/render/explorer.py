"""The data behind a page's explorer. web/types.js describes it for the script."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne
from typing import Any

from cheriscope.analysis.call_tree import ROOT
from cheriscope.analysis.diff import compare_profiles, unit_of
from cheriscope.analysis.sampling_noise import NoiseTest
from cheriscope.analysis.stack_rewrites import without_clones
from cheriscope.analysis.stack_table import StackTable, tabulate
from cheriscope.analysis.trunk import trunk_of
from cheriscope.messages import printable
from cheriscope.model.events import event_summary, is_placed
from cheriscope.model.profile import SEPARATOR, Profile
from cheriscope.render.flame.options import FlameOptions
from cheriscope.render.flame.painters import ProfilePainter, difference_settings
from cheriscope.render.flame.svg import GEOMETRY, numbered_trunk

ALONE = "nothing"
"""What a side is compared with when it is shown by itself."""

_LUCK = "Misses depend on where code and data happened to lie in this one run, so they get no ratio"


@dataclass(frozen=True)
class Subject:
    """One event or workload, with a profile for each side that can be shown."""

    name: str
    sides: Mapping[str, Profile]
    pair: tuple[str, str]
    """The sides that it opens with: before, which may be ALONE, and after."""
    captions: Sequence[str] = ()
    code: Mapping[str, Any] = field(default_factory=dict)
    """By side, the lines and instructions of its dearest functions."""


def explorer_data(
    title: str, label: str, chooser: str, subjects: Sequence[Subject]
) -> dict[str, Any]:
    """`chooser` says what the subjects are, such as "Event"."""
    return {
        "title": printable(title),
        "label": printable(label),
        "chooser": chooser,
        "subjects": list(map(_subject_data, subjects)),
    }


def _subject_data(subject: Subject) -> dict[str, Any]:
    profiles, defaults = list(subject.sides.values()), FlameOptions()
    table = tabulate(*(each.stacks for each in profiles)).rewritten(without_clones)
    names, rows = _flattened(table)
    trunk = numbered_trunk(trunk_of(table), names)
    unit, is_luck = event_summary(unit_of(profiles[-1])), is_placed(profiles[-1].event or "")
    difference = difference_settings(_noise(profiles, table)) | {"withoutRatios": is_luck}
    return {
        "name": printable(subject.name),
        "sides": list(subject.sides),
        "pair": subject.pair,
        "captions": [*map(printable, subject.captions), *[_LUCK] * is_luck],
        "graph": {
            **ProfilePainter(table, printable(unit), defaults).for_viewer(names),
            "names": list(map(printable, names)),
            "trunk": trunk,
            "difference": difference,
            "everyStack": True,
            "geometry": GEOMETRY,
            "minShare": defaults.min_share,
            "maxDepth": defaults.max_depth,
        },
        "frames": ",".join(rows),
        "code": subject.code,
    }


def _noise(profiles: Sequence[Profile], table: StackTable) -> NoiseTest | None:
    """One test for any two sides, since all were sampled alike."""
    sampled = [each for each in profiles if not each.exact and each.total]
    grains = compare_profiles(sampled[0], sampled[-1], force=True).grains if sampled else None
    return NoiseTest.among(2 * len(table.stacks), grains) if grains else None


def _flattened(table: StackTable) -> tuple[list[str], list[str]]:
    """The names, and as rows the frames that each stack does not share with the one before."""
    numbers: dict[str, int] = defaultdict(count(1).__next__)
    rows: list[str] = []
    earlier: list[str] = []
    for stack, *costs in zip(table.stacks, *table.columns, strict=True):
        frames = stack.split(SEPARATOR)
        shared = next(compress(count(), map(ne, frames, earlier)), len(earlier))
        start = min(shared, len(frames) - 1)
        rows += [f"{depth} {numbers[name]}" for depth, name in enumerate(frames[start:], start)]
        rows[-1] += f" {' '.join(map(str, costs))}"
        earlier = frames
    return [ROOT, *numbers], rows
