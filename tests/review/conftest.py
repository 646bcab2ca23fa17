import shutil

import pytest

from support.commands import cheriscope


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """Shared, so never edited."""
    folder = tmp_path_factory.mktemp("checkout") / "micropython"
    cheriscope("checkout", folder)
    return folder


@pytest.fixture
def tree(checkout, tmp_path):
    return shutil.copytree(checkout, tmp_path / "my tree")
