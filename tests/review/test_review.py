"""`review`, on edits whose cost is known beforehand."""

import json
from pathlib import Path

import pytest

from support.commands import cheriscope
from support.profiles import script, snapshot
from support.trees import APPENDS, as_patch, git, idling, insert

LIST, APPEND = "py/objlist.c", "mp_obj_list_append"
slow = pytest.mark.slow


def review(tmp_path, *flags, program=APPENDS, status=0, form="--json"):
    workload = [script(tmp_path, program, "appends.py")] if program else []
    done = cheriscope("review", *workload, *flags, form, "--out", tmp_path / "run", status=status)
    return json.loads(done.stdout) if form == "--json" else done.stdout


@slow
def test_a_slowdown_is_named_with_its_line_and_its_exact_cost(tree, tmp_path):
    number = insert(tree, LIST, APPEND, idling(50))
    untouched = snapshot(tree)
    found = review(tmp_path, "--source", tree, "--fail-above", "2", status=1)

    assert found["verdict"].endswith(f" slower: `{APPEND}`, {LIST}:{number}")
    (line,) = found["changed_lines"]
    assert (line["side"], line["file"], line["number"]) == ("after", LIST, number)
    for total in found["totals"]:
        # The interpreter appends a few times itself, to sys.path and sys.argv.
        assert 50 * 2000 <= line["costs"][total["mode"]] <= 50 * 2010
        assert total["after"] - total["before"] == pytest.approx(50 * 2000, rel=0.1)
        assert (
            f"{total['mode']} {total['after'] / total['before'] - 1:.1%} slower" in found["verdict"]
        )
        assert (tmp_path / f"run/diff-appends-{total['mode']}.svg").is_file()
    assert "above the limit of 2%" in found["failures"][0]

    assert snapshot(tree) == untouched
    source = found["source"]
    assert (source["commit"], source["uncommitted"]) == (
        git(tree, "rev-parse", "HEAD").strip(),
        True,
    )
    assert f"+    {idling(50)}" in (tmp_path / "run/raw/source.diff").read_text()
    assert json.loads(cheriscope("report", tmp_path / "run", "--json").stdout) == found
    cheriscope("annotate", APPEND, tmp_path / "run/raw/after/appends")


@slow
def test_an_overhead_in_purecap_alone_is_said_to_be_so(tree, tmp_path):
    insert(tree, LIST, APPEND, f"if (sizeof(void *) == 16) {{ {idling(50)} }}")
    patch = as_patch(tree, tmp_path / "wide.patch")
    patch.write_bytes(b"\xef\xbb\xbf" + patch.read_bytes().replace(b"\n", b"\r\n"))
    text = review(tmp_path, "--patch", patch, form="--markdown")
    assert text.startswith("## Verdict\n\npurecap ") and "% slower, hybrid unchanged: " in text
    assert "The machine code is the same in hybrid." in text
    hybrid, purecap = json.loads(cheriscope("report", tmp_path / "run", "--json").stdout)["totals"]
    before, after = (purecap[side] / hybrid[side] for side in ("before", "after"))
    # Four places tell apart the two ends of the smallest change that is reported.
    assert f"overhead over hybrid grew from {before:.4f}x to {after:.4f}x" in text
    assert "wide.patch" in text


@slow
@pytest.mark.parametrize("edit", ["// A remark.", "#if 0\n    abort();\n    #endif"])
def test_an_edit_that_makes_no_code_is_no_change(tree, tmp_path, edit):
    insert(tree, LIST, APPEND, edit)
    found = review(tmp_path, "--source", tree, "--modes", "hybrid", "--fail-above", "0")
    assert found["verdict"] == "no change: the machine code is the same in hybrid"
    assert "comments" in found["remarks"][0]


