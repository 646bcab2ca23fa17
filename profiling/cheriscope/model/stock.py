"""The stock interpreter: what a user has before any of our optimisations."""

from cheriscope.model.modes import BASELINE_MODE, STAGES, Stage

STOCK = "stock"
STOCK_MODE, STOCK_STAGE = BASELINE_MODE, STAGES["ported"]

_LAST_STOCK_STAGE = STAGES["scaled"]


def changes_hybrid(stage: Stage) -> bool:
    """The earlier stages only follow the pointer's size, so hybrid is stock at all of them."""
    return stage.level > _LAST_STOCK_STAGE.level
