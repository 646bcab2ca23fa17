"""The fast paths, against slow and obvious ones."""

import io
import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cheriscope.analysis.diff import compare_profiles
from cheriscope.analysis.sampling_noise import FALSE_ALARM_RATE, NoiseTest
from cheriscope.analysis.stack_rewrites import recursion_folder
from cheriscope.errors import InputError
from cheriscope.formats import folded
from cheriscope.model.profile import Profile
from cheriscope.render.flame import FlameOptions, draw_profile
from support.graphs import by_path, drawn_boxes

# Names on both sides of the separator in sorting order, and prefixes of one another.
NAMES = st.sampled_from(["f", "f.x", "f2", "f<", "f:", "ff", "g", "g 1", "é"])
STACKS = st.lists(NAMES, min_size=1, max_size=7).map(";".join)
PROFILES = st.dictionaries(STACKS, st.integers(1, 40), min_size=1, max_size=60)


def read(data, **options):
    return folded.read_folded(io.BytesIO(data), "input", **options)


@given(PROFILES, st.sampled_from([0, 0.05]), st.booleans())
def test_each_frame_costs_the_stacks_that_start_with_its_path(stacks, min_share, leaves):
    svg = draw_profile(Profile(stacks), FlameOptions(min_share=min_share, leaves=leaves))
    expected = Counter(all=sum(stacks.values()))
    for stack, count in stacks.items():
        names = stack.split(";")[:: -1 if leaves else 1]
        for depth in range(len(names)):
            expected[";".join(names[: depth + 1])] += count
    drawn = {p: b.count for p, b in by_path(drawn_boxes(svg)).items() if b.colour != "pool"}
    assert drawn == {p: n for p, n in expected.items() if n >= min_share * expected["all"]}


@given(PROFILES, PROFILES, st.integers(1, 4))
def test_a_function_counts_once_in_each_stack_that_holds_it(monkeypatch, before, after, few):
    monkeypatch.setattr("cheriscope.analysis.function_costs._FEW_ROWS", few)

    def costs(stacks, name):
        own = sum(n for stack, n in stacks.items() if stack.split(";")[-1] == name)
        return own, sum(n for stack, n in stacks.items() if name in stack.split(";"))

    found = {
        f.name: ((f.own.before, f.total.before), (f.own.after, f.total.after))
        for f in compare_profiles(Profile(before), Profile(after)).functions
    }
    names = set(";".join([*before, *after]).split(";"))
    assert found == {name: (costs(before, name), costs(after, name)) for name in names}


@given(st.lists(st.text("abc", min_size=1, max_size=24), min_size=1, max_size=8))
def test_folding_leaves_no_repeat_and_invents_no_call(stacks):
    fold = recursion_folder()
    for stack in stacks:
        short = fold(";".join(stack)).replace(";", "")
        assert short == recursion_folder()(";".join(stack)).replace(";", "")
        assert (short[0], short[-1], set(short)) == (stack[0], stack[-1], set(stack))
        assert all(short[at : at + 2] in stack for at in range(len(short)))
        runs = {short[start:end] for end in range(len(short) + 1) for start in range(end)}
        assert not any(run * 2 in short for run in runs)


@given(
    st.dictionaries(STACKS, st.integers(1, 10**20) | st.sampled_from([0.1, 1e-7]), min_size=1),
    st.text(min_size=1),
    st.sampled_from(["\n", "\r\n"]),
)
def test_written_stacks_read_back(stacks, event, newline):
    profile = Profile(stacks, event=event, exact=False, period=2.5, label="a;b 1")
    text = folded.format_folded(profile)
    assert sum(float(line.split()[-1]) for line in text.split("\n")[:-1]) == pytest.approx(
        profile.total
    )
    assert read(text.replace("\n", newline).encode()) == [profile]
    with pytest.raises(InputError, match=f"line {len(stacks) + 2}: "):
        read((text + "no count\n").replace("\n", newline).encode())


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"ab;# \t\r\n\n019.e-²\ufeff", " 5\n", "# cheriscope {}"])))
def test_any_text_is_read_or_refused_by_line(pieces):
    try:
        profiles = read("".join(pieces).encode())
    except InputError as error:
        assert str(error).startswith(("input: line ", "input: holds no stacks"))
    else:
        assert all(stack and n > 0 for p in profiles for stack, n in p.stacks.items())


@given(st.integers(1, 400), st.sampled_from([1, 2, 0.1, 30]), st.sampled_from([1, 6, 5000]))
def test_noise_passes_for_a_difference_no_more_often_than_stated(samples, grain, comparisons):
    noise, chance = NoiseTest.among(comparisons, (grain, 1)), grain / (grain + 1)
    false_alarms = sum(
        math.comb(samples, later) * chance**later * (1 - chance) ** (samples - later)
        for later in range(samples + 1)
        if noise.exceeded_by((samples - later) * grain, later)
    )
    assert false_alarms <= FALSE_ALARM_RATE / comparisons


def test_one_large_comparison_needs_the_textbook_two_sigma():
    noise, sigma = NoiseTest.among(1, (1, 1)), math.sqrt(2e6)
    assert noise.exceeded_by(1e6, 1e6 + 1.98 * sigma)
    assert not noise.exceeded_by(1e6, 1e6 + 1.94 * sigma)
