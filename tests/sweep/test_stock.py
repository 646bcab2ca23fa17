"""The second ratio of `bench` and `profile`: against stock hybrid, where the baseline is tuned."""

import json
from dataclasses import replace

import pytest

from cheriscope import load_run
from cheriscope.measuring.bench import BenchRequest, with_stock
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import Settings
from support.bench_runs import TIMING_ONLY, bench
from support.commands import cheriscope
from support.profiles import profile, script

LOOP = "print(sum(n * n for n in range(5000)))\n"
MODES = ("--modes", "hybrid,purecap")
TUNED, STOCK = ("hybrid@tuned", "purecap@tuned"), "hybrid@ported"


def compared(document):
    return {(row["baseline"], row["candidate"]) for row in json.loads(document)["results"]}


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    return script(tmp_path_factory.mktemp("script"), LOOP)


@pytest.fixture(scope="module")
def stock_instructions(tmp_path_factory, loop):
    """From a profile that asks for stock hybrid by name."""
    flags = ("--modes", "hybrid", "--stage", "ported", "--no-counters")
    summary = profile(tmp_path_factory.mktemp("stock"), loop, *flags)
    assert "stock" not in summary
    return summary["modes"][0]["total"]


@pytest.mark.slow
def test_a_profile_gives_each_mode_against_stock(tmp_path, loop, stock_instructions):
    summary = profile(tmp_path, loop, *MODES, "--no-counters")
    assert summary["stock"]["configuration"] == STOCK
    assert summary["stock"]["ratios"] == {
        mode["mode"]: pytest.approx(mode["total"] / stock_instructions, rel=1e-3)
        for mode in summary["modes"]
    }
    printed = cheriscope("report", tmp_path, "--verbose").stdout
    gain = f"bring hybrid to {summary['stock']['ratios']['hybrid']:.2f}x the instructions of stock"
    assert gain in printed
    row = printed.partition("Against stock, hybrid@ported (heap 2 MiB)")[2].splitlines()[3]
    assert row.split()[3] == f"{summary['stock']['ratios']['hybrid']:.3f}x"

    assert "stock" not in profile(tmp_path, loop, *MODES, "--no-counters", "--no-stock")
    assert not (tmp_path / "raw/stock").exists()


@pytest.mark.slow
def test_bench_gives_both_ratios(tmp_path, loop, stock_instructions):
    flags = ("--runs", 1, "--warmups", 0, "--measure", "counts", "--verbose")
    printed = bench(tmp_path, loop, *MODES, *flags).stdout
    summary = (tmp_path / "summary.json").read_text()
    assert compared(summary) == {TUNED, *((STOCK, each) for each in TUNED)}
    run = load_run(tmp_path)
    hybrid, purecap = (run.values("script", "instructions", each)[0] for each in TUNED)
    ratios = [run.ratio("script", "instructions", "purecap", b).value for b in (None, "stock")]
    assert ratios == pytest.approx([purecap / hybrid, purecap / stock_instructions], rel=1e-3)
    row = printed.partition("instructions vs stock")[2].splitlines()[2]
    assert [float(cell.rstrip("x")) for cell in row.split()[1:3]] == pytest.approx(ratios, abs=1e-3)
    assert "The heaps differ" in printed


@pytest.mark.parametrize("flag", ["--no-stock", "--baseline=hybrid"])
@pytest.mark.slow
def test_bench_leaves_stock_out_when_told_to(tmp_path, loop, flag):
    result = bench(tmp_path, loop, *MODES, *TIMING_ONLY, "--runs", 1, "--json", flag)
    assert compared(result.stdout) == {TUNED}


@pytest.mark.parametrize(
    ("stages", "defines", "heap", "stock", "added"),
    [
        (["scaled"], {}, None, None, False),
        (["tuned"], {}, 1 << 20, "hybrid@ported+1M", True),
        (["scaled", "tuned"], {}, None, "hybrid@scaled", False),
        (["scaled", "tuned"], {"A": "1"}, None, STOCK, True),
        (["ported", "tuned"], {"A": "1"}, None, None, False),
    ],
)
def test_stock_is_a_hybrid_without_optimisations_or_macros(stages, defines, heap, stock, added):
    pairs = [
        tuple(
            replace(Configuration.named(m, stage, heap), defines=defines)
            for m in ("hybrid", "purecap")
        )
        for stage in stages
    ]
    request = with_stock(BenchRequest([], pairs, Settings()))
    assert (request.stock and request.stock.name, request.stock_added) == (stock, added)
