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
    stem = cache_root() / f"target-{cache_key(target)}"
    with stem.with_suffix(".lock").open("a+") as lock:
        # Whoever waits holds the queue, so that work arriving later cannot keep passing it.
        with stem.with_suffix(".queue").open("a+") as queue:
            wanted = {queue: fcntl.LOCK_EX, lock: fcntl.LOCK_SH if shared else fcntl.LOCK_EX}
            try:
                for file, operation in wanted.items():
                    fcntl.flock(file, operation | fcntl.LOCK_NB)
            except BlockingIOError:
                note(f"Waiting for another cheriscope process to finish with {target}")
                for file, operation in wanted.items():
                    fcntl.flock(file, operation)
        _held[target] += 1
        try:
            yield
        finally:
            _held[target] -= 1
