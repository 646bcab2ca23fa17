"""Progress and warnings. They go to stderr, so that stdout holds only results."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def note(message: str) -> None:
    with suppress(OSError):  # There would be nowhere to report it.
        print(printable(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    note(f"cheriscope: warning: {message}")


@contextmanager
def step(description: str) -> Iterator[Callable[[str], None]]:
    """Announce a long step. Yields a function that updates its status on a terminal."""
    started = time.monotonic()
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(printable(description))) as status:
            yield lambda detail: status.update(Text(printable(f"{description}: {detail}")))
    else:
        note(f"{description} ...")
        yield lambda detail: None
    note(f"{description}: done in {time.monotonic() - started:.1f} s")
