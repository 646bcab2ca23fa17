"""Reads the JSON of pyperf, pytest-benchmark, hyperfine, Google Benchmark and Criterion."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from cheriscope.errors import InputError
from cheriscope.formats.results.observations import Results, metric_of
from cheriscope.formats.results.quantities import SECOND, unit_of
from cheriscope.formats.results.sheet import Document
from cheriscope.model.metrics import BYTES

TIME = metric_of("time", SECOND)
ONE_PROCESS = "in one process, so intervals leave out what varies between processes"

_PYPERF_METRICS = {
    "second": TIME,
    "byte": metric_of("memory", (BYTES, 1)),
    "integer": metric_of("value"),
}
_GOOGLE_TIMES = ("real_time", "cpu_time")
_GOOGLE_BOOKKEEPING = re.compile(
    r"(run_)?name|run_type|\w+_index|repetitions|threads|iterations|time_unit|label|aggregate_\w+"
    r"|error_\w+|skip\w+"
)


def read(document: Document) -> Results | None:
    """None if the file is not JSON at all."""
    text, name = document.text.strip(), document.name
    if not re.match(r'\[?\s*\{\s*["}]', text):
        return None
    try:
        if re.match(r'\{.*"reason"\s*:.*\}\s*(\n|$)', text):
            return _cargo_criterion(name, map(json.loads, filter(str.strip, text.splitlines())))
        return _by_shape(name, json.loads(text))
    except json.JSONDecodeError as error:
        raise InputError(f"{name}:{error.lineno}: not valid JSON: {error.msg}") from error
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        detail = f"has no {error}" if isinstance(error, KeyError) else f"is damaged ({error})"
        raise InputError(f"{name}: looks like a benchmark tool's JSON, but {detail}") from error


def _by_shape(name: str, content: Any) -> Results:
    if "results" in content and all("command" in each for each in content["results"]):
        return _hyperfine(name, content["results"])
    if "context" in content:
        return google(name, content["benchmarks"])
    if "machine_info" in content:
        return _pytest(name, content["benchmarks"])
    if "benchmarks" in content and "version" in content:
        return _pyperf(name, content)
    if "iters" in content:
        results = criterion(name)
        for nanoseconds, iterations in zip(content["times"], content["iters"], strict=True):
            results.add({}, TIME, nanoseconds / iterations * 1e-9)
        return results
    raise InputError(
        f"{name}: is JSON, but not that of pyperf, pytest-benchmark, hyperfine, Google Benchmark or"
        " Criterion (for which, give sample.json)"
    )


def _pyperf(name: str, suite: Mapping[str, Any]) -> Results:
    reading = "read as pyperf's: each run is a process, whose values are averaged without warm-ups"
    results = Results(name, "pyperf", reading, arithmetic=True)
    for benchmark in suite["benchmarks"]:
        shared = suite.get("metadata", {}) | benchmark.get("metadata", {})
        for number, run in enumerate(benchmark["runs"]):
            metadata = shared | run.get("metadata", {})
            metric = _PYPERF_METRICS[metadata.get("unit", "second")]
            for value in run.get("values", ()):  # pyperf has divided these by its loops.
                results.add(str(metadata["name"]), metric, value, number)
            if not run.get("values"):
                results.left_out["calibration runs"] += 1
    return results


def _pytest(name: str, benchmarks: list[Any]) -> Results:
    summarised = not all(each["stats"].get("data") for each in benchmarks)
    reading = (
        "read as pytest-benchmark's means, with no intervals; --benchmark-save-data keeps rounds"
        if summarised
        else f"read as pytest-benchmark's: each round counts as a run, but all were {ONE_PROCESS}"
    )
    results = Results(name, "pytest-benchmark", reading, arithmetic=True, summarised=summarised)
    for each in benchmarks:
        for seconds in each["stats"].get("data") or [each["stats"]["mean"]]:
            place = str(each["fullname"]).removesuffix(each["name"]).rstrip(":")
            results.add({"test": str(each["name"]), "file": place}, TIME, seconds)
    return results


def _hyperfine(name: str, commands: list[Any]) -> Results:
    reading = "read as hyperfine's: each wall-clock time is a process"
    results = Results(name, "hyperfine", reading, arithmetic=True)
    if len({each["command"] for each in commands}) < len(commands):
        raise InputError(f"{name}: two commands have one name; give hyperfine --command-name")
    for each in commands:
        for seconds in each["times"]:
            results.add({"command": str(each["command"])}, TIME, seconds)
        for size in each.get("memory_usage_byte") or ():
            results.add({"command": str(each["command"])}, _PYPERF_METRICS["byte"], size)
        if failed := sum(code != 0 for code in each.get("exit_codes", ())):
            results.warnings.append(f"{name}: {failed} runs of {each['command']} ended in failure")
    return results


def google(name: str, rows: list[dict[str, Any]]) -> Results:
    """Google Benchmark's rows, as in its JSON."""
    reading = (
        "read as Google Benchmark's: times and counters are for one iteration, and each repetition"
        f" counts as a run, but all were {ONE_PROCESS}"
    )
    results = Results(name, "Google Benchmark", reading, arithmetic=True)
    repeated = {row.get("run_name", row["name"]) for row in rows if not row.get("aggregate_name")}
    for row in rows:
        benchmark, aggregate = str(row.get("run_name", row["name"])), row.get("aggregate_name")
        if row.get("error_occurred") or row.get("skipped"):
            cause = row.get("error_message") or row.get("skip_message")
            results.warnings.append(f"{name}: left out {benchmark}, which did not run: {cause}")
        elif aggregate and (aggregate != "mean" or benchmark in repeated):
            results.left_out["summary rows"] += 1
        else:
            if aggregate:
                results.summarised = True
                results.reading = "read as Google Benchmark's means, which have no intervals"
            for column, value in row.items():
                _add_google_figure(results, benchmark, column, value, row["time_unit"])
    return results


def _add_google_figure(
    results: Results, benchmark: str, column: str, value: Any, unit: str
) -> None:
    if column in _GOOGLE_TIMES:
        if (scale := unit_of(unit)) is None:
            raise InputError(f"{results.name}: {benchmark} has the unknown time unit {unit!r}")
        results.add(benchmark, metric_of(column, scale), value * scale[1])
    elif not _GOOGLE_BOOKKEEPING.fullmatch(column):
        if isinstance(value, int | float) and value >= 0:
            own = unit_of("B/s") if column == "bytes_per_second" else None
            results.add(benchmark, metric_of(column, own, rate=column.endswith("_second")), value)
        else:
            results.left_out[f"values of {column}"] += 1


def criterion(name: str) -> Results:
    reading = (
        "read as Criterion's: each sample is divided by its iterations and counts as a run, but all"
        f" were {ONE_PROCESS}"
    )
    return Results(name, "Criterion", reading, arithmetic=True)


def add_criterion_sample(results: Results, benchmark: str, value: float, unit: str) -> None:
    """Criterion can measure other things than time, such as cycles."""
    scale = unit_of(unit)
    metric = TIME if scale and scale[0] == TIME.unit else metric_of(unit, scale)
    results.add(benchmark, metric, value * (scale[1] if scale else 1))


def _cargo_criterion(name: str, messages: Iterable[Any]) -> Results:
    results = criterion(name)
    for each in (each for each in messages if each["reason"] == "benchmark-complete"):
        for value, count in zip(each["measured_values"], each["iteration_count"], strict=True):
            add_criterion_sample(results, str(each["id"]), value / count, each["unit"])
    return results
