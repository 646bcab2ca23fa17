"""Compressed files of every level are read, and input past a limit is refused."""

import bz2
import gzip
import lzma

import pytest

from cheriscope.errors import InputError
from cheriscope.formats import limits, read_profile
from support.folding import clean_fold, refusal


@pytest.mark.parametrize("level", [1, 5, 9])
def test_bzip2_at_any_level(level):
    assert clean_fold(bz2.compress(b"main;f 3\n", level)) == {"main;f": 3}


def test_a_name_has_a_limit_and_a_deep_stack_may_be_longer():
    deep = ";".join(["frame"] * 100_000)
    assert clean_fold(f"a;b 1\n{deep} 1\n") == {"a;b": 1, deep: 1}
    assert "a name is over the limit of 256 KiB" in refusal(f"a;{'f' * 300_000} 1\n")


def test_one_endless_line_is_refused():
    assert "8 MiB" in refusal(gzip.compress(b"a;b 1\n" + b"f" * (20 << 20)))


def test_a_file_that_expands_beyond_reason_is_refused():
    line = b"main;" + b"f" * 4000 + b" 1\n"
    assert "expands to over 500 times" in refusal(lzma.compress(line * 10_000, preset=0))


@pytest.mark.parametrize(
    "record", ["main;f{} 1\n", "app 3 1.000001: 1 cycles:\n\t12 f{} (/a)\n\n", "  a`f{}\n  1\n\n"]
)
def test_distinct_stacks_have_a_limit(tmp_path, monkeypatch, record):
    monkeypatch.setattr(limits, "MOST_STACKS", 10)
    (tmp_path / "few").write_text("".join(record.format(n % 10) for n in range(50)))
    assert read_profile(tmp_path / "few").total == 50
    (tmp_path / "many").write_text("".join(map(record.format, range(11))))
    with pytest.raises(InputError, match="limit of 10 distinct stacks"):
        read_profile(tmp_path / "many")
