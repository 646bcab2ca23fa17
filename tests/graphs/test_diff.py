"""`cheriscope diff`, on the inputs that other tools compare wrongly."""

import csv
import json
import random
from collections import Counter

import pytest

from support.commands import cheriscope
from support.graphs import by_path, drawn_boxes, heading


def header(**described):
    return f"# cheriscope {json.dumps(described)} 0 / "


def record(*arguments, status=0):
    found = json.loads(cheriscope("diff", *arguments, "--json", status=status).stdout)
    found["functions"] = {function["name"]: function for function in found["functions"]}
    return found


def self_costs(*arguments):
    functions = record(*arguments)["functions"]
    return {name: (f["self"]["before"], f["self"]["after"]) for name, f in functions.items()}


def picture(*arguments):
    return cheriscope("diff", *arguments, "-o", "-").stdout


def graph(*arguments):
    return by_path(drawn_boxes(picture(*arguments)))


def test_the_table_is_ranked_by_difference(folded):
    described = header(event="model.INST_RETIRED", exact=True, label="host model")
    before = folded(described + "main;vm 1000 / main;vm;alloc 200 / main;old 50 / main;same 7")
    after = folded(described + "main;vm 900 / main;vm;alloc 1400 / main;new|x 5 / main;same 7")
    result = cheriscope("diff", before, after)
    assert result.stderr == ""
    assert result.stdout == (
        "1.folded → 2.folded\n"
        "self before  self after  difference  ratio  total diff.  ratio  function\n"
        "-----------  ----------  ----------  -----  -----------  -----  --------\n"
        "        200       1,400      +1,200  7.00x       +1,200  7.00x  alloc\n"
        "      1,000         900        -100  0.90x       +1,100  1.92x  vm\n"
        "         50           0         -50   gone          -50   gone  old\n"
        "          0           5          +5    new           +5    new  new|x\n"
        "          0           0           0      -       +1,055  1.84x  main\n"
        "Total model.INST_RETIRED: 1,257 → 2,312 (+1,055, 1.84x) · host model\n"
    )
    assert list(record(before, after, "--by", "total")["functions"])[:3] == ["alloc", "vm", "main"]
    markdown = cheriscope("diff", before, after, "--markdown").stdout
    assert "| 0 | 5 | +5 | new | +5 | new | new\\|x |" in markdown
    (row,) = csv.DictReader(
        cheriscope("diff", before, after, "--csv", "--top=1").stdout.split("\n")
    )
    assert (row["function"], row["self_ratio"], row["label"]) == ("alloc", "7.0", "host model")


def test_a_vanished_path_is_drawn_to_scale_beside_the_graph(folded):
    boxes = graph(folded("main;old;leaf 500 / main;k 500"), folded("main;k 500"))
    gone = boxes["[vanished];old;leaf"]
    assert gone.tooltip == "leaf\ntotal: 500 → 0 (-500, gone)\nself: 500 → 0 (-500, gone)"
    assert (gone.colour, gone.width) == ("fall", boxes["main;k"].width)
    assert "total: 1,000 → 500 (-500, 0.50x)" in boxes["main"].tooltip
    assert boxes["main;k"].colour == "same"


@pytest.mark.parametrize(
    ("widths", "expected"),
    [
        ("after", {"main;up": 30, "main;down": 10, "main;new": 5, "[vanished];old": 15}),
        ("before", {"main;up": 10, "main;down": 20, "[new];new": 5, "main;old": 15}),
        ("difference", {"main;up": 20, "main;down": 10, "main;new": 5, "main;old": 15}),
    ],
)
def test_widths_follow_either_side_or_the_difference(folded, widths, expected):
    before = folded("main;up 10 / main;down 20 / main;old 15")
    after = folded("main;up 30 / main;down 10 / main;new 5")
    boxes = graph(before, after, "--widths", widths)
    pixels = {path: box.width for path, box in boxes.items() if ";" in path}
    scale = sum(pixels.values()) / sum(expected.values())
    assert pixels == pytest.approx({path: n * scale for path, n in expected.items()}, abs=0.01)


