import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from cheriscope.building.cache import cache_root
from support.commands import CHECKOUT

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A test that is neither `slow` nor `full` gets a cache without builds, and can make none."""
    if item.get_closest_marker("slow") or item.get_closest_marker("full"):
        return (yield)
    path = f"{CHECKOUT / 'tests/support/no_builds'}{os.pathsep}{os.environ['PATH']}"
    with mock.patch.dict(os.environ, CHERISCOPE_CACHE=str(cache_root() / "test-quick"), PATH=path):
        return (yield)


@pytest.fixture(scope="session")
def samples():
    """The folder of real recordings, which are not part of the project."""
    folder = os.environ.get("CHERISCOPE_SAMPLES")
    if not folder:
        pytest.skip("CHERISCOPE_SAMPLES does not name a folder of real recordings")
    return Path(folder)
