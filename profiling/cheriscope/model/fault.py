"""What a process that broke a capability's rules reported."""

from dataclasses import dataclass

from cheriscope.errors import RunError


@dataclass(frozen=True)
class Frame:
    function: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.function} {self.file}:{self.line}"


@dataclass(frozen=True)
class Fault:
    kind: str
    """Such as "bounds" or "tag"."""
    backtrace: tuple[Frame, ...]
    """The innermost frame first. Empty if the program has no debugging information."""
    tag_lost: str = ""
    """For a tag fault: where and how the tag was lost."""

    def __str__(self) -> str:
        places = (f" in `{f.function}`, {f.file}:{f.line}" for f in self.backtrace)
        loss = f"; the tag was lost at {self.tag_lost}" if self.tag_lost else ""
        return f"capability fault ({self.kind}){next(places, '')}{loss}"


class CapabilityFault(RunError):
    """A workload broke a capability's rules. `file` and `line` are None if they are not known."""

    def __init__(self, workload: str, fault: Fault) -> None:
        frames = (f"  #{depth} {frame}" for depth, frame in enumerate(fault.backtrace))
        super().__init__("\n".join([f"{workload}: {fault}", *frames]))
        self.kind, self.backtrace = fault.kind, fault.backtrace
        self.file = fault.backtrace[0].file if fault.backtrace else None
        self.line = fault.backtrace[0].line if fault.backtrace else None
