"""No figure rests on where one link happened to put the code."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheriscope.analysis.statistics import Pair, geometric_mean
from support.bench_runs import bench, figures, made_up_run, stored
from support.commands import cheriscope
from support.profiles import script

WHERE = """\
import sys
print(id(print) - id(len), id(bytearray(1)) % 4096, file=sys.stderr)
"""
counts = st.lists(st.integers(1, 10**6), min_size=3, max_size=3)


def simulated(*refills):
    events = ({"model.INST_RETIRED": 2_000_000, "model.L1D_CACHE_REFILL": n} for n in refills)
    return {"time": [1, 1, 1], "counts": list(events)}


def report(folder, hybrid, purecap):
    cells = {
        ("a", "hybrid@scaled"): simulated(*hybrid),
        ("a", "purecap@scaled"): simulated(*purecap),
    }
    return cheriscope("report", made_up_run(folder / "run", cells), "--verbose").stdout


def refill_line(text):
    (line,) = (line for line in text.splitlines() if line.startswith("L1D refills"))
    return line


@pytest.mark.slow
def test_one_placement_gives_rates_and_no_ratio(tmp_path):
    line = refill_line(report(tmp_path, [200], [900]))
    assert line.endswith("0.1 to 0.45‰")
    assert "x" not in line
    row = figures((tmp_path / "run/summary.json").read_text())["purecap@scaled", "a", "l1d_refills"]
    assert (row["placements"], row["candidate_per_thousand"]) == (1, pytest.approx(0.45))


@pytest.mark.slow
def test_several_placements_give_a_ratio_with_its_range(tmp_path):
    line = refill_line(report(tmp_path, [100, 400], [210, 755]))
    assert line.endswith("0.1 to 0.2‰, 2.0x (0.52 to 7.6)")


@given(st.lists(st.tuples(counts, counts), min_size=1, max_size=4))
def test_the_range_holds_every_pairing_of_placements(benchmarks):
    estimate = geometric_mean([Pair(*sides, exact=True, placed=True) for sides in benchmarks])
    means = [
        geometric_mean([Pair([old[i]], [new[j]], exact=True) for old, new in benchmarks]).value
        for i in range(3)
        for j in range(3)
    ]
    assert (estimate.low, estimate.high) == pytest.approx((min(means), max(means)))


@pytest.mark.slow
def test_each_timed_run_has_its_own_seeded_placement(tmp_path):
    def places(name, *flags):
        arguments = ("--modes=c18n", "--measure=time", "--runs=4", "--warmups=0", *flags)
        bench(tmp_path / name, script(tmp_path, WHERE), *arguments)
        printed = sorted((tmp_path / name).glob("raw/*/*/time-*/stderr"))
        return [tuple(path.read_text().split()[:2]) for path in printed]

    first = places("first")
    distances, offsets = zip(*first, strict=True)
    assert len(set(distances)) == 4
    assert len(set(offsets)) > 2
    assert places("again") == first


@pytest.mark.slow
def test_caches_are_simulated_in_each_placement(tmp_path):
    arguments = ("--modes=hybrid,purecap", "--no-stock", "--measure=counts", "--runs=1", "--json")
    printed = bench(tmp_path, "qstr", "--size=small", "--placements=3", *arguments).stdout
    refills, instructions = (
        figures(printed)["purecap@tuned", "qstr", metric]
        for metric in ("l1i_refills", "instructions")
    )
    assert refills["low"] < refills["ratio"] < refills["high"]
    assert (refills["placements"], refills["candidate_runs"]) == (3, 3)
    assert (instructions["exact"], instructions["candidate_runs"]) == (True, 1)
    assert json.loads(printed)["failures"] == []


@pytest.mark.slow
def test_tuned_takes_the_same_instructions_in_every_placement(tmp_path):
    arguments = ("--modes=purecap", "--no-stock", "--measure=counts", "--runs=1", "--size=small")
    bench(tmp_path, "dicts", "--placements=4", *arguments)
    counted = [each["measurement"] for each in stored(tmp_path) if each["task"]["kind"] == "counts"]
    first, *others = (each["counts"]["model.INST_RETIRED"] for each in counted)
    assert others == pytest.approx([first] * 3, rel=1e-4)
