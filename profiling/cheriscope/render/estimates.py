"""Estimates of Morello's instruction ratio, as tables and as JSON."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean, geometric_mean
from typing import Any

from cheriscope.model.capability_counts import MorelloEstimate
from cheriscope.model.capability_prices import LOADS, OPERATIONS, STORES, priced
from cheriscope.render.tables import Column, Table, Value

KEY = "capability_costs"
"""The field of the JSON, in every kind of report."""
ESTIMATE_NOTE = (
    "The estimate adds up exact counts at the prices of Morello's compiler. It has no spills,"
    " unpaired accesses, C library or kernel, so a board will usually count more."
)

ESTIMATE_COLUMNS = (
    Column("Counted", "{:.3f}x"),
    Column("Morello, estimated", "{:.3f}x"),
    Column("Layout", "{:+.1%}"),
    Column("Unavoidable", "{:+.1%}"),
    Column("Waste", "{:+.1%}"),
)


def estimate_cells(estimates: Collection[MorelloEstimate]) -> list[Value]:
    """For ESTIMATE_COLUMNS: the ratios' geometric means, and their parts' arithmetic means."""
    return list(_means(estimates).values())


def _means(estimates: Collection[MorelloEstimate]) -> dict[str, float]:
    return {
        "layout_ratio": geometric_mean(each.layout_ratio for each in estimates),
        "estimated_ratio": geometric_mean(each.ratio for each in estimates),
        "layout": fmean(each.layout for each in estimates),
        "unavoidable": fmean(each.unavoidable for each in estimates),
        "waste": fmean(each.waste for each in estimates),
    }


def operations_record(operations: Mapping[str, int]) -> dict[str, Any]:
    """The JSON of counts that have no estimate, for want of an exact hybrid to compare with."""
    by_kind = priced(operations)
    return {
        "total": sum(by_kind.values()),
        "by_kind": by_kind,
        "estimated_ratio": None,
        "operations": {name: operations.get(name, 0) for name in by_kind},
        "capability_loads": operations.get(LOADS, 0),
        "capability_stores": operations.get(STORES, 0),
    }


def summed_operations(estimates: Collection[MorelloEstimate]) -> Counter[str]:
    return sum((Counter(each.operations) for each in estimates), Counter())


def estimate_record(estimates: Collection[MorelloEstimate]) -> dict[str, Any]:
    """The JSON of one estimate, or of several with their counts added up and their ratios' mean."""
    shifts = sum(each.index_shifts for each in estimates)
    counts = operations_record(summed_operations(estimates))
    return {**counts, **_means(estimates), "index_shifts": shifts}


def workloads_record(estimates: Mapping[str, MorelloEstimate]) -> dict[str, Any]:
    """The JSON of some workloads' estimates: together, and each by its name."""
    each = {name: estimate_record([estimate]) for name, estimate in estimates.items()}
    return {**estimate_record(estimates.values()), "workloads": each}


def kind_table(title: str, operations: Mapping[str, int], notes: Sequence[str] = ()) -> Table:
    """Each kind that ran, the dearest first, with its price and the sequence behind that."""
    costs = priced(operations)
    total = sum(costs.values()) or 1
    ran = (OPERATIONS[name] for name, count in operations.items() if count)
    rows: list[list[Value]] = [
        [
            each.name,
            each.summary + " (waste)" * each.is_waste,
            operations[each.name],
            each.price,
            costs.get(each.name, 0),
            costs.get(each.name, 0) / total,
            f"{each.hybrid or 'nothing'} → {each.purecap}",
        ]
        for each in sorted(ran, key=lambda each: (-costs.get(each.name, 0), each.name))
    ]
    columns = [Column("Kind"), Column("What"), Column("Count", "{:,}"), Column("Price", "{}")]
    columns += [Column("Instructions", "{:,}"), Column("Share", "{:.1%}"), Column("Sequence")]
    return Table(columns, rows, title, notes)