def test_a_parent_that_triples_through_its_children_shows_it(folded):
    files = folded("main;p;c 100 / main;k 900"), folded("main;p;c 300 / main;k 900")
    parent = graph(*files)["main;p"]
    assert parent.tooltip == "p\ntotal: 100 → 300 (+200, 3.00x)\nself: 0 → 0 (no change)"
    assert (parent.colour, parent.underline) == ("same", "rise6")
    assert graph(*files, "--by", "total")["main;p"].colour == "rise"


def test_overhead_is_red_and_saving_is_blue_and_larger_is_deeper(folded):
    svg = picture(folded("a 100 / b 100 / c 100"), folded("a 200 / b 110 / c 1"), "--exact")
    assert "saving, to -100 no change overhead, to +100" in heading(svg)

    def red_over_blue(name):
        fill = svg.partition(f"<title>{name}\n")[2].partition('fill="#')[2]
        return int(fill[:2], 16) - int(fill[4:6], 16)

    assert red_over_blue("a") > red_over_blue("b") > 0 > red_over_blue("c")


def test_a_doubling_is_reported_as_one(folded):
    box = graph(folded("main;f 40 / main;k 960"), folded("main;f 80 / main;k 920"))["main;f"]
    assert "self: 40 → 80 (+40, 2.00x)" in box.tooltip
    assert box.colour == "rise"


def test_twice_the_samples_shows_in_the_totals_and_normalises_away(folded):
    files = folded("main;a 300 / main;b 700"), folded("main;a 600 / main;b 1400")
    assert "1,000 → 2,000 (+1,000, 2.00x)" in heading(picture(*files))
    assert "give --normalise" in cheriscope("diff", *files).stdout
    assert {box.colour for box in graph(*files, "--normalise").values()} == {"same"}


def test_normalising_keeps_fractions(folded):
    before = folded(" / ".join(f"main;f{n} 1" for n in range(8)))
    files = before, folded("main;f0 3")
    assert self_costs(*files, "-n")["f7"] == (0.375, 0)
    assert record(*files, "-n")["total"]["before"] == 3
    assert "main;f7 0.375 0\n" in cheriscope("diff", *files, "-n", "--two-column", "-").stdout


def test_normalising_does_not_inflate_the_evidence(folded):
    few, many = folded("a 4 / b 6"), folded("a 500000 / b 500000")
    assert not any(f["self"]["significant"] for f in record(few, many, "-n")["functions"].values())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("main;f.isra.0 100", "main;f.constprop.0 100"),
        ("main;f 100", "main;f 60 / main;f.cold 30 / main;f;f.part.0 10"),
        ("main;f.llvm.123 100", "main;f.constprop.0.isra.0.cold.1 100"),
        ("main;f [clone .isra.0] [clone .cold] 100", "main;f (.llvm.9) 100"),
    ],
)
def test_clones_match_their_function(folded, old, new):
    files = folded(old), folded(new)
    assert self_costs(*files) == {"f": (100, 100), "main": (0, 0)}
    assert set(graph(*files)) == {"all", "main", "main;f"}
    assert len(self_costs(*files, "--keep-clones")) > 2


def test_names_that_only_resemble_clones_are_kept(folded):
    names = ["f.colder", "f.part", "py::a.cold_start", "lib.so.6", "__c18n_trampoline.f"]
    path = folded(" / ".join(f"{name} 1" for name in names))
    assert set(self_costs(path, path)) == set(names)


@pytest.mark.parametrize(
    ("content", "total"),
    [
        ("main;f 100 200 / main;f 100 200", "200 → 400"),
        ("main;f 100 200 / main;f 50 300 / main;g 5 5", "150 → 500"),
        ("main;f 100 200 / main;f 50 300", "150 → 500"),
    ],
)
def test_repeated_two_column_lines_add_up(folded, content, total):
    path = folded(content)
    drawn = by_path(drawn_boxes(cheriscope("flame", path).stdout))
    assert f"self: {total}" in drawn["main;f"].tooltip
    assert graph(path)["main;f"].tooltip == drawn["main;f"].tooltip


