"""Follows docs/tutorial.md: runs its `sh` blocks, and looks for its `text` blocks in their output.

In a `text` block, `...` stands for anything. Counts move a little with the processor and the C
library, so a figure with a comma or a point need only be close; a plain integer must be equal.
"""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass

import pytest

from support.commands import CHECKOUT, CHERISCOPE
from support.profiles import stacks

PAGE = CHECKOUT / "docs" / "tutorial.md"
# The one block that is not run, since it installs packages. tests/setup covers the Makefile.
SET_UP = "make setup\n. .venv/bin/activate\n"
FIGURE = r"\d+(?:[,.]\d+)+"
TOLERANCE = 0.05
SPILL = ("fun_bc_call", "m_malloc_maybe", "gc_alloc")


@dataclass
class Step:
    commands: str
    quoted: str = ""


def steps():
    found = []
    for language, body in re.findall(r"^```(\w*)\n(.*?)^```$", PAGE.read_text(), re.M | re.S):
        assert language in ("sh", "text"), f"nothing checks this block:\n{body}"
        if language == "sh":
            found.append(Step(body))
        else:
            found[-1].quoted += body
    return found


def words(text):
    """The text on one line, without the rules under a table's headings."""
    return " ".join(word for word in text.split() if word.strip("-"))


def assert_shows(output, quoted):
    pieces = re.split(r" ?\.\.\. ?", words(quoted))
    pattern = ".*?".join(
        f"({FIGURE})".join(map(re.escape, re.split(FIGURE, piece))) for piece in pieces
    )
    match = re.search(pattern, words(output))
    assert match, f"the page quotes\n{quoted}\nbut the command printed\n{output}"
    printed, promised = (
        [float(figure.replace(",", "")) for figure in figures]
        for figures in (match.groups(), re.findall(FIGURE, quoted))
    )
    assert printed == pytest.approx(promised, rel=TOLERANCE), output


def follow(folder):
    """Run every step in `folder`, check what it quotes, and return all that was printed."""
    program = folder / "bin" / "cheriscope"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(CHERISCOPE)} "$@"\n')
    program.chmod(0o755)
    set_up, *rest = steps()
    assert set_up.commands == SET_UP
    printed = ""
    for step in rest:
        result = subprocess.run(
            ["sh", "-ec", step.commands],
            cwd=folder,
            env={**os.environ, "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=1500,
            check=False,
        )
        assert result.returncode == 0, step.commands + result.stderr
        assert_shows(result.stdout, step.quoted)
        printed += result.stdout
    return printed


def purecap_ratio(run):
    _, purecap = json.loads((run / "summary.json").read_text())["modes"]
    return purecap["ratio"]


# One test, so that parallel workers do not each follow the whole page.
@pytest.mark.slow
def test_the_tutorial_shows_what_it_says(tmp_path):
    printed = follow(tmp_path)
    runs = tmp_path / "flamegraphs"

    for path in re.findall(r"`(flamegraphs/\S+)`", PAGE.read_text()):
        assert (tmp_path / path).is_file()

    growth = stacks(runs / "pystone", "purecap") - stacks(runs / "pystone", "hybrid")
    ((reddest, _),) = growth.most_common(1)
    assert reddest[-3:] == SPILL

    assert re.search(r" \* .*ATB_0_IS_FREE", printed)

    assert purecap_ratio(runs / "pystone-cured") < 1.05
    assert purecap_ratio(runs / "shades") < 1.05

    greys = [(n + 300) // 3 for n in range(5000)]
    total = sum(grey - grey // 2 for grey in greys)
    assert (runs / "shades" / "raw" / "purecap" / "stdout").read_text() == f"{total}\n"


@pytest.mark.parametrize(
    "output",
    ["cost 1,200 at 88, so raise it", "cost 1,000 at 89, so raise it", "cost 1,000 at 88, so stop"],
)
def test_a_quotation_that_is_out_of_date_is_noticed(output):
    quoted = "cost 1,000 at 88, ... raise it"
    assert_shows("cost\n----\n1,010 at 88, so raise it", quoted)
    with pytest.raises(AssertionError):
        assert_shows(output, quoted)
