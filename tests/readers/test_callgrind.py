"""Callgrind's files: some written by hand, and some by valgrind from a small program."""

import re
import subprocess

import pytest

from cheriscope.formats.callgrind import read_parts
from cheriscope.symbols.elf import load_elf
from support.folding import clean_fold, fold, refusal

PROGRAM = """
#define SEPARATE __attribute__((noinline))
SEPARATE void mark(void) { __asm__ volatile(""); }
SEPARATE int spin(int n) { __asm__ volatile("1: dec %0; jnz 1b" : "+r"(n)); return n; }
int odd(int n);
SEPARATE int even(int n) { return n ? odd(n - 1) + 1 : spin(1000) + 1; }
SEPARATE int odd(int n) { return even(n) + 1; }
SEPARATE int phases(int n) { int sum = spin(10); mark(); sum += even(n); mark(); return sum; }
int main(int count, char **words) { return phases(count + 4) == 0; }
"""
PLAIN = """events: Ir Dr
fn=(1) main
1 10 1
cfn=(2) left
calls=1 5
+1 130
cfn=(3) right
calls=1 9
* 30
fn=(2)
5 40
cfn=(4) shared
calls=9 20
6 90
fn=(3)
cfn=(4)
calls=3 20
9 30
fn=(4)
20 0x78 7
totals: 170 8
"""


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("callgrind")
    compile_it = ["clang-19", "-O1", "-gdwarf-4", "-Wl,-z,now", "-xc", "-", "-o", folder / "app"]
    subprocess.run(compile_it, input=PROGRAM, text=True, check=True)

    def run(name, *flags):
        output = f"--callgrind-out-file={folder / name}"
        subprocess.run(
            ["valgrind", "-q", "--tool=callgrind", output, *flags, folder / "app"], check=True
        )
        return folder / name

    return run


def announced_total(path):
    return sum(map(int, re.findall(r"(?m)^totals: (\d+)", path.read_text())))


def cost_under(stacks, suffix):
    return sum(count for stack, count in stacks.items() if stack.endswith(suffix))


def test_parts_hold_whole_stacks_addresses_and_jumps(record):
    flags = ["--separate-callers=100", "--dump-instr=yes", "--collect-jumps=yes", "--cache-sim=yes"]
    path = record("full", *flags, "--dump-before=mark", "--combine-dumps=yes")
    parts = read_parts(path, addresses=True)
    assert [part.trigger for part in parts] == ["--dump-before=mark"] * 2 + ["Program termination"]
    assert sum(part.totals["Ir"] for part in parts) == announced_total(path)
    assert sum(fold(path).stacks.values()) == announced_total(path)

    kernel = parts[1].profiles["Ir"]
    assert kernel.warnings == []
    loop = [address for address, count in kernel.addresses["spin"].items() if count == 1000]
    assert len(loop) == 2
    assert load_elf(path.with_name("app")).function_at(loop[0]).name == "spin"
    assert parts[1].jumps["spin"] == {(loop[1], loop[0]): 999}
    cost = cost_under(kernel.stacks, ";main;phases" + ";even;odd" * 5 + ";even;spin")
    assert cost == sum(kernel.addresses["spin"].values()) > 2000
    assert [n for (_, callee), n in parts[1].call_sites["even"].items() if callee == "spin"] == [
        cost
    ]
    assert cost_under(parts[1].profiles["Dr"].stacks, ";spin") == 1  # Its return.


def test_stacks_past_the_depth_limit_stand_under_truncated(record):
    path = record("shallow", "--separate-callers=8")
    folded = fold(path)
    assert sum(folded.stacks.values()) == announced_total(path)
    assert folded.stacks["[truncated]" + ";odd;even" * 4 + ";spin"] > 2000
    whole = [stack for stack in folded.stacks if stack.endswith(";main;phases;spin")]
    assert [stack.startswith("ld-linux") for stack in whole] == [True]
    assert "--separate-callers" in folded.warnings


def test_a_default_recording_keeps_each_functions_cost(record):
    plain = record("plain", "--compress-strings=no", "--compress-pos=no")
    folded, exact = fold(plain), fold(record("exact", "--separate-callers=100"))
    assert sum(folded.stacks.values()) == announced_total(plain)
    for function in (";spin", ";even", ";odd", ";main"):
        assert cost_under(folded.stacks, function) == cost_under(exact.stacks, function) > 0
    assert all(";main;phases;" in stack for stack in folded.stacks if stack.endswith(";spin"))


def test_shared_callees_are_split_by_inclusive_cost_and_called_an_estimate():
    folded = fold(PLAIN)
    assert folded.stacks == {
        "main": 10,
        "main;left": 40,
        "main;left;shared": 90,
        "main;right;shared": 30,
    }
    assert folded.header == {"event": "Ir", "exact": True}
    assert "estimate" in folded.warnings
    assert sum(fold(PLAIN, "--event", "Dr").stacks.values()) == 8


def test_a_calls_position_does_not_move_valgrinds_next_address(tmp_path):
    (tmp_path / "out").write_text(
        "creator: callgrind-3.19.0\npositions: instr\nevents: Ir\nfn=f\n0x100 1\n"
        "cfn=g\ncalls=0 0x500\n+32 7\n+40 2\ntotals: 3\n"
    )
    [part] = read_parts(tmp_path / "out", addresses=True)
    assert part.profiles["Ir"].addresses == {"f": {0x100: 1, 0x128: 2}}


def test_an_apostrophe_in_a_name_makes_no_caller():
    text = "events: Ir\nfn=main\ncfn=run<'a>\ncalls=1 0\n0 5\nfn=run<'a>\n0 5\n"
    assert clean_fold(text) == {"main;run<'a>": 5}


def test_sums_are_checked():
    assert "adds up to 170, but `totals:` says 171" in fold(PLAIN.replace("170", "171")).warnings
    cut = fold("creator: callgrind-3.19.0\nevents: Ir\nsummary: 500\nfn=f\n0 100\n0 40")
    assert cut.stacks == {"f": 100}
    assert "about 400 Ir are missing" in cut.warnings


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fn=(9)", "never given"),
        ("1 2 3 4", "more costs"),
        ("1 --2", "cannot read"),
        ("?", "not a line"),
    ],
)
def test_bad_lines_are_refused_by_number(line, cause):
    error = refusal(f"events: Ir\nfn=f\n{line}\n")
    assert "line 3" in error
    assert cause in error