@pytest.mark.parametrize(
    "saved", [b"m;a 5\r\nm;b 7\r\n", b"\xef\xbb\xbfm;a 5\nm;b 7\n", b"\nm;a 5\n\nm;b 7\n\n"]
)
def test_crlf_a_bom_and_blank_lines_change_nothing(folded, saved):
    result = cheriscope("diff", folded(saved), folded("m;a 5 / m;b 7"), "--two-column", "-")
    assert (result.stdout.splitlines()[1:], result.stderr) == (["m;a 5 5", "m;b 7 7"], "")


def test_decimal_counts_are_kept(folded):
    change = record(folded("f 0.4"), folded("f 0.9"))["functions"]["f"]["self"]
    assert change == {**change, "before": 0.4, "after": 0.9, "difference": 0.5, "significant": True}


@pytest.mark.parametrize("content", [b"", b"main 0\n"])
def test_an_empty_baseline_is_refused(folded, content):
    result = cheriscope("diff", folded(content), folded("main 5"), "-n", status=2)
    assert "1.folded: " in result.stderr


def test_names_that_differ_in_one_latin1_byte_stay_apart(folded):
    costs = self_costs(folded(b"caf\xe9 5\n"), folded(b"caf\xe8 7\n"))
    assert list(costs.items()) == [("caf\udce8", (0, 7)), ("caf\udce9", (5, 0))]


def test_every_output_is_the_same_each_time(folded, tmp_path):
    files = folded("m;a 1 / m;b 1 / m;c;d 1 / m;e 2"), folded("m;x 1 / m;y 1 / m;c;d 2 / m;e 1")
    outputs = set()
    for seed in "12":
        flags = ["-o", tmp_path / "d.svg", "--two-column", tmp_path / "d.txt", "--json"]
        printed = cheriscope("diff", *files, *flags, env={"PYTHONHASHSEED": seed}).stdout
        outputs.add((printed, (tmp_path / "d.svg").read_text(), (tmp_path / "d.txt").read_text()))
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ({"event": "CPU_CYCLES"}, {"event": "L1D_CACHE_REFILL"}, "different events"),
        ({"label": "host model"}, {"label": "measured on Morello"}, "different origins"),
        ({"exact": True}, {"exact": False}, "samples of an unknown period"),
    ],
)
def test_unlike_profiles_are_compared_only_by_force_and_say_so(folded, old, new, complaint):
    files = folded(header(**old) + "f 5"), folded(header(**new) + "f 6")
    assert complaint in cheriscope("diff", *files, status=2).stderr
    forced = cheriscope("diff", *files, "--force", "-o", "-")
    assert complaint in forced.stderr
    assert complaint in heading(forced.stdout)


def test_a_profile_that_does_not_state_its_event_draws_a_warning(folded):
    result = cheriscope("diff", folded("f 5"), folded(header(event="CPU_CYCLES") + "f 5"))
    assert "1.folded does not state its event" in result.stderr


def test_different_periods_are_compared_as_events(folded):
    before = folded(header(event="E", exact=False, period=1000) + "f 400 / g 400")
    after = folded(header(event="E", exact=False, period=4000) + "f 110 / g 200")
    found = record(before, after)
    assert found["unit"] == "E"
    assert [
        (name, f["self"]["difference"], f["self"]["significant"])
        for name, f in found["functions"].items()
    ] == [("g", 400_000, True), ("f", 40_000, False)]


def test_weighted_counts_are_tested_as_the_samples_behind_them(folded):
    files = folded("f 1000123"), folded("f 1200456")
    assert record(*files)["total"]["significant"]
    assert not record(*files, "--sample-weight", "100000")["total"]["significant"]


def test_names_that_end_in_numbers_can_be_compared(folded):
    files = folded("a 1 100 / b 2 200"), folded("a 1 150 / b 2 200")
    assert "give --columns 1" in cheriscope("diff", *files, status=2).stderr
    assert self_costs(*files, "--columns", "1") == {"a 1": (100, 150), "b 2": (200, 200)}


def test_exact_counts_need_no_test(folded):
    files = folded("f 1000000"), folded("f 1000001")
    assert graph(*files)["f"].colour == "same"
    assert "within noise" in graph(*files)["f"].tooltip
    assert graph(*files, "--exact")["f"].colour == "rise"


