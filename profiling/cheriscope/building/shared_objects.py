"""Lets builds that differ only in macros compile each distinct preprocessed file once.

Most tunables reach a few of the 229 files. Preprocessing them all to find out which adds a quarter
to the first build, so this is for a series of builds.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from cheriscope.building.cache import cache_key

_SCRIPT = Path(__file__).with_name("sharing_cc.sh")
_store: ContextVar[Path | None] = ContextVar("store", default=None)


@contextmanager
def sharing_objects() -> Iterator[None]:
    """Within this, the host's builds share object files. Their binaries stay the same."""
    with tempfile.TemporaryDirectory(prefix="cheriscope-objects-") as folder:
        token = _store.set(Path(folder))
        try:
            yield
        finally:
            _store.reset(token)


def launcher(*identity: object) -> list[str]:
    """What goes before the compiler's command, if anything. Only equal identities share."""
    store = _store.get()
    if store is None:
        return []
    (store / cache_key(*identity)).mkdir(exist_ok=True)
    return ["/bin/sh", str(_SCRIPT), str(store / cache_key(*identity))]
