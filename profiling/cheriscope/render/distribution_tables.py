"""Distributions as rows of a table, and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from cheriscope.model.distribution import FENCE_RANGES, PERMILLES, Distribution, percentile_name
from cheriscope.model.metrics import BYTES
from cheriscope.model.timings import Timings
from cheriscope.render.comparison_tables import amount_text
from cheriscope.render.tables import Cell, Column, Value

OUTLIER_RULE = (
    f"An outlier is more than {FENCE_RANGES:g} interquartile ranges beyond a quartile. Only the"
    " mean and the standard deviation leave outliers out."
)
PERCENTILE_RULE = "A percentile is the nearest rank, and n/a unless a value lies beyond it."


def figure_columns(*headings: str) -> list[Column]:
    return [Column(heading, "{:,}") for heading in headings]


PERCENTILE_COLUMNS = figure_columns(*map(percentile_name, PERMILLES), "longest")
QUARTILE_COLUMNS = figure_columns("lowest", "p25", "p50", "p75", "highest")
OUTLIER_COLUMNS = figure_columns("outliers", "mean", "deviation")


def amount_cells(amounts: Sequence[float | None], unit: str) -> list[Value | Cell]:
    return [None if each is None else Cell(each, amount_text(each, unit)) for each in amounts]


def percentile_cells(
    distribution: Distribution, longest: float | None, unit: str
) -> list[Value | Cell]:
    return amount_cells([*map(distribution.percentile, PERMILLES), longest], unit)


def quartile_cells(distribution: Distribution, unit: str) -> list[Value | Cell]:
    box = distribution.box()
    ends = [box.lowest, box.lower_quartile, box.median, box.upper_quartile, box.highest]
    return amount_cells(ends, unit)


def outlier_cells(distribution: Distribution, unit: str) -> list[Value | Cell]:
    box = distribution.box()
    outliers = Cell(box.outliers, f"{box.outliers:,} ({box.outliers / len(distribution):.1%})")
    return [outliers, *amount_cells([box.kept_mean, box.kept_deviation], unit)]


def distribution_data(distribution: Distribution) -> dict[str, Any]:
    percentiles = {percentile_name(each): distribution.percentile(each) for each in PERMILLES}
    box = asdict(distribution.box()) if distribution else {}
    return {"count": len(distribution), **percentiles, **box}


def provenance(timings: Timings) -> str:
    """Say where the timings were measured and with what heap sizes, for a caption."""
    sides: dict[str, list[str]] = {}
    for side in timings.sides:
        if side.heap_bytes:
            sides.setdefault(amount_text(side.heap_bytes, BYTES), []).append(side.name)
    heaps = [f"{heap} in {' and '.join(names)}" for heap, names in sides.items()]
    listed = ", ".join(heaps if len(heaps) > 1 else sides)
    return timings.platform.label + f"; heap {listed}" * bool(listed)
