"""Times a report's page in headless Chromium, on generated stacks.

usage: time_explorer.py [STACKS]

Each figure is the median of five loads, and runs until the browser has painted the result.
"""

import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import sync_playwright
from time_graphs import write_inputs

from cheriscope.model.profile import Profile
from cheriscope.render.explorer import Subject, explorer_data
from cheriscope.render.report import PAGE, Report
from cheriscope.render.sections import Explorer, Section

LOADS = 5
PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
CLICK = "{}.dispatchEvent(new MouseEvent('click', {{ bubbles: true }}))"
TYPE = """
    const box = document.querySelector("input");
    box.value = {!r};
    box.dispatchEvent(new Event("input"))
"""
FRAMES = "[...document.querySelectorAll('.frames g:not(.pool) text')]"
STEPS = {
    "zoom in": CLICK.format(f"{FRAMES}.at(8)"),
    "zoom out": CLICK.format(f"{FRAMES}.at(0)"),
    "search, many matches": TYPE.format("a"),
    "search, a pattern": TYPE.format("^heap_c.*t"),
}


def read_side(path: Path) -> Profile:
    rows = (line.rpartition(" ") for line in path.read_text().splitlines())
    return Profile({stack: int(cost) for stack, _, cost in rows}, exact=True)


def write_page(folder: Path, count: int) -> Path:
    write_inputs(folder, count)
    sides = {name: read_side(folder / name) for name in ("before", "after")}
    data = explorer_data("generated", "no run", "Event", [Subject("", sides, ("before", "after"))])
    report = Report(
        "generated", "no run", [Section("graph", "Graph", [Explorer(lambda: data)])], {}
    )
    (folder / PAGE).write_text(str(report.files()[PAGE]))
    return folder / PAGE


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 50_000
    times: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        path = write_page(Path(scratch), count)
        print(f"{count:,} stacks a side, {path.stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(LOADS):
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.goto(path.as_uri())
            end = f"{PAINTED}; return performance.now()"
            times["usable"].append(page.evaluate(f"async () => {{ {end} }}"))
            for name, action in STEPS.items():
                script = (
                    f"async () => {{ const start = performance.now(); {action}; {end} - start }}"
                )
                times[name].append(page.evaluate(script))
            page.close()
    for name, milliseconds in times.items():
        print(f"  {name:<22}{statistics.median(milliseconds):6.0f} ms")


if __name__ == "__main__":
    main()
