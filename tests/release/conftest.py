import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """Unpacks the named run folders of the first release into `tmp_path`. Gives the first."""

    def unpack(*names):
        archive = Path(__file__).with_name("format-1.tar.xz")
        subprocess.run(["tar", "-xf", archive, "-C", tmp_path, *names], check=True)
        return tmp_path / names[0]

    return unpack
