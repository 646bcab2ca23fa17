"""The source lines and instructions of a profile's dearest functions, for the explorer."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from cheriscope.analysis.stack_rewrites import without_clones
from cheriscope.diagnosis.annotation import Annotation
from cheriscope.diagnosis.listing import unit_of
from cheriscope.diagnosis.source_lines import (
    SourceLine,
    archive_reader,
    source_lines,
    source_texts,
)
from cheriscope.model.capability_counts import CapabilityCounts
from cheriscope.model.profile_run import ModeRun
from cheriscope.reports.profile.hot_code import annotated
from cheriscope.runs.layout import SOURCES

_NO_LINE = "(no line)"


def dearest_functions(modes: Iterable[ModeRun], most: int) -> list[str]:
    """Each mode's `most` dearest, so that a function that is dear in one is listed in all."""
    names: set[str] = set()
    for costs in (mode.recording.profile.addresses for mode in modes):
        names.update(sorted(costs, key=lambda name: (-sum(costs[name].values()), name))[:most])
    return sorted(names)


def code_of(
    mode: ModeRun, functions: Iterable[str], counts: CapabilityCounts | None = None
) -> dict[str, Any]:
    """In the shape of `Code` in the page's types.js."""
    found = {name: annotation for name in functions if (annotation := annotated(mode, name))}
    addresses = sorted({address for each in found.values() for address in each.costs})
    lines = source_lines(next(iter(found.values())).code.elf, addresses) if found else {}
    added: dict[str, dict[SourceLine, int]] = {name: {} for name in found}
    by_line = counts.instructions_by(lambda at: (at.function, at.file, at.line)) if counts else {}
    for (function, file, number), kinds in by_line.items():
        added.get(function, {})[SourceLine(file, number)] = kinds.total()
    wanted = {*lines.values()}.union(*added.values())
    texts = source_texts(wanted, archive_reader(mode.folder.parent / SOURCES))
    return {
        "unit": unit_of(mode.recording.profile),
        "functions": {
            without_clones(name): _function(annotation, lines, added[name], texts)
            for name, annotation in found.items()
        },
    }


def _function(
    annotation: Annotation,
    lines: Mapping[int, SourceLine],
    added: Mapping[SourceLine, int],
    texts: Mapping[SourceLine, str],
) -> dict[str, Any]:
    listing = annotation.code.text(annotation.function)
    costs = sorted(annotation.costs.items())
    by_line = Counter[SourceLine | None](dict.fromkeys(added, 0))
    for address, cost in costs:
        by_line[lines.get(address)] += round(cost)
    return {
        "lines": [
            [str(line), cost, added.get(line, 0), texts.get(line, "")]
            if line
            else [_NO_LINE, cost, 0, ""]
            for line, cost in by_line.items()
        ],
        "instructions": [
            [f"{address:#x}", cost, listing.get(address, ""), str(lines.get(address, ""))]
            for address, cost in costs
        ],
    }
