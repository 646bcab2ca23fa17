"""Zoom, search and the switches, in headless Chromium."""

import random
import re

import pytest

from cheriscope.analysis.diff import compare_profiles
from cheriscope.model.profile import Profile
from cheriscope.render import flame
from support.commands import cheriscope
from support.graphs import GRAPH_PIXELS, by_path, drawn_boxes, live_boxes

pytestmark = pytest.mark.slow

STACKS = "main;vm;call;vm;call;vm;alloc 300 / main;vm;add 100 / main;io;operator[] 600"


@pytest.fixture
def show(open_page, tmp_path):
    def draw_and_open(*arguments, suffix=".svg", **context):
        path = tmp_path / f"graph{suffix}"
        cheriscope(*arguments, "-o", path)
        return open_page(path, **context).locator(".flame-graph")

    return draw_and_open


def frame(graph, name):
    return graph.locator(f".frames g[aria-label^='{name}']").first


def press(graph, switch, choice):
    graph.get_by_role("group", name=switch).get_by_role("button", name=choice).click()


def shares(graph):
    boxes = by_path(live_boxes(graph))
    return {path: round(box.width / GRAPH_PIXELS, 3) for path, box in boxes.items()}


def search(graph, query):
    graph.get_by_label("Search", exact=True).fill(query)
    marked = {box.name for box in live_boxes(graph) if "match" in box.paint}
    return graph.locator("output").text_content(), marked


@pytest.mark.parametrize("suffix", [".svg", ".html"])
def test_zoom_fills_the_width_and_can_be_undone(show, folded, suffix):
    graph = show("flame", folded(STACKS), suffix=suffix)
    whole = shares(graph)
    assert whole["main;vm;add"] == 0.1
    for undo in (
        lambda: graph.get_by_role("button", name="Reset zoom").click(),
        lambda: graph.page.keyboard.press("Escape"),
        lambda: frame(graph, "all").click(),
    ):
        frame(graph, "vm (400").click()
        zoomed = shares(graph)
        assert (zoomed["main;vm"], zoomed["main;vm;add"], zoomed["main;vm;call"]) == (1, 0.25, 0.75)
        assert "main;io" not in zoomed
        undo()
        assert shares(graph) == whole


def test_zoom_reveals_frames_that_were_too_narrow(show, folded):
    graph = show("flame", folded("main;big 990000 / main;small 9990 / main;small;tiny 10"))
    assert "main;small;tiny" not in shares(graph)
    frame(graph, "small").click()
    assert shares(graph)["main;small;tiny"] == 0.001


def test_search_counts_nested_matches_once(show, folded):
    graph = show("flame", folded(STACKS))
    assert search(graph, "VM") == ("Matched: 400 samples, 40.00%", {"vm"})
    assert search(graph, "^a(dd|lloc)$") == ("Matched: 400 samples, 40.00%", {"add", "alloc"})
    message, marked = search(graph, "operator[")
    assert message.startswith("Matched: 600 samples, 60.00%. Taken as plain text")
    assert marked == {"operator[]"}
    assert search(graph, "absent") == ("No match", set())
    assert search(graph, "") == ("", set())


def test_tooltips_give_exact_counts(show, folded):
    graph = show("flame", folded(f"main;f {2**60 + 1} / main {2**60}"))
    frame(graph, "main").hover()
    assert graph.locator(".tooltip span").all_text_contents()[3:] == [
        *("total", f"{2**61 + 1:,}", "100.00%", "self", f"{2**60:,}", "50.00%")
    ]


def test_a_vanished_frame_tells_its_callers_and_zooms(show, folded):
    graph = show("diff", folded("main;a;old;x 100 / main;a;old 300 / main;a 9"), folded("main;a 9"))
    frame(graph, "old").hover()
    assert graph.locator(".tooltip span").all_text_contents()[6:11] == [
        *("total", "400", "0", "-400", "gone")
    ]
    assert graph.locator(".tooltip .remark").text_content() == "Path: main ; a"
    frame(graph, "old").click()
    assert (shares(graph)["main;a;old"], shares(graph)["main;a;old;x"]) == (1, 0.25)


def random_stacks(seed, growth):
    shape, luck = random.Random(0), random.Random(seed)
    stacks = [";".join(shape.choices("abcd", k=shape.randrange(1, 7))) for _ in range(40)]
    kept = luck.sample(stacks, 33)
    return " / ".join(f"main;{s} {luck.randrange(50, 99) * growth ** ('a' in s)}" for s in kept)


def summary(boxes):
    return {
        path: (box.tooltip, box.paint, box.underline, box.label, pytest.approx(box.x, abs=0.01))
        for path, box in by_path(boxes).items()
    }


VIEW_SWITCHES = [
    ("Order", "cost", "--heaviest-first"),
    ("Recursion", "folded", "--fold-recursion"),
    ("From", "leaves", "--leaves"),
]


def test_each_switch_gives_the_picture_of_its_flag(show, folded):
    arguments = ["flame", folded(random_stacks(1, 1))]
    graph = show(*arguments)
    for switch, choice, flag in VIEW_SWITCHES:
        earlier = live_boxes(graph)
        press(graph, switch, choice)
        arguments.append(flag)
        assert live_boxes(graph) != earlier
        assert summary(live_boxes(graph)) == summary(drawn_boxes(cheriscope(*arguments).stdout))


