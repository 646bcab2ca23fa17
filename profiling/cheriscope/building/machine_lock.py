"""Keeps this user's builds and simulations off a machine while something is being timed on it."""

import fcntl
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cheriscope.building.cache import cache_key, cache_root
from cheriscope.messages import note

HOST = "host"
_held: Counter[str] = Counter()


@contextmanager
def machine(target: str, *, shared: bool) -> Iterator[None]:
    """Wait for a turn on the target: alone, or beside other work that is not being timed."""
    if _held[target]:  # A second lock of this process's would wait for its first.
        yield
        return
    cache_root().mkdir(parents=True, exist_ok=True)
    with (cache_root() / f"target-{cache_key(target)}.lock").open("a+") as lock:
        operation = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(lock, operation | fcntl.LOCK_NB)
        except BlockingIOError:
            note(f"Waiting for another cheriscope process to finish with {target}")
            fcntl.flock(lock, operation)
        _held[target] += 1
        try:
            yield
        finally:
            _held[target] -= 1
