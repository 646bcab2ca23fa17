import gzip
import re

import pytest

from support.commands import cheriscope
from support.profiles import profile, require_perf, script, stacks

pytestmark = pytest.mark.slow

PERF = ("--sampler", "perf", "--modes", "hybrid")


@pytest.fixture(autouse=True)
def _perf_is_allowed(tmp_path):
    require_perf(tmp_path)


def test_every_sample_is_shown_and_they_fall_where_the_work_is(tmp_path):
    out = tmp_path / "out"
    summary = profile(
        out, script(tmp_path, "import gc\nfor _ in range(40000): gc.collect()"), *PERF
    )
    text = gzip.decompress((out / "raw/hybrid/perf-script.txt.gz").read_bytes()).decode()
    costs = stacks(out, "hybrid")
    collecting = sum(n for stack, n in costs.items() if {"gc_collect", "main_"} <= {*stack})
    assert costs.total() == len(re.findall(r"^\S.*:\s*$", text, re.MULTILINE))
    assert collecting > costs.total() / 2
    assert (summary["scope"], summary["label"]) == ("whole process", "host model")
    assert summary["modes"][0]["counts"] == {}


def test_a_crash_fails_the_run(tmp_path):
    source = script(tmp_path, "import uctypes; uctypes.bytes_at(8, 8)")
    result = cheriscope("profile", source, *PERF, cwd=tmp_path, status=1)
    assert "killed by signal 11" in result.stderr


def test_an_unknown_event_is_refused_before_anything_runs(tmp_path):
    result = cheriscope("profile", "pystone", *PERF, "--event", "nonsense", cwd=tmp_path, status=2)
    assert result.stderr.startswith("cheriscope: perf cannot sample 'nonsense' here")
    assert result.stderr.count("\n") == 1
