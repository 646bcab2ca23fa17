"""What each frame is painted with, in the light theme and the dark."""

import colorsys
import re
import zlib
from dataclasses import dataclass

STEPS = 6
"""The number of shades of red, and of blue, in a differential graph."""
NEUTRAL = "same"
POOL = "pool"

_SHADES = 5


@dataclass(frozen=True)
class Category:
    key: str
    legend: str
    pattern: str
    """A regular expression to search for in the frame's name. The first category to match wins."""
    hue: int
    saturation: float
    hue_spread: int = 14


CATEGORIES = (
    Category("cut", "truncated stack", r"^\[truncated\]$", 335, 0.75, 0),
    Category("kernel", "kernel", r"_\[k\](?: \(.*\))?$", 72, 0.5),
    Category("unknown", "no symbol", r"^\[unknown\]|^0x[0-9a-f]+$|^[^ ]+\+0x[0-9a-f]+$", 40, 0.12),
    Category("python", "Python", r"^py::|\.py(:\d+)?\)?$|_\[p\]$", 118, 0.48),
    Category("crossing", "c18n trampoline", r"^__c18n_|^_rtld_tramp|^tramp_|^\[c18n", 262, 0.8),
    Category("adapter", "libc adapter", r"^__purecap_", 172, 0.48),
    Category(
        "memory",
        "allocation and collection",
        r"^(gc_|m_(malloc|realloc|free)|mrs_)|^(__libc_|_int_)?(malloc|calloc|realloc|free)$",
        204,
        0.72,
    ),
    Category("code", "other code", "", 31, 0.92, 30),
)


def _hex(hue: float, saturation: float, lightness: float) -> str:
    channels = colorsys.hls_to_rgb(hue % 360 / 360, lightness, saturation)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _paints() -> dict[str, tuple[str, str]]:
    paints = {NEUTRAL: ("#e4e6ea", "#343a44"), POOL: ("#d3d6db", "#444a53")}
    for category in CATEGORIES:
        for shade in range(_SHADES):
            hue = category.hue + category.hue_spread * (shade / (_SHADES - 1) - 0.5)
            lift = 0.025 * (shade % 2)
            paints[f"{category.key}{shade}"] = (
                _hex(hue, category.saturation, 0.70 + lift),
                _hex(hue, category.saturation * 0.74, 0.66 + lift),
            )
    for key, hue in (("rise", 4), ("fall", 214)):
        for step in range(1, STEPS + 1):
            strength = (step - 1) / (STEPS - 1)
            paints[f"{key}{step}"] = (
                _hex(hue, 0.9, 0.92 - 0.30 * strength),
                _hex(hue, 0.25 + 0.55 * strength, 0.27 + 0.17 * strength),
            )
    return paints


PAINTS = _paints()
"""Light and dark fills, by CSS class."""

BRIGHT_PAINTS = [f"{category.key}{shade}" for category in CATEGORIES for shade in range(_SHADES)]
"""The fills that stay bright, with dark labels, in the dark theme: dark orange looks muddy."""


def category_of(name: str) -> Category:
    return next(category for category in CATEGORIES if re.search(category.pattern, name))


def paint_of(name: str) -> str:
    """A function's CSS class. It depends only on the name, so it is the same in every graph."""
    return f"{category_of(name).key}{zlib.crc32(name.encode('utf-8', 'replace')) % _SHADES}"
