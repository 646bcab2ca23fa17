"""The same diagnosis from a stand-in board, whose samples are made up and whose scripts run."""

import json

import pytest

from support.commands import cheriscope
from support.profiles import script
from support.stand_ins.fixtures import board, new_board

pytestmark = pytest.mark.slow

__all__ = ["board", "new_board"]

SOURCE = "for _ in range(300):\n    bytearray(1000)\n"


def test_counters_and_addresses_come_back_from_a_board(board, tmp_path):
    out = tmp_path / "out"
    flags = ("--modes", "hybrid,purecap,benchmark", "--out", out, "--json")
    summary = json.loads(board.cheriscope("profile", script(tmp_path, SOURCE), *flags).stdout)
    for counters in summary["allocator"].values():
        assert {each["size"]: each["count"] for each in counters["by_bytes"]}[1000] == 300
    assert summary["allocator"]["benchmark"]["same_as"] == "purecap"
    hot = summary["hot_addresses"]
    assert (hot["function"], hot["cost"], hot["label"]) == ("gc_alloc", 400, summary["label"])
    # gc_alloc has four times the samples, but the counters show no cause.
    assert summary["findings"] == []
    listing = cheriscope("annotate", "gc_alloc", out, "--mode", "hybrid").stdout
    assert listing.startswith("gc_alloc in hybrid: 100 samples of INST_RETIRED")
