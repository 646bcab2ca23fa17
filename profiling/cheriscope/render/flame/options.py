"""Options for drawing a flame graph. Most only set the initial state of the viewer's switches."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class FlameOptions:
    title: str | None = None
    subtitle: str | None = None
    leaves: bool = False
    """Merge stacks from the function that was running, and hang its callers under it."""
    fold_recursion: bool = False
    heaviest_first: bool = False
    widths: Literal["after", "before", "difference"] = "after"
    by: Literal["self", "total"] = "self"
    """The cost whose change fills a frame. This and `widths` are for differential graphs."""
    theme: Literal["auto", "light", "dark"] = "auto"
    min_share: float = 0.0001
    """Narrower frames are pooled, and left out of a large profile's file. 0 draws them all."""
    max_depth: int = 300
    """Deeper frames are pooled."""
    pixels: int = 1200
    """The graph's width where scripts do not run. Where they do, it fills its window."""
