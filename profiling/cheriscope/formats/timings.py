"""Reads two CSV files of timings, working out which columns name, number and measure the runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

from cheriscope.errors import InputError, unknown_name
from cheriscope.formats import quantities
from cheriscope.formats.quantities import Unit
from cheriscope.formats.sheet import Sheet, read_sheet
from cheriscope.model.metrics import SECONDS, Metric
from cheriscope.model.samples import Samples, Series

LABEL = "measured elsewhere"
MOST_SERIES = 2000

_GROUP, _VALUE, _PROCESS, _IGNORED = "group", "value", "process", "ignored"
_VALUE_RANGE = (1e-30, 1e30)
_EVERYTHING = "all rows"


def _any_word_of(text: str) -> re.Pattern[str]:
    return re.compile(f"(?:^|_)(?:{text.replace(' ', '|')})(?:_|$)")


_ROLES_BY_NAME = {
    _IGNORED: _any_word_of("date timestamp notes? comments? remarks? iteration iter unnamed"),
    _VALUE: _any_word_of(
        r"\w*time duration elapsed latency wall real user sys cycles instructions rss memory"
        " misses refills? retired cache throughput score value"
    ),
    _PROCESS: _any_word_of("process pid invocation run trial fork launch rep repeat repetition"),
    _GROUP: _any_word_of("size param parameter threads input benchmark bench name workload"),
}
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b.*|\d\d?:\d\d.*")


@dataclass(frozen=True)
class Choices:
    """The user's choices of columns, by heading, and of decimal mark. The rest is guessed."""

    by: Sequence[str] | None = None
    values: Sequence[str] | None = None
    process: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class _Column:
    heading: str
    """The heading without its unit; `written` has it as in the file."""
    written: str
    unit: Unit | None
    cells: list[str]

    @cached_property
    def is_numeric(self) -> bool:
        present = [cell for cell in self.cells if not quantities.is_missing(cell)]
        return 2 * sum(map(quantities.looks_numeric, present)) > len(present)


class _File:
    def __init__(self, sheet: Sheet, decimal: str | None) -> None:
        self.sheet, self.name = sheet, sheet.name
        self.columns: dict[str, _Column] = {}
        for index, written in enumerate(sheet.headings):
            heading, unit = quantities.split_unit(written)
            if key := _column_key(heading):
                column = _Column(heading, written, unit, [cells[index] for _, cells in sheet.rows])
                if self.columns.setdefault(key, column) is not column:
                    raise InputError(f"{self.name}: two columns are called {heading!r}")
        numeric = [cell for each in self.columns.values() if each.is_numeric for cell in each.cells]
        mark = decimal or quantities.decimal_mark(numeric)
        if mark is None:
            example = next(cell for cell in numeric if "," in cell)
            raise InputError(
                f"{self.name}: {example} may have a decimal comma or a thousands separator;"
                " say --decimal , or --decimal ."
            )
        self.mark = mark

    def cell_unit(self, key: str) -> Unit | None:
        parsed = (quantities.parse_quantity(cell, self.mark) for cell in self.columns[key].cells)
        return next((each[1] for each in parsed if each and each[1]), None)

    def names(self, key: str) -> list[str]:
        """A column's cells as names, with 100.0 and 100 alike."""
        column = self.columns[key]
        known = {cell: quantities.parse_quantity(cell, self.mark) for cell in set(column.cells)}
        spelt = {
            cell: f"{number[0]:.15g}" if column.is_numeric and number and not number[1] else cell
            for cell, number in known.items()
        }
        return [spelt[cell] for cell in column.cells]

    def numbers(self, key: str, *, scaled: bool) -> list[float | None]:
        column = self.columns[key]
        lines = (line for line, _ in self.sheet.rows)
        unit = column.unit or self.cell_unit(key)
        numbers: list[float | None] = []
        for line, cell in zip(lines, column.cells, strict=True):
            if quantities.is_missing(cell):
                numbers.append(None)
                continue
            place = f"{self.name}:{line}: {column.written} is {cell[:40]!r}"
            quantity = quantities.parse_quantity(cell, self.mark)
            if quantity is None:
                raise InputError(f"{place}, which is not a number with {self.mark!r} for decimals")
            number, own = quantity[0], quantity[1] or column.unit
            if number != 0 and not _VALUE_RANGE[0] <= number <= _VALUE_RANGE[1]:
                raise InputError(f"{place}, which is negative or out of range")
            if unit and (own is None or own[0] != unit[0]):
                raise InputError(f"{place}, which lacks the kind of unit that other rows have")
            numbers.append(number * own[1] if own and scaled else number)
        return numbers


