"""Names frames in the same way for every format."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from cheriscope.formats.shortfalls import samples
from cheriscope.model.profile import SEPARATOR, Count, Profile, frame_name

UNKNOWN = "[unknown]"
C18N_TRAMPOLINE = "[c18n trampoline]"
# A stray sample in the linker's own memcpy must not rename libc's, or two runs would not compare.
_SHARE_TO_OWN_A_NAME = 0.9
KERNEL_MARK = "_[k]"
"""Ends the name of a kernel's function, as in FlameGraph's collapsers."""

_KERNEL_IMAGE = re.compile(
    r"\[(?:guest\.)?kernel|(?:^|/)(?:vmlinu[xz][^/]*|kernel|(?:gen)?unix|mach_kernel)$|\.ko(?:\.\w+)?$"
)
_MAPPING_SYMBOL = re.compile(r"\$[acdtx](?:\.\w+)?")
# The escapes of Rust's legacy mangling, which a C++ demangler leaves as they are.
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\b")
_RUST_ESCAPE = re.compile(r"\$(SP|BP|RF|LT|GT|LP|RP|C|u[0-9a-f]{2})\$")
_RUST_SIGNS = dict(zip(("SP", "BP", "RF", "LT", "GT", "LP", "RP", "C"), "@*&<>(),", strict=True))
# As perf-map-agent writes a method: Lshop/Cart;::total, perhaps with its signature.
_JAVA_METHOD = re.compile(r"L([\w/$.]+);(?:::|\.|:\.)([\w$<>]+)(?:\(.*)?")


def image_name(path: str) -> str:
    return path.rpartition("/")[2] or UNKNOWN


def unresolved_name(image: str, offset: int) -> str:
    """The frame for an address without a symbol, such as `libc.so.7+0x1f2a0`."""
    return frame_name(f"{image_name(image)}+{offset:#x}") + _mark_of(image)


def _mark_of(image: str) -> str:
    return KERNEL_MARK if _KERNEL_IMAGE.search(image) else ""


def _tidied(name: str) -> list[str]:
    """The frames that a name stands for: a JVM joins inlined methods with arrows."""
    methods = [_JAVA_METHOD.fullmatch(each) for each in name.split("->")] if ";" in name else []
    if any(methods):
        return [
            f"{m[1]}::{m[2]}" if m else each
            for m, each in zip(methods, name.split("->"), strict=True)
        ]
    if not (_RUST_HASH.search(name) or _RUST_ESCAPE.search(name)):
        return [name]
    name = re.sub(r"(^|::)_(?=\$)", r"\1", _RUST_HASH.sub("", name)).replace("..", "::")
    return [_RUST_ESCAPE.sub(lambda m: _RUST_SIGNS.get(m[1]) or chr(int(m[1][1:], 16)), name)]


class FunctionNames:
    """Frame names for (function, image) pairs. A name in two images is prefixed: libm.so`init."""

    def __init__(self, source_name: str, pairs: Iterable[tuple[str, str]], *, demangle: bool):
        self.frames: dict[tuple[str, str], str] = {}
        self._plain: dict[str, str] = {}
        self._warnings: list[str] = []
        functions = set(pairs)
        readable = self._demangled(source_name, functions) if demangle else {}
        plain = {
            function: SEPARATOR.join(
                map(
                    frame_name,
                    _tidied(readable.get(function, function)) if demangle else [function],
                )
            )
            for function, _ in functions
        }
        names = {(f, image): plain[f] + _mark_of(image) for f, image in functions}
        images: defaultdict[str, set[str]] = defaultdict(set)
        for (_, image), name in names.items():
            # Each Java process has a map of its own, and they are one program's.
            images[name].update([image] if image and not image.endswith(".map") else [])
        for (function, image), name in names.items():
            frame = name
            if image and len(images[name]) > 1:
                alike = sum(image_name(other) == image_name(image) for other in images[name])
                frame = f"{frame_name(image if alike > 1 else image_name(image))}`{name}"
                self._plain[frame] = name
            self.frames[function, image] = frame
        self._mapping_symbols = {
            frame for (f, _), frame in self.frames.items() if _MAPPING_SYMBOL.fullmatch(f)
        }
        self._source_name = source_name

    def _demangled(self, source_name: str, functions: set[tuple[str, str]]) -> dict[str, str]:
        mangled = [function for function, _ in functions if function.startswith(("_Z", "_R"))]
        if not mangled:
            return {}
        from cheriscope.symbols.tools import demangle

        readable = demangle(mangled)
        if readable is None:
            self._warnings.append(
                f"{source_name}: names stay mangled, for want of llvm-cxxfilt or c++filt"
            )
        return readable or {}

    def finish(self, profile: Profile) -> None:
        """Add any warnings, and unprefix a shared name where one image has nearly all its cost."""
        profile.warnings += self._warnings
        if self._mapping_symbols:
            self._warn_of_mapping_symbols(profile)
        if not self._plain:
            return
        costs: defaultdict[str, Count] = defaultdict(int)
        prefixed = [stack for stack in profile.stacks if "`" in stack]
        for stack in prefixed:
            for frame in self._plain.keys() & stack.split(SEPARATOR):
                costs[frame] += profile.stacks[stack]
        totals: defaultdict[str, Count] = defaultdict(int)
        for frame, cost in costs.items():
            totals[self._plain[frame]] += cost
        owners = {
            frame: plain
            for frame, plain in self._plain.items()
            if costs[frame] > _SHARE_TO_OWN_A_NAME * totals[plain]
        }
        for stack in prefixed if owners else ():
            renamed = SEPARATOR.join([owners.get(frame, frame) for frame in stack.split(SEPARATOR)])
            count = profile.stacks.pop(stack)
            profile.stacks[renamed] = profile.stacks.get(renamed, 0) + count
        profile.addresses = {owners.get(f, f): costs for f, costs in profile.addresses.items()}

    def _warn_of_mapping_symbols(self, profile: Profile) -> None:
        stacks = profile.stacks.items()
        if cost := sum(n for s, n in stacks if self._mapping_symbols & {*s.split(SEPARATOR)}):
            profile.warnings.append(
                f"{self._source_name}: {cost:,.0f} of {samples(profile.total)}"
                f" ({cost / profile.total:.0%}) are under an Arm mapping symbol such as"
                f" {min(self._mapping_symbols)}, which is no function; pmcstat's binary log gives"
                " their real names"
            )


def most_common_names(counts: Counter[str], limit: int = 3) -> str:
    names = [name for name, _ in counts.most_common(limit)]
    return ", ".join(names) + (f" and {len(counts) - limit} more" if len(counts) > limit else "")
