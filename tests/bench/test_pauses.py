"""The collector's pauses and the quarantine's turnover, from the interpreter to the report."""

import json
import shutil

import numpy as np
import pytest

import cheriscope as api
from support.bench_runs import TIMING_ONLY, TWINS, bench, stored
from support.commands import cheriscope
from support.interpreters import run_python
from support.profiles import profile, script

pytestmark = pytest.mark.slow

PURECAP, REVOKE = "purecap", "revoke"
COLLECTS = """
import gc, _profiling
gc.collect()
_profiling.mark()
began = _profiling.clock_ns()
for _ in range(150):
    gc.collect()
print(_profiling.clock_ns() - began)
_profiling.mark()
gc.collect()
"""
UNPAIRED = "import gc, _profiling\ngc.collect()\n_profiling.mark()\ngc.collect()\ngc.collect()\n"
# Clearing a list leaves most of its array behind: 16 bytes for each of 3,600 items.
FREED_BYTES, FREES = 16 * 3600, 100
FREES_ARRAYS = f"for _ in range({FREES}):\n    ([None] * 3600).clear()\n"
CLOSES_STDERR = "import sys\nsys.stderr.close()\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    scripts = tmp_path_factory.mktemp("scripts")
    sources = {"collects": COLLECTS, "unpaired": UNPAIRED, "frees": FREES_ARRAYS}
    for name, source in sources.items():
        script(scripts, source, f"{name}.py")
    flags = ("--modes", "purecap,revoke", "--heap-size", "1M", "--runs", 2, "--any-output")
    cheriscope("bench", scripts, *flags, *TIMING_ONLY, "--out", scripts / "run")
    return scripts / "run"


@pytest.mark.parametrize("mode", [PURECAP, REVOKE])
def test_every_collection_of_the_kernel_is_timed_and_no_other(folder, mode):
    run = api.load_run(folder)
    assert [len(each) for each in run.pauses("collects", mode)] == [150, 150]
    assert [len(each) for each in run.pauses("unpaired", mode)] == [3, 3]
    pauses = run.pauses("collects", mode)[0]
    total, longest = (
        run.values("collects", name, mode)[0] for name in ("pause_total", "pause_max")
    )
    assert 0 < total <= int(run.output("collects", mode)) / 1e9
    assert (pauses.sum(), pauses.max()) == pytest.approx((total, longest), rel=0.008)
    assert run.values("collects", "pause_p90", mode)[0] == pauses[134]


def test_the_quarantine_is_followed_in_revoke_alone(folder):
    run = api.load_run(folder)

    def figure(name, mode=REVOKE):
        return run.values("frees", name, mode)[0]

    assert figure("quarantined_bytes", PURECAP) == figure("sweeps", PURECAP) == 0
    assert figure("quarantined_bytes") == pytest.approx(FREES * FREED_BYTES, rel=0.01)
    # The fifth array passes a quarter of the heap. The compiler has left a little there too.
    assert figure("peak_quarantine_bytes") == pytest.approx(5 * FREED_BYTES, rel=0.03)
    assert figure("sweeps") == figure("forced_collections") == pytest.approx(FREES / 5, abs=1)
    assert figure("sweeps_per_second") >= figure("sweeps") / figure("time")


def test_the_report_gives_the_tables_the_chart_and_the_caveat(folder, open_page):
    text = " ".join(cheriscope("report", folder, "--verbose").stdout.split())
    assert "passes 25% of the heap" in text
    assert "models the cost and protects nothing" in text
    rows = json.loads((folder / "summary.json").read_text())["collector"]
    row = next(row for row in rows if row["benchmark"] == "collects")
    pauses = np.concatenate(api.load_run(folder).pauses("collects", row["configuration"]))
    assert row["pauses"]["p99"] == np.sort(pauses)[296]
    assert (row["collections"], row["pauses"]["p99.9"]) == (150, None)
    section = open_page(folder / "index.html").locator("#collector")
    assert "host model; heap 1 MiB" in section.locator("figure svg").text_content()
    assert section.locator("table").count() == 3


def test_a_folder_from_before_pauses_were_timed_is_still_read(folder, tmp_path):
    shutil.copy(folder / "manifest.json", tmp_path)
    records = stored(folder)
    for record in records:
        del record["collector"], record["outcome"]["series"], record["outcome"]["figures"]
    (tmp_path / "results.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    assert "collector" not in json.loads(cheriscope("report", tmp_path, "--json").stdout)
    with pytest.raises(api.NotMeasured):
        api.load_run(tmp_path).pauses("collects", REVOKE)


def test_a_lost_report_is_warned_of_and_a_crash_is_still_explained(tmp_path):
    script(tmp_path, CLOSES_STDERR, "closes.py")
    script(tmp_path, "raise ValueError('the cause')\n", "crashes.py")
    script(tmp_path, "pass\n", "quiet.py")
    result = bench(
        tmp_path / "run", tmp_path, "--runs", 1, *TWINS, *TIMING_ONLY, "--json", status=1
    )
    report = json.loads(result.stdout)
    assert any("runs of closes in" in warning for warning in report["warnings"])
    assert {row["benchmark"] for row in report["collector"]} == {"quiet"}
    assert "exited with status 1: ValueError: the cause;" in report["failures"][0]


def test_an_interpreter_that_is_not_asked_reports_nothing():
    assert run_python("hybrid", "import gc; gc.collect()").stderr == ""


def test_a_profile_with_revoke_times_each_mode_natively(tmp_path):
    out, path = tmp_path / "out", script(tmp_path, FREES_ARRAYS)
    flags = ("--modes", "purecap,revoke", "--heap-size", "1M", "--no-counters")
    summary = profile(out, path, *flags)
    quarantined = {row["configuration"]: row["quarantined_bytes"] for row in summary["collector"]}
    assert quarantined == {PURECAP: 0, REVOKE: pytest.approx(FREES * FREED_BYTES, rel=0.01)}
    assert all(row["peak_memory"] > 1 << 20 for row in summary["timed"])
    assert "Collection pauses" in (out / "pauses.svg").read_text()

    (out / "raw" / REVOKE / "timed" / "record.json").write_text("{")
    text = " ".join(cheriscope("report", out).stdout.split())
    assert "No timed run of revoke: raw/revoke/timed/record.json" in text