def read_timings(paths: Sequence[Path | str], choices: Choices) -> list[Samples]:
    """Read both files together, since a column's role can be told only from the two."""
    files = [_File(read_sheet(path), choices.decimal) for path in paths]
    roles = _roles(files, choices)
    values = [key for key, role in roles.items() if role == _VALUE]
    if not values:
        headings = " and ".join(f"{f.name} has {', '.join(f.sheet.headings)}" for f in files)
        raise InputError(f"no column of measurements is in both files: {headings}")
    groups, warnings = _groups(files, [key for key, role in roles.items() if role == _GROUP])
    metrics = [_metric(files, key, warnings) for key in values]
    processes = [key for key, role in roles.items() if role == _PROCESS]
    # A number names a benchmark only with its heading, which the two files may spell differently.
    prefixes = {
        key: f"{files[0].columns[key].written} " if files[0].columns[key].is_numeric else ""
        for key in groups
    }
    sides = [_samples(file, prefixes, processes, metrics) for file in files]
    if not set(sides[0].benchmarks) & set(sides[1].benchmarks):
        raise InputError(
            f"no benchmark is in both files: {files[0].name} has {sides[0].benchmarks[0]!r} and"
            f" {files[1].name} has {sides[1].benchmarks[0]!r}; name the columns with --by"
        )
    lone = [
        f"{file.name}: left out the column {column.written!r}, which the other file lacks"
        for file in files
        for key, column in file.columns.items()
        if key not in roles and column.is_numeric and not choices.values
    ]
    sides[0].warnings += [*warnings, *lone]
    return sides


