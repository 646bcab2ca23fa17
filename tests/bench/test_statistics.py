"""A ratio is of geometric means, exp(mean(log b) - mean(log a)), unless they are arithmetic."""

import json
import math
import runpy
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cheriscope
from cheriscope.analysis.statistics import Estimate, Pair, geometric_mean, supported_digits
from support.commands import CHECKOUT

SIMULATION = runpy.run_path(str(CHECKOUT / "benchmarks/tools/interval_coverage.py"))
runs = st.lists(st.floats(1e-3, 1e3), min_size=3, max_size=12)


def test_the_ratio_is_of_geometric_means_or_of_arithmetic_ones():
    assert cheriscope.ratio([1, 4, 16], [3, 27]).value == pytest.approx(9 / 4)
    assert cheriscope.ratio([1, 4, 16], [0, 28], arithmetic=True).value == pytest.approx(2)


def test_with_many_runs_the_interval_is_the_textbook_one():
    # Logarithms of +0.1 and -0.1: each mean's variance is 0.01 / 399.
    baseline = np.exp(np.resize([0.1, -0.1], 400))
    estimate = cheriscope.ratio(baseline, 2 * baseline)
    assert math.log(estimate.high / 2) == pytest.approx(1.963 * math.sqrt(0.02 / 399), rel=0.05)


def test_repeating_values_within_a_process_does_not_narrow_the_interval():
    a, b = np.array([1.0, 1.1, 0.9, 1.05]), np.array([2.0, 2.3, 1.9])
    repeated = cheriscope.ratio(np.tile(a, (50, 1)).T, np.tile(b, (50, 1)).T)
    assert repeated.low == pytest.approx(cheriscope.ratio(a, b).low)


@pytest.mark.parametrize("sides", [([1], [2]), ([1, 1.1], [2, 2.1, 2.2]), ([3] * 9, [6] * 9)])
def test_too_few_runs_or_no_spread_give_no_interval(sides):
    estimate = cheriscope.ratio(*sides)
    assert (estimate.low, estimate.high, estimate.exact) == (None, None, False)


@pytest.mark.parametrize("bad", [[], [0, 1], [-1, 2], [math.nan], [math.inf], [[[1]]]])
def test_values_without_a_geometric_mean_are_refused(bad):
    with pytest.raises(cheriscope.CheriscopeError, match="candidate"):
        cheriscope.ratio([1, 2, 3], bad)


def test_the_geometric_mean_of_many_large_ratios_does_not_overflow():
    estimate = geometric_mean([Pair([1], [1000], exact=True)] * 110)
    assert estimate == Estimate(pytest.approx(1000), exact=True)


@settings(max_examples=40)
@given(runs, runs, st.floats(1e-6, 1e6), st.booleans())
def test_order_and_scale_do_not_matter(a, b, scale, arithmetic):
    estimate = cheriscope.ratio(a, b, arithmetic=arithmetic)
    assert cheriscope.ratio(a[::-1], b[::-1], arithmetic=arithmetic) == estimate
    scaled = cheriscope.ratio(a, [value * scale for value in b], arithmetic=arithmetic)
    assert scaled.value == pytest.approx(estimate.value * scale)


@settings(max_examples=40)
@given(runs, runs)
def test_swapping_the_sides_inverts_the_interval(a, b):
    forward, backward = cheriscope.ratio(a, b), cheriscope.ratio(b, a)
    assert forward.value * backward.value == pytest.approx(1)
    if forward.low is not None:
        assert forward.low <= forward.value <= forward.high
        assert forward.low * backward.high == pytest.approx(1)


def test_the_seed_moves_only_the_interval():
    a, b = [1, 1.2, 0.9, 1.1], [2, 2.5, 1.7, 2.2]
    first, second = (cheriscope.ratio(a, b, seed=seed) for seed in (1, 2))
    assert first.value == second.value
    assert first.low != second.low


@pytest.mark.parametrize(
    ("estimate", "digits"),
    [
        (Estimate(1.02345, 1.0201, 1.0268), ("1.023", "1.020", "1.027")),
        (Estimate(1.02345, 0.9612, 1.0897), ("1.02", "0.96", "1.09")),
        (Estimate(135.72, 131.4, 140.2), ("136", "131", "141")),
        (Estimate(135.72, 88.4, 208.4), ("140", "88", "210")),
        (Estimate(1.02345, exact=True), ("1.023",)),
        (Estimate(1.02345), ("1.02",)),
    ],
)
def test_a_ratio_has_as_many_digits_as_its_interval_supports(estimate, digits):
    assert supported_digits(estimate) == digits


@given(st.floats(1e-4, 1e5), st.floats(1e-7, 3))
def test_printed_bounds_never_claim_more_than_the_real_ones(value, margin):
    low, high = value * math.exp(-margin), value * math.exp(margin)
    shown, shown_low, shown_high = map(Decimal, supported_digits(Estimate(value, low, high)))
    assert 0 < shown_low <= low * (1 + 1e-12)
    assert shown_high >= high * (1 - 1e-12)
    assert shown_low <= shown <= shown_high


def test_intervals_hold_the_true_ratio_with_unequal_runs_and_two_kinds_of_variation():
    scenario = SIMULATION["Scenario"]((8, 5), (0.02, 0.02), 0.01)
    assert 0.93 <= SIMULATION["coverage"](scenario, 1500) <= 0.97


@pytest.mark.full
@pytest.mark.parametrize("scenario", [s for s in SIMULATION["SCENARIOS"] if min(s.runs) >= 5])
def test_intervals_hold_the_true_ratio_in_every_scenario(scenario):
    assert 0.93 <= SIMULATION["coverage"](scenario, 4000) <= 0.97


def test_ratios_match_those_published_with_the_morello_allocator_benchmarks(samples):
    published = json.loads((samples / "morello-alloc-bench/enable.json").read_text())
    checked = 0
    for name, purecap in published["purecap"].items():
        for raw in (key for key in purecap if key.startswith("raw-")):
            hybrid, metric = published["hybrid"][name][raw], raw.removeprefix("raw-")
            if hybrid and all(hybrid):
                # Their pmcstat events have geometric means, and their other figures arithmetic.
                ours = cheriscope.ratio(hybrid, purecap[raw], arithmetic=not metric.isupper())
                assert ours.value == pytest.approx(purecap[f"normalised-{metric}"], rel=1e-9)
                checked += 1
    assert checked >= 11 * 12
