"""Reads Go's benchmarks, and the CSV of hyperfine, Google Benchmark, Criterion and ReBench."""

import re
from collections.abc import Callable
from typing import Any

from cheriscope.errors import InputError
from cheriscope.formats.results import json_tools
from cheriscope.formats.results.json_tools import ONE_PROCESS, TIME
from cheriscope.formats.results.observations import Results, metric_of
from cheriscope.formats.results.quantities import SECOND, unit_of
from cheriscope.formats.results.sheet import Document, Sheet, sheet_at

# golang.org/design/14313-benchmark-format: a name, the iterations, and pairs of value and unit.
_GO_RESULT = re.compile(r"Benchmark((?![a-z])\S*)\s+\d+((?:\s+[-+.\de]+\s+[^\s\d]\S*)+)\s*")
_GO_NAMES = {"ns/op": "time", "sec/op": "time"}
_GOOGLE_SUMMARY = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_HYPERFINE_TIMES = ("mean", "median", "user", "system", "min", "max")
_REBENCH_LABELS = "benchmark executor suite extraArgs cores inputSize varValue tag machine"


def read_go(document: Document) -> Results | None:
    lines = document.text.splitlines()
    if not any(re.search(r"\s\S+/op\b", line) and _GO_RESULT.fullmatch(line) for line in lines):
        return None
    reading = f"read as Go's: each line counts as a run, though -count repeats them {ONE_PROCESS}"
    results, package = Results(document.name, "Go", reading), ""
    for number, line in enumerate(lines, 1):
        if found := _GO_RESULT.fullmatch(line):
            # The name ends in GOMAXPROCS, unless that is 1.
            name, *processors = re.split(r"(?=-\d+$)", found[1])
            labels = {"benchmark": name, "GOMAXPROCS": "".join(processors), "package": package}
            words = found[2].split()
            for value, word in zip(words[::2], words[1::2], strict=True):
                unit = (unit[0], 1e6) if (unit := unit_of(word)) and word == "MB/s" else unit
                metric = metric_of(_GO_NAMES.get(word, word), unit)
                place = f"{document.name}:{number}"
                results.add(labels, metric, _number(place, value) * (unit[1] if unit else 1))
        elif line.startswith("pkg:"):
            package = line.removeprefix("pkg:").strip()
        elif re.match(r"Benchmark\S*\s+\S|--- FAIL|FAIL", line):
            results.warnings.append(f"{document.name}:{number}: is no result: {line[:60]!r}")
    return results


def read_csv(document: Document) -> Results | None:
    for columns, reader in _READERS.items():
        # Google Benchmark's figures may follow a description of the machine.
        if found := re.search(rf'^"?{columns}\b', document.text, re.MULTILINE):
            sheet = sheet_at(document, found.start(), "\t" if "\t" in found[0] else ",")
            results = reader(sheet)
            results.warnings += sheet.warnings
            return results
    return None


def _number(place: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{place}: {text[:40]!r} is not a number") from None


def _records(sheet: Sheet) -> list[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells by heading."""
    return [
        (f"{sheet.name}:{line}", dict(zip(sheet.headings, cells, strict=True)))
        for line, cells in sheet.rows
    ]


def _hyperfine(sheet: Sheet) -> Results:
    reading = "read as hyperfine's summary, which has no intervals; --export-json keeps every run"
    results = Results(sheet.name, "hyperfine", reading, arithmetic=True, summarised=True)
    for place, row in _records(sheet):
        for column in _HYPERFINE_TIMES:
            seconds = _number(place, row[column])
            results.add({"command": row["command"]}, metric_of(column, SECOND), seconds)
        results.left_out["values of stddev"] += 1
    return results


def _google(sheet: Sheet) -> Results:
    records, rows = _records(sheet), []
    names = {row["name"] for _, row in records}
    for place, cells in records:
        texts = ("name", "time_unit", "label", "error_occurred", "error_message")
        row: dict[str, Any] = {"time_unit": ""} | {
            column: cell if column in texts else _number(place, cell)
            for column, cell in cells.items()
            if cell
        }
        # A benchmark of one's own may be called image_mean, but has no image_stddev beside it.
        summary = _GOOGLE_SUMMARY.fullmatch(cells["name"])
        if summary and {f"{summary[1]}_stddev", f"{summary[1]}_RMS"} & names:
            row |= {"run_name": summary[1], "aggregate_name": summary[2]}
        rows.append(row)
    return json_tools.google(sheet.name, rows)


def _criterion(sheet: Sheet) -> Results:
    results = json_tools.criterion(sheet.name)
    for place, row in _records(sheet):
        name = "/".join(filter(None, (row["group"], row["function"], row["value"])))
        total, count = (
            _number(place, row[c]) for c in ("sample_measured_value", "iteration_count")
        )
        if not count:
            raise InputError(f"{place}: a sample has no iterations")
        json_tools.add_criterion_sample(results, name, total / count, row["unit"])
    return results


def _rebench(sheet: Sheet) -> Results:
    reading = (
        "read as ReBench's: each criterion is a metric, and each invocation a process, whose"
        " iterations are averaged with any warm-ups, since the file does not mark those"
    )
    results = Results(sheet.name, "ReBench", reading)
    for place, row in _records(sheet):
        unit = unit_of(row["unit"])
        is_time = row["criterion"] == "total" and unit is not None and unit[0] == TIME.unit
        metric = TIME if is_time else metric_of(row["criterion"], unit)
        labels = {heading: row.get(heading, "") for heading in _REBENCH_LABELS.split()}
        value = _number(place, row["value"]) * (unit[1] if unit else 1)
        results.add(labels, metric, value, row["invocation"])
    return results


def _columns(names: str) -> str:
    return '"?[,\t]"?'.join(names.split())


_READERS: dict[str, Callable[[Sheet], Results]] = {
    _columns("command mean stddev median user system min max"): _hyperfine,
    _columns("name iterations real_time cpu_time time_unit"): _google,
    _columns(
        "group function value throughput_num throughput_type sample_measured_value unit"
        " iteration_count"
    ): _criterion,
    _columns("invocation iteration value unit criterion benchmark"): _rebench,
}
