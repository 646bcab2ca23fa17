"""Import these into a conftest.py to get the `board` fixture."""

import pytest

from support.stand_ins import StandInBoard, make_shared_files, openssh_server


@pytest.fixture(scope="session")
def new_board(tmp_path_factory):
    shared = make_shared_files(tmp_path_factory.mktemp("board-files"))
    with openssh_server(tmp_path_factory.mktemp("sshd")) as server:
        yield lambda: StandInBoard(tmp_path_factory.mktemp("board"), shared, server)


@pytest.fixture
def board(new_board):
    return new_board()
