"""`bench` on a board."""

import pytest

import cheriscope
from support.profiles import script

pytestmark = pytest.mark.slow


def test_bench_goes_on_after_the_board_is_lost(board, tmp_path):
    out = tmp_path / "out"
    flags = ("--modes", "hybrid,purecap", "--runs", 2, "--measure", "time,counts", "--core", 1)
    flags += (script(tmp_path, "print(1)\n"), "--no-stock", "--no-charts", "--out", out)
    board.set(drop_at=3, kernel="GENERIC-MORELLO")  # In the second of four counts, of two groups.
    assert "lost the connection" in board.cheriscope("bench", *flags, status=1).stderr
    result = board.cheriscope("bench", *flags)
    assert "Going on from the 5 results" in result.stderr
    assert len(board.calls("pmcstat")) == 3 + 3 * 2
    assert board.calls("cpuset")[-6:] == ["1"] * 6
    assert "measured on Stand-in for Morello" in result.stdout
    assert "debug kernel" in (out / "index.html").read_text()

    run = cheriscope.load_run(out)
    assert list(run.values("script", "instructions", "purecap")) == [18_000_000] * 2
    assert list(run.values("script", "cpi", "hybrid")) == pytest.approx([10 / 12] * 2)
    assert list(run.values("script", "time", "hybrid")) == [1.25] * 2
    assert list(run.values("script", "peak_memory", "hybrid")) == [5 << 20] * 2


def test_a_crashing_benchmark_is_shown_as_failed(board, tmp_path):
    flags = ("--modes", "hybrid,purecap", "--runs", 2, "--measure", "time", "--no-charts")
    board.set(hwpmc="")  # Times need no counters.
    path = script(tmp_path, "raise SystemExit(3)\n")
    result = board.cheriscope("bench", path, *flags, "--out", tmp_path / "out", status=1)
    assert "exited with status 3" in " ".join(result.stdout.split())
    assert "and stock" not in result.stdout  # There is no ratio to put in that table.
