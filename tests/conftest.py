import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """The folder of real recordings, which are not part of the project."""
    folder = os.environ.get("CHERISCOPE_SAMPLES")
    if not folder:
        pytest.skip("CHERISCOPE_SAMPLES does not name a folder of real recordings")
    return Path(folder)
