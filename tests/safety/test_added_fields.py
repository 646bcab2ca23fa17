"""A later version may add fields to manifests and records. They are ignored, and kept."""

import json

import pytest

from support.bench_runs import TIMING_ONLY, bench, made_up_run
from support.commands import cheriscope
from support.profiles import script
from support.sweeps import made_up_sweep

ADDED = {"added_later": [1, {"a": None}]}
# The keys of these are names, not fields.
TABLES = {"workloads", "builds", "tunables", "values", "counts", "allocator", "series", "figures"}
TABLES |= {"capabilities", "defines", "environment", "machine", "versions"}


def with_added_fields(value, key=""):
    if isinstance(value, list):
        return [with_added_fields(item) for item in value]
    if not isinstance(value, dict):
        return value
    is_table = key in TABLES
    items = {k: with_added_fields(item, "" if is_table else k) for k, item in value.items()}
    return items if is_table else items | ADDED


def add_fields(folder):
    manifest, results = folder / "manifest.json", folder / "results.jsonl"
    manifest.write_text(json.dumps(with_added_fields(json.loads(manifest.read_text()))))
    records = (with_added_fields(json.loads(line)) for line in results.read_text().splitlines())
    results.write_text("".join(f"{json.dumps(record)}\n" for record in records))


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: made_up_run(folder, {("scan", "hybrid@tuned"): {"time": [1.0, 2.0]}}),
        lambda folder: made_up_sweep(folder, {"scan": [200, 100]}, {1: 4096, 2: 4096}),
    ],
)
def test_added_fields_change_no_figure_and_survive_a_report(tmp_path, make):
    plain, extended = make(tmp_path / "plain"), make(tmp_path / "extended")
    add_fields(extended)
    first, second = (cheriscope("report", "--json", each).stdout for each in (plain, extended))
    assert first == second
    assert json.loads((extended / "manifest.json").read_text())["details"].items() >= ADDED.items()


@pytest.mark.slow
def test_added_fields_of_records_survive_going_on(tmp_path):
    arguments = (tmp_path / "run", script(tmp_path, "pass"), "--modes=hybrid", *TIMING_ONLY)
    bench(*arguments, "--runs=1")
    add_fields(tmp_path / "run")
    before = (tmp_path / "run/results.jsonl").read_text()
    bench(*arguments, "--runs=2")
    assert (tmp_path / "run/results.jsonl").read_text().startswith(before + "{")