def _column_key(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def _roles(files: Sequence[_File], choices: Choices) -> dict[str, str]:
    """Give a role to each column that both files have, and to any that numbers processes."""
    shared = [key for key in files[0].columns if key in files[1].columns]
    roles = {key: _guess_role(key, [file.columns[key] for file in files]) for key in shared}
    for file in files:
        for key, column in file.columns.items():
            role = _IGNORED if key in shared else _guess_role(key, [column])
            if role == _PROCESS:
                roles[key] = role
            elif role == _GROUP and len(set(column.cells)) > 1 and choices.by is None:
                raise InputError(
                    f"{file.name}: {column.written!r} seems to tell benchmarks apart, but the"
                    " other file has no such column; name the columns with --by"
                )
    process = None if choices.process is None else [choices.process]
    for role, headings in ((_GROUP, choices.by), (_VALUE, choices.values), (_PROCESS, process)):
        if headings is not None:
            chosen = [_find_column(files, shared, heading) for heading in headings]
            roles = {key: _IGNORED if old == role else old for key, old in roles.items()}
            roles |= dict.fromkeys(chosen, role)
    return roles


def _find_column(files: Sequence[_File], shared: list[str], heading: str) -> str:
    key = _column_key(quantities.split_unit(heading)[0])
    if key not in shared:
        known = (files[0].columns[each].written for each in shared)
        raise unknown_name("column of both files", heading, known)
    return key


def _guess_role(key: str, columns: Sequence[_Column]) -> str:
    named = next((role for role, words in _ROLES_BY_NAME.items() if words.search(key)), None)
    if not any(column.is_numeric for column in columns):
        is_date = any(_DATE.fullmatch(column.cells[0]) for column in columns)
        if is_date or not any(any(column.cells) for column in columns):
            return _IGNORED
        return named if named in (_IGNORED, _PROCESS) else _GROUP
    if any(column.unit and column.unit[0] == SECONDS for column in columns):
        return _VALUE
    if named:
        return named
    counts = [Counter(column.cells) for column in columns]
    if not all(re.fullmatch(r"\d{1,15}(?:[.,]0+)?", cell) for each in counts for cell in each):
        return _VALUE
    if all(_numbers_rows(each) for each in counts):
        return _IGNORED
    return _GROUP if all(min(each.values()) > 1 for each in counts) else _VALUE


def _numbers_rows(cells: Counter[str]) -> bool:
    numbers = sorted(int(re.split("[.,]", cell)[0]) for cell in cells)
    in_sequence = numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    return in_sequence and max(cells.values()) == 1


def _groups(files: Sequence[_File], keys: list[str]) -> tuple[list[str], list[str]]:
    """Return the grouping columns, less any that only tell the files apart, and warnings."""
    kept, warnings = [], []
    for key in keys:
        first, second = (set(file.names(key)) for file in files)
        for file, names, others in ((files[0], first, second), (files[1], second, first)):
            if names == {""} and len(others) > 1:
                raise InputError(f"{file.name}: the column {file.columns[key].written!r} is empty")
        if len(first) == len(second) == 1 and first != second:
            written = files[0].columns[key].written
            warnings.append(f"{written} is {min(first)} in one file and {min(second)} in the other")
        else:
            kept.append(key)
    return kept, warnings


def _metric(files: Sequence[_File], key: str, warnings: list[str]) -> Metric:
    heading = files[0].columns[key].heading
    units = [file.columns[key].unit or file.cell_unit(key) for file in files]
    bases = {unit[0] for unit in units if unit}
    if len(bases) > 1:
        raise InputError(f"{heading} is a time in one file and a size in the other")
    if bases and None in units:
        warnings.append(f"only one file gives a unit for {heading}; taking both to use the same")
    return Metric(key, heading, "" if None in units else bases.pop(), family="Ratios")


def _samples(
    file: _File, prefixes: dict[str, str], processes: list[str], metrics: list[Metric]
) -> Samples:
    count = len(file.sheet.rows)
    parts = [[prefix + name for name in file.names(key)] for key, prefix in prefixes.items()]
    names = [", ".join(row) for row in zip(*parts, strict=True)] or [_EVERYTHING] * count
    own = [key for key in processes if key in file.columns]
    identities = list(zip(*map(file.names, own), strict=True)) or [(str(n),) for n in range(count)]
    benchmarks = sorted(set(names), key=_natural_order)
    if len(benchmarks) * len(metrics) > MOST_SERIES:
        raise InputError(
            f"{file.name}: {len(benchmarks)} benchmarks with {len(metrics)} measurements each are"
            f" over the limit of {MOST_SERIES} in all; choose columns with --by and --values"
        )
    samples = Samples(file.name, LABEL, benchmarks, metrics, warnings=list(file.sheet.warnings))
    for metric in metrics:
        numbers = file.numbers(metric.name, scaled=bool(metric.unit))
        found: dict[str, dict[tuple[str, ...], list[float]]] = defaultdict(dict)
        for index, (name, identity, number) in enumerate(
            zip(names, identities, numbers, strict=True)
        ):
            if number is not None:
                process = identity if all(identity) else ("", str(index))
                found[name].setdefault(process, []).append(number)
        for name, by_process in found.items():
            samples.series[name, metric.name] = Series(tuple(map(fmean, by_process.values())))
        if missing := numbers.count(None):
            line = file.sheet.rows[numbers.index(None)][0]
            samples.warnings.append(
                f"{file.name}:{line}: {metric.heading} has no value (rows without one: {missing})"
            )
    if own and len(set(zip(names, identities, strict=True))) < count:
        headings = " and ".join(file.columns[key].written for key in own)
        samples.notes.append(f"Rows with the same {headings} are averaged, as one process.")
    else:
        samples.notes.append("Each row is taken to be an independent process.")
    return samples


def _natural_order(name: str) -> list[tuple[int, str]]:
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]
