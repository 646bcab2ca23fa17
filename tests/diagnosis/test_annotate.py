"""`cheriscope annotate`, on the host's runs and on Morello code."""

import json
import shutil
import subprocess

import pytest

from support.commands import cheriscope
from support.hwpmc_logs import Log, build_log_writer
from support.listing_two import interpreter_source
from support.morello_assembler import assemble, function
from support.profiles import stacks

PID, PIE, LINKER = 700, 0x100000, 0x40100000

NESTED_LOOPS = """\
volatile long sink;
int main(void) {
    for (int outer = 0; outer < 20; outer++) {
        for (int brief = 0; brief < 30; brief++)
            sink -= brief;
        for (int inner = 0; inner < 5000; inner++)
            sink += inner; /* <hot> \x1b[31m */
    }
}
"""
SEARCH = function(
    "search",
    "mov x1, #0; .Lagain: ldrb w8, [c0, x1]; add x1, x1, #1; cbnz w8, .Lagain;"
    "mov x0, xzr; add c0, c0, #14; ret c30",
)


def annotate(*arguments, **options):
    return json.loads(cheriscope("annotate", *arguments, "--json", **options).stdout)


@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-g0"])
def test_marks_the_inner_loop_of_anyones_program(tmp_path, dwarf):
    (tmp_path / "loops.c").write_text(NESTED_LOOPS)
    callgrind = [
        "valgrind",
        "-q",
        "--tool=callgrind",
        "--dump-instr=yes",
        "--callgrind-out-file=out",
    ]
    for command in (["clang-19", dwarf, "loops.c", "-o", "loops"], [*callgrind, "./loops"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    arguments = ("main", tmp_path / "out", "--executable", tmp_path / "loops")
    found = annotate(*arguments)
    looping = [each for each in found["instructions"] if each["in_hot_loop"]]
    assert {each["cost"] for each in looping} == {20 * 5000, 20 * 5001}
    assert found["hot_loop"]["share"] > 0.99
    text = cheriscope("annotate", *arguments).stdout
    if dwarf == "-g0":
        assert "no line table" in " ".join(text.split())
    else:
        assert found["hot_loop"]["lines"] == "loops.c:6-7"
        assert r"loops.c:7 sink += inner; /* <hot> \x1b[31m */" in text


@pytest.mark.slow
def test_a_moved_run_keeps_its_costs_and_sources(known, tmp_path):
    shutil.copytree(known.folder, tmp_path / "flamegraphs/moved")
    elsewhere = {"cwd": tmp_path, "env": {"CHERISCOPE_CACHE": str(tmp_path / "empty")}}
    found = annotate("gc_alloc", "-o", "histogram.svg", **elsewhere)
    folded = stacks(known.folder, "purecap")
    assert found["mode"] == "purecap"
    assert sum(each["cost"] for each in found["instructions"]) == found["cost"]
    assert found["cost"] == sum(cost for stack, cost in folded.items() if stack[-1] == "gc_alloc")
    assert found["instructions"][0]["source"].startswith("void *gc_alloc(")
    assert "host model" in (tmp_path / "histogram.svg").read_text()
    assert not (tmp_path / "empty").exists()


@pytest.mark.slow
def test_a_handler_can_be_annotated(known):
    found = annotate("LOAD_GLOBAL", known.folder)
    (first,) = (each for each in found["instructions"] if each["handler"] == "LOAD_GLOBAL")
    assert first["cost"] == 2 * 700 + 300 + 2 * 50 + 2


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["gc_aloc"], "did you mean gc_alloc"),
        (["mp_parse"], "no cost of its own in purecap; the dearest are"),
        (["gc_alloc", "--mode", "purcap"], "did you mean purecap"),
        (["gc_alloc", "--event", "Dr"], "--event is for a recording"),
        (["gc_alloc", "-o", "picture.png"], "must end in .svg or .pdf"),
    ],
)
@pytest.mark.slow
def test_mistakes_get_one_line(known, arguments, complaint):
    result = cheriscope("annotate", arguments[0], known.folder, *arguments[1:], status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert complaint in result.stderr


@pytest.mark.slow
def test_a_recording_needs_addresses_and_its_program(known):
    folded, program = known.folder / "hybrid.folded", known.folder / "raw/hybrid/micropython"
    assert "--executable" in cheriscope("annotate", "gc_alloc", folded, status=2).stderr
    refused = cheriscope("annotate", "gc_alloc", folded, "--executable", program, status=2)
    assert "no instruction addresses" in refused.stderr


def test_morello_samples_show_the_loop_and_codegens_sites(tmp_path):
    binary = assemble(tmp_path / "micropython", interpreter_source() + SEARCH)
    start = binary.labels["search"] & ~1
    log = (
        Log(build_log_writer(tmp_path)).allocate().add("exec", PID, LINKER, PIE, "/bin/micropython")
    )
    for offset, times in ((4, 60), (12, 30), (20, 10)):
        log.sample(PID, PIE + start + offset, times=times)
    found = annotate("search", log.write(tmp_path / "log"), "--executable", binary.path)
    rows = [
        (i["text"].split()[0], i["cost"], i["in_hot_loop"], i["site"])
        for i in found["instructions"]
    ]
    assert rows == [
        ("mov", 0, False, None),
        ("ldrb", 60, True, None),
        ("add", 0, True, None),
        ("cbnz", 30, True, None),
        ("mov", 0, False, "constant"),
        ("add", 10, False, "constant"),
        ("ret", 0, False, None),
    ]
    assert found["hot_loop"]["share"] == 0.9
