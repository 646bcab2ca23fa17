"""`fold --output-format`: each format is read by a program that we did not write."""

import json
import re
import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheriscope.analysis.rounding import in_whole_numbers
from cheriscope.model.profile import Profile
from support.commands import cheriscope

STACKS = "main;run;alloc 300\nmain;run 500\nmain;parse;alloc 150\nmain;run;run;a b(c) 50\n"
SELF = {"alloc": 450, "run": 500, "a b(c)": 50}
TOTAL = {**SELF, "run": 850, "parse": 150, "main": 1000}


@pytest.fixture
def export(tmp_path):
    def convert(*flags, text=STACKS):
        (tmp_path / "in.folded").write_text(text)
        cheriscope("fold", tmp_path / "in.folded", *flags, "-o", tmp_path / "out")
        return tmp_path / "out"

    return convert


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(("inclusive", "expected"), [("no", SELF), ("yes", TOTAL)])
def test_callgrind_annotate_reads_callgrind(export, inclusive, expected):
    flags = (f"--inclusive={inclusive}", "--threshold=100", "--auto=no", "--show-percs=no")
    text = output_of("callgrind_annotate", *flags, export("--output-format=callgrind"))
    rows = re.findall(r"^ *([\d,]+) +\?\?\?:(.*)", text, re.MULTILINE)
    assert {name: int(n.replace(",", "")) for n, name in rows if n != "0"} == expected
    assert re.search(r"1,000 +PROGRAM TOTALS", text)


@pytest.mark.full
def test_pprof_reads_pprof(export):
    text = output_of("go", "tool", "pprof", "-top", export("--output-format=pprof"))
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)", text, re.MULTILINE)
    assert {name: int(own) for own, _, name in rows if own != "0"} == SELF
    assert {name: int(total) for _, total, name in rows} == TOTAL


def test_speedscope_keeps_fractions_and_both_sides(export):
    path = export("--output-format=speedscope", "--columns=2", text="a;b 1.5 4\na;c 2 0\n")
    document = json.loads(path.read_text())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    assert [
        {
            ";".join(names[n] for n in sample): weight
            for sample, weight in zip(side["samples"], side["weights"], strict=True)
        }
        for side in document["profiles"]
    ] == [{"a;b": 1.5, "a;c": 2}, {"a;b": 4}]


def test_gprof2dot_reads_whole_numbers(export):
    text = "main;f 2500.5\nmain;g 7499.5\n"
    path = export("--whole-numbers", "--no-header", text=text)
    graph = output_of(sys.executable, "-m", "gprof2dot", "-f", "collapse", path)
    assert all(label in graph for label in (r"main\n100.00%", r"f\n25.00%", r"g\n75.00%"))


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=30))
def test_whole_numbers_keep_the_total_and_nearly_each_share(eighths):
    profile = Profile({f"f{index}": n / 8 for index, n in enumerate(eighths)})
    (whole,), scale = in_whole_numbers([profile])
    assert all(isinstance(cost, int) for cost in whole.stacks.values())
    assert abs(whole.total - Fraction(sum(eighths), 8) * scale) <= 0.5
    moved = sum(abs(whole.stacks.get(s, 0) - n * scale) for s, n in profile.stacks.items())
    assert moved <= 0.001 * scale * profile.total
