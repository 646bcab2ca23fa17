"""What CheriBSD does by default that would spoil a run or its figures."""

import json

import pytest

from support.profiles import script, stacks

pytestmark = pytest.mark.slow

ONCE = ("--runs", 1, "--warmups", 0, "--no-charts", "--no-stock", "--verbose")


def profile(board, folder, *flags, **options):
    flags += ("--no-counters", "--no-stock", "--out", folder / "out")
    return board.cheriscope("profile", script(folder, "print(1)\n"), *flags, **options)


def bench(board, folder, *flags):
    flags += (*ONCE, "--out", folder / "out")
    printed = board.cheriscope("bench", script(folder, "print(1)\n"), *flags).stdout
    return " ".join((printed + (folder / "out/index.html").read_text()).split())


def test_the_process_is_believed_over_procstats_stale_flag(board, tmp_path):
    result = profile(board, tmp_path, "--modes", "purecap", "--json")
    assert "P  yes" in (tmp_path / "out/raw/purecap/procstat-cheri.txt").read_text()
    assert json.loads(result.stdout)["warnings"] == []
    assert "2653" not in result.stderr


def test_the_panic_is_announced_before_it_happens_and_can_be_avoided(board, tmp_path):
    board.set(panics="yes")
    stderr = profile(board, tmp_path, "--modes", "hybrid", status=1).stderr
    assert stderr.index("report 2653); `profile --depth 0`") < stderr.index("Profiling")
    assert "lost the connection" in stderr

    result = profile(board, tmp_path, "--modes", "hybrid,purecap", "--depth", 0)
    assert "2653" not in result.stderr
    found = stacks(tmp_path / "out", "hybrid")
    assert found == {("mp_execute_bytecode",): 300, ("gc_alloc",): 100, ("memcpy",): 20}


def test_kernel_modules_come_back_for_their_symbols(board, tmp_path):
    profile(board, tmp_path, "--modes", "purecap")
    (kept,) = (tmp_path / "out/raw/purecap/root").rglob("hwpmc.ko")
    assert kept.read_bytes() == (board.folder / "root/boot/kernel.OTHER/hwpmc.ko").read_bytes()


@pytest.mark.parametrize(("release", "priced"), [("25.03", True), ("26.07", False)])
def test_a_crossing_has_no_price_where_own_pointers_have_trampolines(
    board, tmp_path, release, priced
):
    board.set(release=release, dear_crossings="yes")
    report = json.loads(profile(board, tmp_path, "--modes", "purecap,c18n", "--json").stdout)
    assert report["crossings"]["crossings"] == 3000
    assert bool(report["crossings"]["added_by_each"]) == priced
    assert ("own function pointers" in (tmp_path / "out/index.html").read_text()) != priced


def test_a_count_of_switches_that_may_have_wrapped_is_withheld(board, tmp_path):
    board.set(hybrid_count=10**10)  # 180,000 million instructions in purecap.
    report = json.loads(profile(board, tmp_path, "--modes", "c18n", "--json").stdout)
    assert report["crossings"]["crossings"] is None
    assert "in 32 bits" in (tmp_path / "out/index.html").read_text()


def test_a_peak_memory_of_nothing_is_no_figure(board, tmp_path):
    board.set(peak_kib=0)
    text = bench(board, tmp_path, "--modes", "hybrid,purecap", "--measure", "time")
    assert "No peak memory for script in hybrid@tuned" in text
    records = (tmp_path / "out/results.jsonl").read_text().splitlines()
    assert {json.loads(line)["measurement"]["peak_memory_bytes"] for line in records} == {None}
