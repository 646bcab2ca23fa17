"""A report's page in Chromium. The costs are those of conftest.py."""

import csv
import re

import pytest
from PIL import Image
from pypdf import PdfReader

from support.graphs import by_path, drawn_boxes, live_boxes

pytestmark = pytest.mark.slow

DESK = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
RUN = "[8 outer frames];run"


@pytest.fixture
def page(open_page, report_page):
    return open_page(report_page, **DESK)


def frame(page, name):
    return page.locator(f".frames g[aria-label^='{name}']").first


def paths(page):
    return set(by_path(live_boxes(page.locator(".explorer"))))


def rows(element):
    return [row.split("\t") for row in element.locator("tbody tr").all_inner_texts()]


def part(page, title):
    return page.locator(".function details", has=page.get_by_text(title, exact=True))


def press(page, switch, choice):
    page.get_by_role("group", name=switch).get_by_role("button", name=choice).click()


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def test_the_graph_starts_at_the_first_frame_that_matters(page):
    assert f"{RUN};call;alloc" in paths(page)
    press(page, "Outer frames", "shown")
    assert ";".join(f"start{n}" for n in range(8)) + ";run;call;alloc" in paths(page)


def test_everything_about_a_function_is_a_click_away(page):
    frame(page, "new").click()
    assert rows(part(page, "Callees")) == [["alloc", "50", "100", "+50", "2.00x"]]
    part(page, "Callees").get_by_role("button", name="alloc", exact=True).click()
    assert page.locator("tr.chosen").inner_text().split() == [
        *("alloc", "150", "1,000", "+850", "6.67x", "+850")
    ]
    assert rows(part(page, "Callers")) == [
        ["call", "100", "900", "+800", "9.00x"],
        ["new", "50", "100", "+50", "2.00x"],
    ]
    ((*figures, source),) = rows(part(page, "Source lines"))
    assert figures == ["gc.c:7", "150", "1,000", "850"]
    assert source.endswith("the_last_resort();")
    page.get_by_text("Instructions in purecap").click()
    page.get_by_text("test purecap").wait_for()
    assert page.locator(".frames .chosen").get_attribute("aria-label").startswith("alloc")


def test_any_two_modes_and_any_event_can_be_chosen(page):
    page.get_by_label("Show", exact=True).select_option("c18n")
    page.get_by_label("against", exact=True).select_option("purecap")
    assert rows(page.locator(".functions"))[0][:4] == ["=print<b>", "100", "600", "+500"]
    page.get_by_label("against", exact=True).select_option("nothing")
    assert rows(page.locator(".functions"))[0] == ["alloc", "1,000", "1,000"]
    page.get_by_label("against", exact=True).select_option("hybrid")
    page.get_by_label("Event", exact=True).select_option("accesses")  # c18n has none.
    assert rows(page.locator(".functions"))[0][:5] == ["alloc", "20", "80", "+60", "4.00x"]


def test_a_link_reopens_the_view_and_back_undoes_each_step(page):
    def view():
        boxes = live_boxes(page.locator(".explorer"))
        return boxes, page.locator(".columns").text_content(), page.locator("#costs").is_visible()

    steps = [
        lambda: page.get_by_label("Show", exact=True).select_option("c18n"),
        lambda: frame(page, "new").click(),
        lambda: page.get_by_label("Search", exact=True).press_sequentially("all"),
        lambda: press(page, "Width", "before"),
    ]
    views = []
    for step in steps:
        views.append(view())
        step()
        assert view() != views[-1]
    reopened = view()
    page.reload()
    assert view() == reopened
    page.get_by_role("link", name="Costs").click()
    assert page.locator("#costs").is_visible()
    for earlier in reversed([*views, reopened]):
        page.go_back()
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        assert view() == earlier


def test_a_link_that_names_nothing_here_gives_the_opening_view(page):
    opening = paths(page)
    page.goto(f"{page.url}#after=x&before=y&of=z&zoom=gone;too&sort=99&topic=%25&widths=w")
    assert paths(page) == opening


@pytest.mark.parametrize("switch", [("Order", "name"), ("Outer", "shown"), ("Width", "before")])
def test_a_switch_keeps_the_zoom(page, switch):
    frame(page, "new").click()
    press(page, *switch)
    names = {path.rpartition(";")[2] for path in paths(page)}
    assert {"new", "alloc"} <= names
    assert "add" not in names


def test_the_keyboard_reaches_a_frame_and_zooms_to_it(page):
    page.get_by_role("group", name="Theme").get_by_role("button", name="dark").focus()
    for key in ["Tab", *["ArrowUp"] * 3, "ArrowRight", "ArrowRight"]:
        page.keyboard.press(key)
    assert page.locator(".tooltip .name").inner_text() == "new"  # After call and add, by cost.
    page.keyboard.press("Enter")
    assert f"{RUN};add" not in paths(page)
    page.keyboard.press("Escape")
    assert f"{RUN};add" in paths(page)


