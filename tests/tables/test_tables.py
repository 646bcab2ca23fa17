import csv
import io
import json

from cheriscope.render import tables
from cheriscope.render.tables import Cell, Column, Table

COLUMNS = [Column("Name", key="name"), Column("Cost", "{:,}", "cost")]


def test_the_terminal_aligns_numbers_right_and_allows_for_wide_characters():
    table = Table(COLUMNS, [("gc_alloc", 1234567), ("\u6f22\u5b57", None)], "Costs", ["A note."])
    assert tables.to_terminal(table).splitlines() == [
        "Costs",
        "Name           Cost",
        "--------  ---------",
        "gc_alloc  1,234,567",
        "\u6f22\u5b57            n/a",
        "A note.",
    ]


def test_csv_defuses_formulas_but_keeps_negative_numbers():
    table = Table(COLUMNS, [("=1+1", -5), (" @x,y", Cell(1.25, "1.3x")), ("a", None)])
    assert list(csv.reader(io.StringIO(tables.to_csv(table)))) == [
        ["name", "cost"],
        ["'=1+1", "-5"],
        ["' @x,y", "1.25"],
        ["a", ""],
    ]


def test_markup_and_control_characters_stay_text():
    table = Table(COLUMNS, [("<b>|__x__ gc_alloc\x1b\n", 1)])
    assert r"| \<b\>\|\_\_x\_\_ gc_alloc\\x1b\\n | 1 |" in tables.to_markdown(table)
    assert r"<td>&lt;b&gt;|__x__ gc_alloc\x1b\n</td>" in tables.to_html(table)
    assert "\x1b" not in tables.to_terminal(table)


def test_records_are_valid_json():
    records = tables.to_records(Table(COLUMNS, [("new", float("inf"))]))
    assert json.dumps(records) == '[{"name": "new", "cost": null}]'
