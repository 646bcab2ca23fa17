"""A report's page, of stacks that are few enough to add up by hand."""

import pytest

from cheriscope.model.profile import Profile
from cheriscope.render.charts import Bars, Chart
from cheriscope.render.explorer import Subject, explorer_data
from cheriscope.render.opening import Finding, Opening
from cheriscope.render.report import Report
from cheriscope.render.sections import Explorer, Section, chart_picture
from cheriscope.render.tables import Column, Table
from support.browser import browser, open_page  # noqa: F401

START_UP = ";".join(f"start{n}" for n in range(8))
STACKS = ("run;call;alloc", "run;new;alloc", "run;new", "run;add", "run;=print<b>")
INSTRUCTIONS = {
    "hybrid": (100, 50, 50, 700, 100),
    "purecap": (900, 100, 50, 850, 100),
    "c18n": (900, 100, 50, 850, 600),
}
ACCESSES = {"hybrid": (10, 10, 10, 10, 10), "purecap": (70, 10, 10, 10, 10)}
LONG_LINE = "block = " + "find_free(table, index) || " * 12 + "the_last_resort();"
CODE = {
    mode: {
        "unit": "instructions",
        "functions": {
            "alloc": {
                "lines": [["gc.c:7", cost, 0, LONG_LINE]],
                "instructions": [["0x10", cost, f"test {mode}", "gc.c:7"]],
            }
        },
    }
    for mode, cost in (("hybrid", 150), ("purecap", 1000))
}


def subject(name, event, costs, code):
    paths = [f"{START_UP};{stack}" for stack in STACKS]
    sides = {
        mode: Profile(dict(zip(paths, each, strict=True)), event=event, exact=True)
        for mode, each in costs.items()
    }
    return Subject(name, sides, ("hybrid", "purecap"), code=code)


@pytest.fixture(scope="session")
def report_page(tmp_path_factory):
    subjects = [
        subject("instructions", "model.INST_RETIRED", INSTRUCTIONS, CODE),
        subject("accesses", "model.L1D_CACHE", ACCESSES, {}),
    ]
    caveat = "This caveat is long enough to be one that nobody wants to read a second time."
    wide = Table(
        [Column(f"Column{n}", "{:,}") for n in range(16)],
        [[10**9 + n for n in range(16)], [n + 0.125 for n in range(16)]],
        "A wide table",
        [caveat],
    )
    chart = Chart("Bars", "host model", "ratio", ["a"], [Bars("time", {"a": "not run"})])
    sections = [
        Section(
            "graph",
            "",
            [Explorer(lambda: explorer_data("toy", "host model", "Event", subjects))],
            topic="Explorer",
        ),
        Section("costs", "Costs", [wide, caveat, chart_picture("bars", chart)]),
    ]
    opening = Opening("purecap takes 2x the instructions", [], [Finding("Raise it.", "try -D A=1")])
    path = tmp_path_factory.mktemp("page") / "index.html"
    path.write_text(
        Report("toy", "host model", sections, {}, opening=opening).files()["index.html"]
    )
    return path