@slow
def test_code_that_never_ran_is_pointed_out(tree, tmp_path):
    insert(tree, LIST, "list_reverse", idling(50))
    found = review(tmp_path, "--source", tree, "--modes", "hybrid")
    assert found["verdict"] == "hybrid unchanged"
    assert found["remarks"][0].startswith("the changed code never ran in appends")


@slow
def test_other_answers_are_pointed_out_and_fail_a_gate(tree, tmp_path):
    insert(tree, LIST, APPEND, "if (arg == MP_OBJ_NEW_SMALL_INT(7)) { return mp_const_none; }")
    found = review(tmp_path, "--source", tree, "--modes", "hybrid", "--fail-above", "50", status=1)
    assert found["other_answers"] == ["appends"]
    assert found["failures"] == ["the answers differ before and after in appends"]


@slow
def test_cost_that_an_edit_causes_elsewhere_is_laid_at_its_door(tree, tmp_path):
    number = insert(
        tree,
        LIST,
        APPEND,
        'for (int n = 9; n--;) { qstr_compute_hash((const byte *)"abcdefgh", 8); }',
    )
    found = review(tmp_path, "--source", tree, "--modes", "hybrid")
    assert (found["culprit"]["function"], found["culprit"]["place"]) == (APPEND, f"{LIST}:{number}")
    assert found["culprit"]["through"].startswith("qstr_compute_hash")


@slow
def test_against_takes_before_from_a_revision(tree, tmp_path):
    number = insert(tree, LIST, APPEND, idling(50))
    git(tree, "commit", "-am", "Idle.")
    git(tree, "revert", "--no-edit", "HEAD")
    found = review(tmp_path, "--source", tree, "--against", "HEAD~", "--modes", "hybrid")
    assert found["verdict"].endswith(f"% faster: `{APPEND}`, {LIST}:{number}")
    assert found["changed_lines"][0]["side"] == "before"


@slow
def test_a_second_review_records_only_the_side_that_changed(tree, tmp_path):
    for count, recordings in ((50, 2), (0, 1)):
        insert(tree, LIST, APPEND, idling(count) if count else "// A remark.")
        flags = ("--source", tree, "--modes", "hybrid", "--out", tmp_path / "run")
        done = cheriscope("review", "json", *flags)
        assert done.stderr.count("with callgrind: done") == recordings
        assert f"slower: `{APPEND}`" in done.stdout


@slow
def test_a_profile_keeps_its_exact_recordings_unless_they_are_damaged(tmp_path):
    def recordings_made():
        flags = ("--size", "small", "--modes", "hybrid", "--no-counters", "--out", tmp_path)
        made = cheriscope("profile", "json", *flags).stderr.count("with callgrind: done")
        return made, (tmp_path / "hybrid.folded").read_text()

    made, stacks = recordings_made()
    assert (made, recordings_made()) == (1, (0, stacks))
    recording = tmp_path / "raw/hybrid/callgrind.out.gz"
    recording.write_bytes(recording.read_bytes()[:-500])
    assert recordings_made()[0] == 1


@slow
def test_a_scripts_simulation_is_announced_with_the_quicker_choices(tmp_path):
    flags = ("--modes", "hybrid", "--no-counters", "--out", tmp_path / "run")
    said = cheriscope("profile", script(tmp_path, "pass"), *flags).stderr
    assert said.index("--no-caches (about 50 s)") < said.index("Profiling script")


@slow
def test_check_catches_a_read_past_an_allocation_at_its_line(tree, tmp_path):
    overrun = "if (arg == MP_OBJ_NEW_SMALL_INT(7)) { (void)((volatile char *)self_in)[4096]; }"
    number = insert(tree, LIST, APPEND, overrun)
    found = review(tmp_path, "--source", tree, "--modes", "hybrid", "--check", status=1)
    fault = found["checks"]["appends"]["fault"]
    assert fault["kind"] == "bounds"
    assert fault["backtrace"][0] == {"function": APPEND, "file": LIST, "line": number}
    assert f"capability fault (bounds) in `{APPEND}`, {LIST}:{number}" in found["remarks"][0]


