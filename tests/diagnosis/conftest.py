from types import SimpleNamespace

import pytest

from support.browser import browser, open_page
from support.profiles import profile, require_perf, script

__all__ = ["browser", "open_page"]

# Every figure that the tests expect can be worked out from this kernel.
KNOWN_WORK = """\
import _profiling, gc, sys
def roomy(a):
    b = c = d = e = f = g = h = i = j = k = l = a
    return b
def snug(a):
    return a
def kernel():
    for n in range(700):
        roomy(a=n)  # With a keyword, the call is made in C, where a frame can spill.
        snug(n)
    for n in range(300):
        kept = bytearray(1000)
    for n in range(50):
        try:
            raise failure
        except ValueError:
            pass
    gc.collect()
    gc.collect()
failure = ValueError()
bytearray(777)
sys.stderr.write("a line left unfinished")
_profiling.mark()
kernel()
_profiling.mark()
"""


@pytest.fixture(scope="session")
def known(tmp_path_factory):
    """A profile of KNOWN_WORK in the default modes. Tests must not change its folder."""
    folder = tmp_path_factory.mktemp("known")
    path = script(folder, KNOWN_WORK, "<b>known & work.py")
    summary = profile(folder / "run", path)
    return SimpleNamespace(folder=folder / "run", script=path, summary=summary)


@pytest.fixture
def perf(tmp_path):
    require_perf(tmp_path)
