"""Adds stock hybrid to a benchmark run as a second baseline, where the first is optimised too."""

from dataclasses import replace

from cheriscope.measuring.bench import Request
from cheriscope.messages import note
from cheriscope.model.experiment import Configuration
from cheriscope.model.modes import find_stage
from cheriscope.model.stock import STOCK_MODE, STOCK_STAGE, changes_hybrid


def with_stock(request: Request) -> Request:
    """Compare with stock hybrid both sides of each comparison that has tuned hybrid as baseline."""
    tuned = [
        side
        for baseline, candidate in request.comparisons
        if baseline.mode == STOCK_MODE.name and changes_hybrid(find_stage(baseline.stage))
        if candidate.stage == baseline.stage
        for side in (candidate, baseline)
    ]
    if not tuned:
        return request
    stock = Configuration(STOCK_MODE.name, STOCK_STAGE.name, tuned[0].heap_bytes)
    measured = [
        each
        for each in request.configurations
        if each.mode == stock.mode and not changes_hybrid(find_stage(each.stage))
    ]
    if request.settings.defines and stock in measured:
        note(f"-D changes {stock.name} too, so nothing is compared with stock {stock.mode}")
        return request
    if measured and not request.settings.defines:
        stock = stock if stock in measured else measured[0]
    # The optimised baseline last: it is of the least interest.
    candidates = sorted(dict.fromkeys(tuned), key=lambda each: each.mode == stock.mode)
    return replace(
        request,
        configurations=list(dict.fromkeys([*request.configurations, stock])),
        comparisons=list(dict.fromkeys([*request.comparisons, *((stock, c) for c in candidates)])),
        stock=stock,
        stock_added=stock not in request.configurations,
    )