@slow
def test_a_tunable_applies_only_after(tmp_path):
    flags = ("--stage", "block", "--modes", "purecap", "-D", "VM_MAX_STATE_ON_STACK=176")
    found = review(tmp_path, "pystone", *flags, program=None)
    assert "% faster: `gc_alloc`, py/gc.c:" in found["verdict"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("workload", "file", "function"),
    [
        ("json", LIST, APPEND),
        ("pystone", "py/objstr.c", "mp_obj_str_binary_op"),
        ("text", "py/malloc.c", "m_malloc"),
        ("tree", "py/gc.c", "gc_alloc"),
        ("pystone", "py/objtype.c", "mp_obj_instance_set_member"),
    ],
)
def test_a_slowdown_of_three_percent_is_named_first(tree, tmp_path, workload, file, function):
    number = insert(tree, file, function, idling(1))
    trial = review(tmp_path, workload, "--source", tree, "--modes", "purecap", program=None)
    calls = trial["changed_lines"][0]["costs"]["purecap"]
    git(tree, "checkout", file)
    insert(tree, file, function, idling(round(0.03 * trial["totals"][0]["before"] / calls)))
    found = review(tmp_path, workload, "--source", tree, program=None)
    assert found["totals"][1]["change_percent"] == pytest.approx(3, abs=0.5)
    assert found["verdict"].endswith(f" slower: `{function}`, {file}:{number}")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "name the change to review"),
        (("--source", "absent"), "absent: no such folder"),
        (("--source", "."), "not a MicroPython tree"),
        (("--patch", "absent"), "absent: cannot read"),
        (("--c-modules", "."), "has no micropython.mk"),
        (("--patch", "absent", "--against", "main"), "--against names a git revision"),
        (("--source", ".", "--against", "main"), "git knows no revision 'main'"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, flags, cause):
    assert cause in cheriscope("review", *flags, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


@slow
def test_a_patch_that_does_not_apply_is_refused(tmp_path):
    patch = tmp_path / "old.patch"
    patch.write_text(
        f"--- a/{LIST}\n+++ b/{LIST}\n@@ -1,2 +1,2 @@\n-never there\n+new\n nor this\n"
    )
    error = cheriscope("build", "--patch", patch, status=2).stderr
    assert "old.patch: does not apply" in error and LIST in error


@slow
def test_a_profile_and_a_bench_name_the_patch_and_keep_its_diff(tree, tmp_path):
    insert(tree, LIST, APPEND, idling(50))
    flags = ("--patch", as_patch(tree, tmp_path / "idle.patch"), "--modes", "hybrid")
    program = script(tmp_path, APPENDS)
    for command, *more in (
        ["profile", "--no-counters", "--no-caches"],
        ["bench", "--runs", "1", "--measure", "time"],
    ):
        out = tmp_path / command
        assert "idle.patch" in cheriscope(command, program, *flags, *more, "--out", out).stdout
        assert "idle.patch" in (out / "index.html").read_text()
        assert json.loads((out / "manifest.json").read_text())["source"]["patches"] == [
            "idle.patch"
        ]
        assert idling(50) in (out / "raw/source.diff").read_text()


@pytest.mark.full
def test_compiling_only_the_edit_gives_the_executable_that_compiling_everything_does(tree):
    def executable():
        built = cheriscope("build", "--mode", "hybrid", "--source", tree).stdout
        return Path(built.strip()).read_bytes()

    cheriscope("build", "--mode", "hybrid")
    insert(tree, LIST, APPEND, "if (arg == MP_OBJ_NEW_QSTR(MP_QSTR_sort)) { return arg; }")
    partly = executable()
    with (tree / "py/objlist.h").open("a") as header:
        header.write("// A changed header makes the build start from nothing.\n")
    assert executable() == partly