def test_on_a_phone_a_tap_explains_and_a_second_zooms(open_page, report_page):
    page = open_page(report_page, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    frame(page, "add").tap()
    tooltip = page.locator(".tooltip")
    assert "+150" in tooltip.inner_text()
    box = tooltip.bounding_box()
    assert 0 <= box["x"] <= 390 - box["width"]
    assert f"{RUN};call" in paths(page)
    frame(page, "add").tap()
    assert f"{RUN};call" not in paths(page)
    assert tooltip.is_hidden()


def test_a_tooltip_goes_with_its_frame(page):
    frame(page, "new").click()
    frame(page, "alloc").hover()
    assert page.locator(".tooltip").is_visible()
    page.evaluate("location.hash = 'zoom=add'")
    page.locator(".tooltip").wait_for(state="hidden")


def test_from_the_leaves_a_function_has_one_ratio_which_is_its_self_cost(page):
    press(page, "From", "leaves")
    boxes = by_path(live_boxes(page.locator(".explorer")))
    assert boxes["new"].tooltip == "new\nself: 50 → 50 (no change)"
    assert boxes["alloc"].tooltip == "alloc\nself: 150 → 1,000 (+850, 6.67x)"


def test_a_search_gives_its_share_and_a_bad_pattern_its_fault(page):
    page.get_by_label("Search", exact=True).fill("^alloc")
    assert page.locator("output").inner_text() == (
        "Matched: 150 → 1,000 (+850, 6.67x); 15.00% → 50.00% of all, and 85.00% of the change"
    )
    page.get_by_label("Search", exact=True).fill("(alloc")
    assert "not a regular expression" in page.locator("output").inner_text()


def test_the_view_is_saved_as_svg_and_png(page):
    frame(page, "new").click()
    svg = saved(page, page.get_by_role("button", name="SVG", exact=True)).read_text()
    assert set(by_path(drawn_boxes(svg))) == paths(page)
    assert "host model" in svg
    assert "<script" not in svg
    png = Image.open(saved(page, page.get_by_role("button", name="PNG", exact=True)))
    assert png.width == 2400
    assert any(red > 200 > blue for _, (red, _, blue) in png.convert("RGB").getcolors(1 << 24))


def test_tables_sort_and_are_saved_unrounded_with_text_as_text(page):
    functions = page.locator(".functions")
    functions.get_by_role("button", name="hybrid").click()
    assert [row[0] for row in rows(functions)[:2]] == ["add", "alloc"]
    with saved(page, functions.locator("button.csv")).open() as file:
        table = {row["function"]: row for row in csv.DictReader(file)}
    assert float(table["add"]["ratio"]) == 850 / 700
    assert table["'=print<b>"]["label"] == "host model"
    page.get_by_role("link", name="Costs").click()
    text = saved(page, page.locator("#costs button.csv")).read_text()
    assert text.splitlines()[2].startswith("0.125,1.125,")


def test_a_caveat_is_said_once_and_a_term_links_to_its_meaning(page):
    assert page.content().count("This caveat is long enough") == 1
    page.locator(".verdict").get_by_role("link", name="purecap").click()
    page.locator("#term-purecap").wait_for()
    assert "16" in page.locator("#term-purecap + dd").inner_text()


def brightness(page, selector, style):
    colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 765


@pytest.mark.parametrize(("scheme", "is_light"), [("light", True), ("dark", False)])
def test_the_page_and_its_charts_follow_the_theme(open_page, report_page, scheme, is_light):
    page = open_page(report_page, color_scheme=scheme, **DESK)
    assert (brightness(page, "body", "backgroundColor") > 0.5) == is_light
    assert (brightness(page, ".chart path", "fill") > 0.5) == is_light
    assert (brightness(page, ".chart :is(use, text)", "fill") < 0.5) == is_light


def test_paper_gets_the_whole_graph_and_every_number(open_page, report_page, tmp_path):
    page = open_page(report_page, color_scheme="dark", viewport={"width": 1900, "height": 900})
    page.pdf(path=tmp_path / "page.pdf", prefer_css_page_size=True)
    on_paper = []

    for sheet in PdfReader(tmp_path / "page.pdf").pages:

        def keep(text, outer, inner, _font, _size, edge=sheet.mediabox.width):
            if inner[4] * outer[0] + outer[4] < edge:
                on_paper.append(text)

        sheet.extract_text(visitor_text=keep)
    text = "".join("".join(on_paper).split())
    assert "1,000,000,015" in text
    assert "the_last_resort();" in text
    assert text.count("=pr") == 2  # The graph's last frame, and its row in the table.