@pytest.mark.parametrize(
    ("after", "flags", "status"),
    [
        ("f 1050 / g 1050", ["--exact"], 0),
        ("f 1051 / g 1050", ["--exact"], 1),
        ("f 1051 / g 1050", [], 0),
        ("f 1300 / g 1000", [], 1),
        ("f 1900 / g 100", ["--exact"], 0),
        ("f 100 / g 100", ["--exact"], 0),
        ("f 2000 / g 2000", ["--normalise"], 0),
        ("f 2600 / g 1400", ["--normalise"], 1),
    ],
)
def test_the_gate(folded, after, flags, status):
    arguments = [folded("f 1000 / g 1000"), folded(after), "--fail-above", "5%", *flags]
    assert record(*arguments, status=status)["gate"]["passed"] == (status == 0)


def test_a_failed_gate_still_writes_the_picture_and_says_why(folded, tmp_path):
    flags = ["--fail-above", "5", "-o", tmp_path / "d.html"]
    result = cheriscope("diff", folded("f 1000"), folded("f 1500"), *flags, status=1)
    assert result.stderr == "cheriscope: the total changed by +50%, above the limit of 5%\n"
    assert (tmp_path / "d.html").read_text().startswith("<!DOCTYPE html>")


@pytest.fixture
def draws(folded):
    """Saves 50,000 samples of 3,000 stacks. `planted` has 5% of them, times `rise`."""
    shape = random.Random(1)
    stacks = [
        "main;" + ";".join(f"f{shape.randrange(12)}" for _ in range(shape.randrange(3, 7)))
        for _ in range(3000)
    ]
    weights = [1 / rank for rank in range(1, len(stacks) + 1)]

    def draw(seed, rise=1.0, weight=1):
        planted = sum(weights) * 5 / 95 * rise
        chosen = random.Random(seed).choices(
            [*stacks, "main;f0;planted"], [*weights, planted], k=50_000
        )
        return folded(" / ".join(f"{s} {n * weight}" for s, n in Counter(chosen).items()))

    return draw


@pytest.mark.parametrize("weight", [1, 250_000])
def test_two_draws_from_one_distribution_stay_neutral(draws, weight):
    files = draws(1, weight=weight), draws(2, weight=weight)

    def coloured_share(*flags):
        boxes = drawn_boxes(picture(*files, *flags))
        assert len(boxes) > 1000
        return sum(b.colour in ("rise", "fall") or bool(b.underline) for b in boxes) / len(boxes)

    assert coloured_share() < 0.005
    assert coloured_share("--by", "total") < 0.005
    assert coloured_share("--exact") > 0.2


def test_a_planted_rise_of_a_fifth_in_a_twentieth_is_found(draws):
    files = draws(1), draws(2, rise=1.2)
    assert [b.name for b in drawn_boxes(picture(*files)) if b.colour == "rise"] == ["planted"]
    functions = record(*files)["functions"]
    assert [name for name, f in functions.items() if f["self"]["significant"]] == ["planted"]
    assert next(iter(functions)) == "planted"


def test_a_rise_spread_over_many_callers_is_named_in_the_picture(folded):
    files = [
        folded(" / ".join(f"c{n};f {each} / c{n} 475" for n in range(100))) for each in (25, 30)
    ]
    assert {box.colour for box in graph(*files).values()} == {"same"}
    assert "Self cost over all callers: f +500 (1.20x)" in heading(picture(*files))
    assert graph(*files, "--leaves", "--max-depth", "1")["f"].colour == "rise"


def test_a_two_column_file_reads_back_as_the_same_comparison(folded, tmp_path):
    described = header(event="E", exact=True, label="host model")
    files = folded(described + "m;worker 1 5 / m;old 2"), folded(described + "m;worker 1 6")
    direct = record(*files, "--two-column", tmp_path / "both")
    reread = record(tmp_path / "both")
    assert all(direct[key] == reread[key] for key in ("functions", "label", "event", "total"))


def test_a_scaled_two_column_file_keeps_its_noise_test(folded, tmp_path):
    record(folded("a 4 / b 6"), folded("a 500000 / b 500000"), "-n", "--two-column", tmp_path / "2")
    change = record(tmp_path / "2")["functions"]["a"]["self"]
    assert (change["difference"], change["significant"]) == (100_000, False)
