import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from cheriscope import files

PIECES = st.lists(st.sampled_from([b"mark", b"ma", b"rk", b"\n", b"x", b"\r\n", b"\xff"]))


@given(PIECES, st.integers(1, 9))
def test_marked_lines_are_found_wherever_the_blocks_end(pieces, block_bytes):
    text = b"".join(pieces)
    lines = [line + b"\n" for line in text.split(b"\n")]
    lines[-1] = lines[-1][:-1]
    expected = [
        (n, b"mark" + line.partition(b"mark")[2])
        for n, line in enumerate(lines, 1)
        if b"mark" in line
    ]
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(text)
        with mock.patch.object(files, "_BLOCK_BYTES", block_bytes):
            assert list(files.marked_lines(Path(file.name), b"mark")) == expected
