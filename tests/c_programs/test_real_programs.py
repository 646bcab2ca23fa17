"""Debian's own sources, unchanged, through their own build systems."""

import json
from collections import Counter

import pytest

from support.c_programs import execute
from support.commands import CHECKOUT, cheriscope

pytestmark = pytest.mark.slow

PROGRAMS = CHECKOUT / "benchmarks/programs"


def run(program, mode, *arguments, **options):
    built = cheriscope("build", "--program", program, "--mode", mode).stdout.strip()
    return execute(built, *arguments, **options)


def word_counts():
    syllables, state = ["ka", "lo", "mi", "ren", "tu", "sha", "vo", "pel", "da", "ni", "or"], 1

    def draw(limit):
        nonlocal state
        state = state * 48271 % 2147483647
        return state % limit

    counts = Counter("".join(syllables[draw(11)] for _ in range(draw(4) + 1)) for _ in range(20000))
    word, count = counts.most_common(1)[0]
    return f"{len(counts)}\t{word} {count}\n"


LUA_ANSWERS = {
    "trees": f"{2**12 - 1}\t{20 * (2**12 - 1)}\n",
    "words": word_counts(),
    "closures": f"{sum(range(20001)) + 20000}\n",
    "sieve": f"17984\t{sum((a + b) ** 2 for a in range(1, 61) for b in range(1, 61))}\n",
}


@pytest.mark.parametrize("mode", ["hybrid", "purecap", "c18n", "checked"])
def test_lua_gives_the_right_answers(mode):
    for name, answer in LUA_ANSWERS.items():
        assert run("lua", mode, PROGRAMS / f"lua/{name}.lua").stdout == answer


def test_lua_is_told_that_it_cannot_load_a_library():
    assert run("lua", "purecap", "-e", "print((package.loadlib('m', 'x')))").stdout == "nil\n"


def test_lua_is_profiled_down_to_its_structures(tmp_path):
    flags = ("--modes", "hybrid,purecap", "--no-caches", "--json", "--out", tmp_path)
    summary = json.loads(cheriscope("profile", "--program", "lua", *flags, "--", "6").stdout)
    first = summary["layout"]["structures"][0]
    assert (first["structure"], first["before"], first["after"]) == ("Table", 56, 112)
    assert first["allocated"] >= 21 * (2**7 - 1)
    assert summary["capability_costs"]["purecap"]["by_line"][0]["source"]


def orders():
    amounts = {n: (n * 7 % 500 + 1, n % 100) for n in range(1, 10001)}.values()
    regions = [[amount for who, amount in amounts if who % 5 == region] for region in range(5)]
    lines = [f"{region}|{len(each)}|{sum(each)}\n" for region, each in enumerate(regions)]
    return "".join(lines) + f"{sum(amount + (who % 2 == 0) for who, amount in amounts)}\n"


@pytest.mark.full
@pytest.mark.parametrize("mode", ["hybrid", "purecap"])
def test_sqlite(mode):
    result = run("sqlite", mode, ":memory:", ".read orders.sql", cwd=PROGRAMS / "sqlite")
    assert result.stdout == orders()


@pytest.mark.full
@pytest.mark.parametrize("mode", ["hybrid", "purecap"])
def test_quickjs(mode):
    counts = Counter(f"k{label % 97}" for label in range(1, 2**11))
    key, count = min(counts.items(), key=lambda item: (-item[1], item[0]))
    assert (
        run("quickjs", mode, PROGRAMS / "quickjs/objects.js").stdout == f"97 {key} {10 * count}\n"
    )


@pytest.mark.full
@pytest.mark.parametrize("mode", ["purecap", "checked"])
def test_zlib_passes_its_own_test(mode, tmp_path):
    own, plain = (run("zlib", each, cwd=tmp_path) for each in (mode, "hybrid"))
    assert (own.returncode, own.stderr) == (0, "")
    # The first line holds the sizes of its types.
    assert own.stdout.splitlines()[1:] == plain.stdout.splitlines()[1:] != []


@pytest.mark.full
def test_checked_mode_finds_that_quickjs_swaps_values_as_integers():
    report = run("quickjs", "checked", PROGRAMS / "quickjs/objects.js").stderr
    assert "CHERI fault: tag" in report
    assert "cutils.c:421:15: plain data was written over it" in report


@pytest.mark.full
def test_checked_mode_finds_that_sqlite_aligns_a_cursor_to_eight_bytes():
    report = run("sqlite", "checked", ":memory:", "create table t (a)").stderr
    assert "CHERI fault: alignment" in report and "#0 btreeCursor" in report
