import pytest

from support.listing_two import interpreter_source
from support.morello_assembler import assemble


@pytest.fixture(scope="session")
def interpreter(tmp_path_factory):
    return assemble(tmp_path_factory.mktemp("purecap") / "micropython", interpreter_source())


@pytest.fixture(scope="session")
def hybrid_interpreter(tmp_path_factory):
    path = tmp_path_factory.mktemp("hybrid") / "micropython"
    return assemble(path, interpreter_source("hybrid"), abi="hybrid", link=())