@pytest.mark.parametrize("flags", [[], ["--normalise"], ["--exact"]])
def test_each_switch_of_a_difference_gives_the_picture_of_its_flag(show, folded, flags):
    arguments = ["diff", folded(random_stacks(1, 1)), folded(random_stacks(2, 2)), *flags]
    graph = show(*arguments)

    def in_order(boxes):  # Vanished frames of one name may stand side by side, so no paths.
        return sorted((b.tooltip, b.paint, b.underline or "", round(b.x, 2)) for b in boxes)

    for switch, choice, flag in [
        ("Theme", "light", "--theme=light"),
        ("Width", "before", "--widths=before"),
        ("Colour", "total", "--by=total"),
        ("Width", "difference", "--widths=difference"),
        *VIEW_SWITCHES,
        ("Width", "after", "--widths=after"),
    ]:
        press(graph, switch, choice)
        arguments.append(flag)
        drawn = drawn_boxes(cheriscope(*arguments, "-o", "-").stdout)
        assert in_order(live_boxes(graph)) == in_order(drawn)


def test_a_picture_drawn_from_the_leaves_can_switch_back(show, folded):
    graph = show("flame", folded(STACKS), "--leaves", "--fold-recursion")
    assert shares(graph)["alloc;vm;call;vm;main"] == 0.3
    press(graph, "From", "roots")
    press(graph, "Recursion", "shown")
    assert shares(graph)["main;vm;call;vm;call;vm;alloc"] == 0.3


def test_a_large_profile_is_honest_about_what_it_left_out(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(flame, "MAX_CARRIED_STACKS", 10)
    stacks = {"main;big": 990_000, "main;small": 5000} | {
        f"main;small;f{n}": 50 for n in range(100)
    }
    (tmp_path / "large.svg").write_text(flame.draw_profile(Profile(stacks)), "utf-8")
    graph = open_page(tmp_path / "large.svg").locator(".flame-graph")
    frame(graph, "small").click()
    assert shares(graph)["main;small;[narrow frames]"] == 0.5
    frame(graph, "[narrow frames]").hover()
    assert "this file does not keep" in graph.locator(".tooltip").text_content()
    assert search(graph, "f7")[0] == "No match, among the frames that this file keeps"
    assert graph.get_by_role("button", name="leaves").is_disabled()


@pytest.mark.parametrize("suffix", [".svg", ".html"])
def test_markup_in_names_and_titles_stays_text(show, folded, suffix):
    text = "</script></metadata></title>]]><img src=x onerror=alert(1)>&amp"
    flags = ["--title", text, "--subtitle", text, "--unit", text]
    graph = show("flame", folded(f"{text}\x1b\x00 5"), *flags, suffix=suffix)
    frame(graph, "</script>").hover()
    assert graph.locator(".tooltip .name").text_content() == text + r"\x1b\x00"
    assert graph.locator(".title").text_content() == text
    assert graph.page.locator("img").count() == 0


def test_graphs_on_one_page_work_apart(open_page, tmp_path):
    before, after = Profile({"main;a": 1, "main;b": 3}), Profile({"main;a": 3, "main;b": 3})
    plain, difference = (
        flame.draw_profile(before),
        flame.draw_comparison(compare_profiles(before, after)),
    )
    page_text = flame.as_page(f"{plain}<details><summary>more</summary>{difference}</details>", "")
    (tmp_path / "index.html").write_text(page_text, "utf-8")
    page = open_page(tmp_path / "index.html")
    page.get_by_text("more", exact=True).click()
    first, second = page.locator(".flame-graph").all()
    frame(second, "b").click()
    assert shares(second) == {"all": 1, "main": 1, "main;b": 1}
    assert shares(first) == {"all": 1, "main": 1, "main;a": 0.25, "main;b": 0.75}


def test_the_graph_follows_the_window(show, folded):
    graph = show("flame", folded(STACKS))
    graph.page.set_viewport_size({"width": 524, "height": 600})
    graph.locator(".frames rect[width='500']").first.wait_for()
    assert by_path(live_boxes(graph))["main;io"].width == pytest.approx(300)


def luminance(colour):
    channels = [int(value) / 255 for value in re.findall(r"\d+", colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def fills(graph, selector):
    script = "found => found.map(element => getComputedStyle(element).fill)"
    return [luminance(colour) for colour in graph.locator(selector).evaluate_all(script)]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_without_scripts_the_picture_is_whole_and_readable(show, folded, scheme):
    kinds = ["[truncated]", "0x1f", "py::f", "__c18n_f", "__purecap_f", "gc_f", "f_[k]", "f"]
    plain = folded(" / ".join(f"{kind};{kind}1;{kind}2;{kind}3 5" for kind in kinds))
    shades = folded(" / ".join(f"f{n + 6} 200 {200 + n * abs(n)}" for n in range(-6, 7)))
    for arguments in (["flame", plain], ["flame", shades, "--exact"]):
        graph = show(*arguments, java_script_enabled=False, color_scheme=scheme)
        assert graph.locator(".panel").count() == 0
        assert (fills(graph, ".paper")[0] > 0.5) == (scheme == "light")
        pairs = list(zip(fills(graph, ".frames rect"), fills(graph, ".frames text"), strict=True))
        assert len(pairs) > 13
        assert min((max(pair) + 0.05) / (min(pair) + 0.05) for pair in pairs) >= 4.5


def test_the_theme_switch_overrules_the_system(show, folded):
    graph = show("flame", folded(STACKS), color_scheme="dark")
    assert fills(graph, ".paper")[0] < 0.05
    press(graph, "Theme", "light")
    assert fills(graph, ".paper")[0] == pytest.approx(1)
