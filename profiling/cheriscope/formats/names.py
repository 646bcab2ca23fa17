"""How frames are named, alike in every format."""

from collections import defaultdict
from collections.abc import Iterable

from cheriscope.model.profile import frame_name

UNKNOWN = "[unknown]"


def image_name(path: str) -> str:
    return path.rpartition("/")[2] or UNKNOWN


def unresolved_name(image: str, offset: int) -> str:
    """The frame for an address without a symbol, such as `libc.so.7+0x1f2a0`."""
    return frame_name(f"{image_name(image)}+{offset:#x}")


def distinct_names(functions: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """A frame for each (function, image). Namesakes get DTrace's prefix: libm.so.5`init."""
    images: defaultdict[str, set[str]] = defaultdict(set)
    pairs = set(functions)
    for function, image in pairs:
        if image:
            images[function].add(image_name(image))
    return {
        (function, image): frame_name(
            f"{image_name(image)}`{function}" if image and len(images[function]) > 1 else function
        )
        for function, image in pairs
    }
