"""Makes profiles through the command line, and reads their folders without the product's help."""

import gzip
import json
import re
import subprocess
from collections import Counter

import pytest

from support.commands import cheriscope


def profile(folder, *arguments, **options):
    """The JSON summary of a profile that is left in `folder`."""
    return json.loads(
        cheriscope("profile", "--json", "--out", folder, *arguments, **options).stdout
    )


def script(folder, source, name="script.py"):
    (folder / name).write_text(source)
    return folder / name


def stacks(folder, mode):
    """Costs by tuple of frames."""
    lines = (folder / f"{mode}.folded").read_text().splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return Counter({tuple(stack.split(";")): int(cost) for stack, cost in pairs})


def callgrind_totals(folder, mode):
    """callgrind's own `totals:` line for each dump, by column."""
    text = gzip.decompress((folder / "raw" / mode / "callgrind.out.gz").read_bytes()).decode()
    columns = re.search(r"^events: (.*)", text, re.MULTILINE)[1].split()
    lines = re.findall(r"^totals: (.*)", text, re.MULTILINE)
    return [Counter(dict(zip(columns, map(int, line.split()), strict=False))) for line in lines]


def snapshot(folder):
    """Every file's content and every folder's name."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def require_perf(folder):
    trial = ["perf", "record", "-N", "-e", "cpu-clock:u", "-o", folder / "trial", "true"]
    if subprocess.run(trial, capture_output=True, check=False).returncode != 0:
        pytest.skip("this kernel does not let perf sample")
    (folder / "trial").unlink()
