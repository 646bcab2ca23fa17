"""The options for reading a recording."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    event: str | None = None
    """The event to take from a recording of several. The default is its first."""
    event_names: tuple[str, ...] = ()
    """Names for a hwpmc log's events, in the order of pmcstat's flags: the log has only numbers."""
    format: str | None = None
    """A format's name, instead of detection by content."""
    columns: int | None = None
    """The counts on each line of a folded file, 1 or 2, instead of a guess."""
    root: Path | None = None
    """Where the recorded machine's files are. The default is this machine's own root."""
    executable: Path | None = None
    """The profiled program's ELF file, wherever it was when it ran."""
    load_address: int | None = None
    """Where position-independent executables were loaded, for logs that do not say."""
    process: str | None = None
    """Keep only the samples of the processes with this name or id."""
    process_frames: bool | None = None
    """Whether stacks start with their process's name. None leaves it to the format."""
    inline: bool = False
    """Give inlined functions frames of their own."""
    lines: bool = False
    """Add the source file and line to each frame."""
    demangle: bool = True
    addresses: bool = False
    """Fill Profile.addresses."""
