"""The text that reports quote for a line of C."""

import pytest

from cheriscope.diagnosis.source_lines import SourceLine, source_texts

FILES = {"gc.c": b"first;\n\tlast  ;\n"}


def test_lines_count_from_one():
    first, last = SourceLine("gc.c", 1), SourceLine("gc.c", 2)
    assert source_texts({first, last}, FILES.get) == {first: "first;", last: "last ;"}


@pytest.mark.parametrize("path", ["gc.c", "absent.c"])
@pytest.mark.parametrize("number", [0, 3])
def test_a_line_outside_its_file_has_no_text(path, number):
    assert source_texts({SourceLine(path, number)}, FILES.get) == {}
