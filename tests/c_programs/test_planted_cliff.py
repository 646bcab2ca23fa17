"""stack_vm.c has a constant that assumes 8-byte pointers, and a structure full of padding."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support.commands import cheriscope

pytestmark = pytest.mark.slow

SOURCE = Path(__file__).with_name("stack_vm.c")
CALLS = 2 * 1597 - 1  # fibonacci(16) makes 2 * fibonacci(17) - 1 calls.


def line_of(text):
    (number,) = (n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)
    return number


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack vm")
    shutil.copy(SOURCE, folder)
    printed = cheriscope("profile", "stack_vm.c", "--no-caches", "--", "16", cwd=folder).stdout
    return folder, printed, json.loads((folder / "flamegraphs/stack_vm/summary.json").read_text())


def test_every_mode_runs_the_program(profiled):
    folder, _, summary = profiled
    assert [mode["mode"] for mode in summary["modes"]] == ["hybrid", "purecap", "c18n"]
    assert summary["scope"] == "whole process"
    assert summary["capability_costs"]["purecap"]["estimated_ratio"] > 1.3
    assert (folder / "flamegraphs/stack_vm/raw/c18n/stdout").read_text() == "987\n"


def test_the_overhead_is_traced_to_the_constant(profiled):
    (finding,) = profiled[2]["constants"]
    assert (finding["macro"], finding["value"]) == ("INLINE_FRAME_BYTES", 128)
    assert finding["defined"] == f"stack_vm.c:{line_of('#define INLINE_FRAME_BYTES')}"
    assert finding["share"] > 0.9


def test_the_suggested_sweep_cures_it(profiled):
    folder, printed, summary = profiled
    (command,) = (line for line in printed.splitlines() if "cheriscope sweep" in line)
    words = shlex.split(command)[1:]
    assert words == ["sweep", "stack_vm.c", "--vary", "INLINE_FRAME_BYTES=128..1024", "--", "16"]
    sweep = json.loads(cheriscope("sweep", "--json", *words[1:], cwd=folder).stdout)
    best = sweep["recommended"]["INLINE_FRAME_BYTES"]
    assert best >= 11 * 16
    flags = ("-D", f"INLINE_FRAME_BYTES={best}", "--modes", "purecap", "--out", "cured", "--json")
    cured = json.loads(cheriscope("profile", "stack_vm.c", *flags, "--", "16", cwd=folder).stdout)
    assert cured["modes"][0]["total"] < 1.05 * summary["modes"][0]["total"]


def test_requests_are_counted_by_site(profiled):
    sites = profiled[2]["layout"]["sites"]
    frames = [row for row in sites if row["site"].startswith("call ")]
    assert sum(row["requests_after"] for row in frames) == CALLS
    assert {(row["requests_before"], row["size_after"]) for row in frames} == {(0, "176")}
    (records,) = (row for row in sites if row["requests_before"] == 5000)
    assert records["site"] == f"main (stack_vm.c:{line_of('malloc(sizeof *record)')})"
    assert (records["size_before"], records["size_after"]) == ("32", "64")


def test_a_better_order_of_fields_is_given(profiled):
    assert profiled[2]["layout"]["structures"] == [
        {
            "structure": "call_record",
            "place": f"stack_vm.c:{line_of('struct call_record {')}",
            "before": 32,
            "after": 64,
            "padding": 30,
            "allocated": 5000,
            "reordered": 48,
            "order": "code, caller, is_tail, depth",
        }
    ]


def test_annotate_shows_the_source_from_the_run_folder(profiled):
    listing = cheriscope("annotate", "call", profiled[0] / "flamegraphs/stack_vm").stdout
    assert "free(frame);" in listing


def test_bench_gives_ratios(profiled):
    words = ("stack_vm.c", "--runs", "3", "--no-charts", "--csv", "--", "16")
    rows = cheriscope("bench", *words, cwd=profiled[0]).stdout.splitlines()
    (requests,) = (
        row for row in rows if ",purecap,0,0,benchmark,stack_vm,allocator_requests," in row
    )
    assert f",5001.0,{5001 + CALLS}.0," in requests  # The records, and the buffer of stdout.


def test_review_compares_the_working_tree_with_its_last_commit(tmp_path):
    (tmp_path / "stack_vm.c").write_text(SOURCE.read_text())
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--message=first"]):
        subprocess.run([*git, *step], cwd=tmp_path, check=True, capture_output=True)
    mended = SOURCE.read_text().replace("BYTES 128", "BYTES (16 * sizeof(value))")
    (tmp_path / "stack_vm.c").write_text(mended)
    words = ("stack_vm.c", "--check", "--json", "--", "16")
    review = json.loads(cheriscope("review", *words, cwd=tmp_path).stdout)
    changes = {row["mode"]: row["change_percent"] for row in review["totals"]}
    assert changes["hybrid"] == 0
    assert changes["purecap"] < -20
    assert review["checks"]["stack_vm"]["failure"] is None
