"""`sweep` on a board."""

import json

import pytest

from support.profiles import script

pytestmark = pytest.mark.slow


def test_a_sweep_counts_in_turn_and_goes_on_after_the_board_is_lost(board, tmp_path):
    flags = (script(tmp_path, "print(len(bytearray(100_000)))\n"), "--heap-size", "64K,256K")
    flags += ("--cost", "cycles", "--runs", 2, "--no-charts", "--json", "--out", tmp_path / "out")
    board.set(drop_at=3)  # In the second of four counts, of two groups.
    assert "lost the connection" in board.cheriscope("sweep", *flags, status=1).stderr
    summary = json.loads(board.cheriscope("sweep", *flags).stdout)
    assert len(board.calls("pmcstat")) == 3 + 3 * 2
    assert [point["status"] for point in summary["points"]] == ["ok", "out of memory", "ok"]
    assert summary["recommended"] == {"heap": 256 << 10}
    row = summary["results"][-1]
    assert row["label"].startswith("measured on Stand-in for Morello")
    assert (row["event"], row["runs"], row["exact"]) == ("CPU_CYCLES", 2, False)
