"""Names frames in the same way for every format."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from cheriscope.model.profile import SEPARATOR, Count, Profile, frame_name

UNKNOWN = "[unknown]"
C18N_TRAMPOLINE = "[c18n trampoline]"
# A stray sample in the linker's own memcpy must not rename libc's, or two runs would not compare.
_SHARE_TO_OWN_A_NAME = 0.9


def image_name(path: str) -> str:
    return path.rpartition("/")[2] or UNKNOWN


def unresolved_name(image: str, offset: int) -> str:
    """The frame for an address without a symbol, such as `libc.so.7+0x1f2a0`."""
    return frame_name(f"{image_name(image)}+{offset:#x}")


class FunctionNames:
    """Frame names for (function, image) pairs. A name in two images is prefixed: libm.so`init."""

    def __init__(self, source_name: str, pairs: Iterable[tuple[str, str]], *, demangle: bool):
        self.frames: dict[tuple[str, str], str] = {}
        self._plain: dict[str, str] = {}
        self._warnings: list[str] = []
        functions = set(pairs)
        readable = self._demangled(source_name, functions) if demangle else {}
        images: defaultdict[str, set[str]] = defaultdict(set)
        for function, image in functions:
            images[readable.get(function, function)].update([image] if image else [])
        for function, image in functions:
            name = readable.get(function, function)
            frame = frame_name(name)
            if image and len(images[name]) > 1:
                alike = sum(image_name(other) == image_name(image) for other in images[name])
                frame = frame_name(f"{image if alike > 1 else image_name(image)}`{name}")
                self._plain[frame] = frame_name(name)
            self.frames[function, image] = frame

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


def most_common_names(counts: Counter[str], limit: int = 3) -> str:
    names = [name for name, _ in counts.most_common(limit)]
    return ", ".join(names) + (f" and {len(counts) - limit} more" if len(counts) > limit else "")
