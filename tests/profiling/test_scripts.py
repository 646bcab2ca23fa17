"""`profile` on a user's script: phases, surroundings, failures and bad arguments."""

import re
from pathlib import Path

import pytest

from support.commands import cheriscope
from support.profiles import callgrind_totals, profile, script, snapshot, stacks

HYBRID = ("--modes", "hybrid")
SPIN = "def spin(n):\n    for _ in range(n):\n        pass\n"


@pytest.mark.slow
def test_a_script_gets_its_arguments_files_and_only_the_environment_given(tmp_path):
    script(tmp_path, "WORD = 'imported'", "helper.py")
    (tmp_path / "data.txt").write_text("read")
    source = (
        "import os, sys, helper\n"
        "print(sys.argv[1:], helper.WORD, open('data.txt').read(), os.getenv('A'), os.getenv('B'))"
    )
    name = script(tmp_path, source, "my 100% <b>.py").name
    arguments = ("--env", "A=1", "--", "two words", "--json")
    cheriscope("profile", name, *HYBRID, *arguments, cwd=tmp_path, env={"B": "2"})
    folder = tmp_path / "flamegraphs/my 100% <b>"
    printed = (folder / "raw/hybrid/stdout").read_text()
    assert printed == "['two words', '--json'] imported read 1 None\n"
    assert "<b>" not in (folder / "index.html").read_text()


@pytest.mark.slow
def test_start_up_and_compilation_are_kept_out_of_the_kernel(tmp_path):
    never_called = "def f():\n" + "    x = [1, 2, 3]\n" * 300
    (mode,) = profile(tmp_path / "out", script(tmp_path, never_called), *HYBRID)["modes"]
    dumps = [totals["Ir"] for totals in callgrind_totals(tmp_path / "out", "hybrid")]
    assert mode["phases"] == dict(
        zip(("start-up", "compilation", "kernel", "rest"), dumps, strict=True)
    )
    assert mode["phases"]["compilation"] > 100 * mode["total"]
    assert not any("mp_compile" in stack for stack in stacks(tmp_path / "out", "hybrid"))


@pytest.mark.slow
def test_pairs_of_marks_bracket_the_kernel(tmp_path):
    source = f"from _profiling import mark\n{SPIN}" + "spin(5000); mark(); spin(100); mark()\n" * 2
    (mode,) = profile(tmp_path / "out", script(tmp_path, source), *HYBRID)["modes"]
    dumps = callgrind_totals(tmp_path / "out", "hybrid")
    assert mode["total"] == dumps[3]["Ir"] + dumps[5]["Ir"]
    assert 30 < mode["phases"]["rest"] / mode["total"] < 50


@pytest.mark.slow
def test_an_unpaired_mark_is_warned_of(tmp_path):
    source = f"from _profiling import mark\n{SPIN}spin(100); mark(); spin(100)"
    summary = profile(tmp_path / "out", script(tmp_path, source), *HYBRID)
    dumps = callgrind_totals(tmp_path / "out", "hybrid")
    assert summary["modes"][0]["total"] == dumps[2]["Ir"] + dumps[3]["Ir"]
    assert "do not pair up" in summary["warnings"][0]


@pytest.mark.slow
def test_stacks_past_the_depth_are_counted_under_their_own_root(tmp_path):
    source = "def down(n):\n    return n and down(n=n - 1)\ndown(40)"
    summary = profile(tmp_path / "out", script(tmp_path, source), *HYBRID, "--depth", 30)
    costs = stacks(tmp_path / "out", "hybrid")
    cut = sum(cost for stack, cost in costs.items() if stack[0] == "[truncated]")
    assert {stack[0] for stack in costs} == {"_start", "[truncated]"}
    assert costs.total() == callgrind_totals(tmp_path / "out", "hybrid")[2]["Ir"]
    assert f"hybrid: {cut:,} instructions" in summary["warnings"][0]


@pytest.mark.slow
def test_the_heap_and_its_size_are_as_asked(tmp_path):
    source = script(tmp_path, "bytearray(5 << 20)")
    summary = profile(tmp_path / "out", source, *HYBRID, "--heap-size", "8M")
    assert summary["modes"][0]["heap_bytes"] == 8 << 20


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        ("print('so far'); 1 / 0", (), "exited with status 1: ZeroDivisionError"),
        ("import uctypes as u; print('so far'); u.bytes_at(8, 8)", (), "killed by signal 11"),
        ("import time; print('so far'); time.sleep(999)", ("--timeout", 0.1), "timed out after"),
    ],
)
@pytest.mark.slow
def test_a_failure_names_its_log_and_leaves_no_folder(tmp_path, source, flags, cause):
    arguments = (script(tmp_path, source), *HYBRID, *flags, "--out", tmp_path / "out")
    result = cheriscope("profile", *arguments, status=1)
    last_line = result.stderr.splitlines()[-1]
    log = Path(re.search(r"; see (.*)", last_line)[1])
    assert cause in last_line
    assert flags or "so far" in log.read_text()
    assert (result.stdout, (tmp_path / "out").exists()) == ("", False)
    log.unlink()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["pystome"], "did you mean pystone"),
        (["missing.py"], "missing.py: cannot read"),
        (["pystone", "--modes", "hybrid,purcap"], "did you mean purecap"),
        (["pystone", "--modes", ","], "--modes names nothing"),
        (["pystone", "--modes", "benchmark"], "needs a board"),
        (["pystone", "--modes", "hybrid,checked"], "is for tests"),
        (["pystone", "--stage", "blocks"], "did you mean block"),
        (["pystone", "--sampler", "pref"], "did you mean perf"),
        (["pystone", "--period", "1000"], "callgrind counts every instruction"),
        (["pystone", "--heap-size", "lots"], "not a size"),
        (["pystone", "--timeout", "nan"], "not a number of seconds"),
        (["pystone", "--target", "moon"], "moon"),
        (["pystone", "--out", "."], "is not empty and not a run folder"),
        (["pystone", "--out", "mine.txt"], "not a folder"),
    ],
)
def test_bad_arguments_get_one_line_and_change_nothing(tmp_path, arguments, complaint):
    (tmp_path / "mine.txt").write_text("mine")
    result = cheriscope("profile", *arguments, cwd=tmp_path, status=2)
    assert complaint in result.stderr.splitlines()[-1]
    assert snapshot(tmp_path) == {"mine.txt": b"mine"}
