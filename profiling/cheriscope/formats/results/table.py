"""Reads two plain tables, working out together which columns name, number and measure the runs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cheriscope.errors import InputError, unknown_name
from cheriscope.formats.results import quantities
from cheriscope.formats.results.observations import VALUE_RANGE, Results, metric_key, metric_of
from cheriscope.formats.results.quantities import Unit, parse_quantity, unit_of
from cheriscope.formats.results.sheet import Document, find_sheet

_VALUE, _GROUP, _PROCESS, _METRIC, _UNIT = "measured", "benchmark", "process", "metric", "unit"
_COUNTER, _CLOCK, _SPREAD, _OTHER = (
    f"left out: {what}" for what in ("counter", "clock", "spread", "no measurement")
)
_RATE_WORDS = "throughput bandwidth speed [fqrt]ps iops [kmgt]?flops"


def _any_word_of(text: str) -> re.Pattern[str]:
    return re.compile(f"(?:^|_)(?:{text.replace(' ', '|')})(?:_|$)")


_RATE = _any_word_of(_RATE_WORDS)
# The first that matches a heading gives its role.
_ROLES_BY_NAME = {
    _CLOCK: _any_word_of("date datetime timestamp epoch (start|end|finish)(ed)?(_?time|_at)?$"),
    _SPREAD: _any_word_of("std stde?dev stdev stderr sd variance deviation ci cv error$"),
    _UNIT: _any_word_of("units?$"),
    _METRIC: re.compile("^(metric|criterion|event|counter|measure|measurement)(_name)?$"),
    _VALUE: _any_word_of(
        r"\w*time duration elapsed latency wall real user sys cycles instructions rss memory"
        f" misses refills? retired cache score value per {_RATE_WORDS}"
    ),
    _OTHER: _any_word_of("notes? comments? remarks? unnamed"),
    _COUNTER: _any_word_of("iterations? iters? loops runs rounds samples repetitions index seed"),
    _PROCESS: _any_word_of("process pid invocation run trial fork launch rep repeat repetition"),
    _GROUP: _any_word_of(
        "size param parameter threads input benchmark bench name workload version"
    ),
}
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b.*|\d\d?:\d\d.*")
_TIME_OF_DAY = re.compile(r"\d\d:\d\d(:\d\d([.,]\d+)?)?")
_SINCE_1970 = re.compile(r"(1[5-9]|2[01])\d{8}(\d{3}){0,3}([.,]\d+)?")


@dataclass(frozen=True)
class Choices:
    """The user's choices of columns, by heading, and of decimal mark."""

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
    def __init__(self, document: Document) -> None:
        self.sheet, self.name, self.mark = find_sheet(document), document.name, "."
        self.columns: dict[str, _Column] = {}
        for index, written in enumerate(self.sheet.headings):
            heading, unit = quantities.split_unit(written)
            column = _Column(heading, written, unit, [cells[index] for _, cells in self.sheet.rows])
            key = metric_key(heading) or f"unnamed_{index}"
            if self.columns.setdefault(key, column) is not column:
                raise InputError(f"{self.name}: two columns are called {heading!r}")

    def names(self, key: str) -> dict[str, str]:
        """A column's cells as names: 100.0 is 100, unless the file has both, like 1.10 and 1.1."""
        numbers = {cell: parse_quantity(cell, self.mark) for cell in set(self.columns[key].cells)}
        spelt = {cell: f"{n[0]:.15g}" if n and not n[1] else cell for cell, n in numbers.items()}
        return spelt if len(set(spelt.values())) == len(spelt) else {cell: cell for cell in spelt}


def read_tables(documents: Sequence[Document], choices: Choices) -> list[Results]:
    files = list(map(_File, documents))
    roles = _roles(files, choices)
    if not (values := [key for key, role in roles.items() if role == _VALUE]):
        headings = " and ".join(f"{f.name} has {', '.join(f.sheet.headings)}" for f in files)
        raise InputError(f"no column of measurements is in both files: {headings}; give --values")
    _choose_marks(files, values, choices.decimal)
    return [_results(file, files, roles) for file in files]


def _roles(files: Sequence[_File], choices: Choices) -> dict[str, str]:
    """Every column of either file gets one."""
    keys = dict.fromkeys(key for file in files for key in file.columns)
    columns = {key: [file.columns[key] for file in files if key in file.columns] for key in keys}
    roles = {key: _named_role(key, each) for key, each in columns.items()}
    has_value = _VALUE in roles.values()
    shared = [key for key in keys if len(columns[key]) == len(files)]
    process = None if choices.process is None else [choices.process]
    told = {_GROUP: choices.by, _VALUE: choices.values, _PROCESS: process}
    chosen = {_find(h, shared, files): role for role, some in told.items() for h in some or ()}
    for key, role in roles.items():
        role = role or _role_by_cells(columns[key], has_value, told=choices != Choices())
        if told.get(role) is not None:
            role = "left out by the flags"
        if key not in shared and role in (_VALUE, _GROUP, _METRIC):
            if role != _VALUE and len(set(columns[key][0].cells)) > 1:
                owner = next(file.name for file in files if key in file.columns)
                raise InputError(
                    f"{owner}: {columns[key][0].written!r} seems to tell benchmarks apart, but the"
                    " other file has no such column; name the columns with --by"
                )
            role = "left out: in one file only"
        roles[key] = chosen.get(key, role)
    return roles


def _find(heading: str, shared: list[str], files: Sequence[_File]) -> str:
    if (key := metric_key(quantities.split_unit(heading)[0])) not in shared:
        known = (files[0].columns[each].written for each in shared)
        raise unknown_name("column of both files", heading, known)
    return key


def _named_role(key: str, columns: Sequence[_Column]) -> str:
    """The role that a heading and the look of its cells settle. Empty if they do not."""
    named = next((role for role, words in _ROLES_BY_NAME.items() if words.search(key)), "")
    cells = [cell for column in columns for cell in column.cells if cell]
    is_duration = named == _VALUE and not (
        key == "time" and all(map(_TIME_OF_DAY.fullmatch, cells))
    )
    if named == _CLOCK or (cells and _DATE.fullmatch(cells[0]) and not is_duration):
        return _CLOCK
    if not any(column.is_numeric for column in columns):
        if not cells or (named == _VALUE and _DATE.fullmatch(cells[0])):
            return _CLOCK if cells else _OTHER
        return _GROUP if named in ("", _VALUE, _COUNTER, _SPREAD) else named
    if any(column.unit for column in columns) and named not in (_GROUP, _SPREAD):
        return _VALUE
    rising = all(column.cells == sorted(column.cells) and column.cells[2:] for column in columns)
    if key == "time" and rising and all(map(_SINCE_1970.fullmatch, cells)):
        return _CLOCK
    return "" if named in (_UNIT, _METRIC) else named


def _role_by_cells(columns: Sequence[_Column], has_value: bool, *, told: bool) -> str:
    """Numbers that count the rows are a counter, and those that all repeat name benchmarks."""
    counts = [Counter(column.cells) for column in columns]
    whole = all(re.fullmatch(r"\d{1,15}(?:[.,]0+)?", cell) for each in counts for cell in each)
    if whole and all(map(_numbers_rows, counts)):
        return _COUNTER
    if not all(min(each.values()) > 1 for each in counts) or not (whole or has_value):
        return _VALUE
    if not whole:
        return _GROUP if counts[0].keys() == counts[-1].keys() and len(counts[0]) > 1 else _VALUE
    if counts[0].keys().isdisjoint(counts[-1]) and len(counts[0]) > 1 and not told:
        raise InputError(
            f"{columns[0].written!r} may name the benchmarks, or be measured; say --by or --values"
        )
    return _GROUP


def _numbers_rows(cells: Counter[str]) -> bool:
    numbers = sorted(int(re.split("[.,]", cell)[0]) for cell in cells)
    in_sequence = numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    return in_sequence and max(cells.values()) == 1


def _choose_marks(files: Sequence[_File], values: Sequence[str], given: str | None) -> None:
    """1.814 is a fraction, unless a decimal comma or a whole number beside it raises doubt."""
    numeric = [
        [c for each in f.columns.values() if each.is_numeric for c in each.cells] for f in files
    ]
    shown = [given or quantities.decimal_mark(cells) for cells in numeric]
    for file, mark in zip(files, shown, strict=True):
        file.mark = mark or "."
        for key in values if mark is None else ():
            both = (cell for each in files for cell in each.columns[key].cells)
            is_mixed = "," in shown or any(re.fullmatch(r"[1-9]\d*( ?[^\W\d]+)?", c) for c in both)
            pattern = r"^[1-9]\d{0,2}[.,]\d{3}\b" if is_mixed else r"^[1-9]\d{0,2},\d{3}\b"
            if cell := next((c for c in file.columns[key].cells if re.match(pattern, c)), None):
                raise InputError(
                    f"{file.name}: {cell} may have a decimal {'comma' if ',' in cell else 'point'}"
                    " or a thousands separator; say --decimal , or --decimal ."
                )


def _results(file: _File, files: Sequence[_File], roles: dict[str, str]) -> Results:
    def having(role: str) -> list[str]:
        return [key for key in file.columns if roles[key] == role]

    results = Results(file.name, "", _reading(files, roles), warnings=list(file.sheet.warnings))
    if file.sheet.titles:
        results.left_out["lines above the figures"] = file.sheet.titles
    names = {key: file.names(key) for key in (*having(_GROUP), *having(_PROCESS), *having(_METRIC))}
    for key in having(_GROUP):
        if not any(names[key]) and any(len(set(each.columns[key].cells)) > 1 for each in files):
            raise InputError(f"{file.name}: the column {file.columns[key].written!r} is empty")
    # A number names a benchmark only with its heading, which the two files may spell differently.
    firsts = {key: files[0].columns[key] for key in having(_GROUP)}
    units = {key: _units(file, key, roles) for key in having(_VALUE)}
    scaled = {key: all(any(_units(each, key, roles)) for each in files) for key in units}
    processes, metrics = having(_PROCESS), having(_METRIC)
    for row in range(len(file.sheet.rows)):
        named = {key: spelt[file.columns[key].cells[row]] for key, spelt in names.items()}
        labels = {c.written: f"{c.written} " * c.is_numeric + named[k] for k, c in firsts.items()}
        process = tuple(named[key] for key in processes)
        for key, own in units.items():
            if (number := _number(file, key, row)) is None:
                continue
            kinds, heading = [named[each] for each in metrics], files[0].columns[key].heading
            heading = " ".join(kinds if kinds and len(units) == 1 else [*kinds, heading])
            unit = own[row] if scaled[key] else None
            metric = metric_of(heading, unit, rate=bool(_RATE.search(metric_key(heading))))
            value = number * (unit[1] if unit else 1)
            results.add(labels, metric, value, process if process and all(process) else None)
    for key, own in units.items():
        column = file.columns[key]
        if any(own) and not scaled[key]:
            if len(set(own) - {None}) > 1:
                raise InputError(f"only {file.name} gives units for {column.heading}, and several")
            results.warnings.append(
                f"only one file gives a unit for {column.heading}; taking both to use the same"
            )
        if gaps := [row for row, cell in enumerate(column.cells) if quantities.is_missing(cell)]:
            results.warnings.append(
                f"{file.name}:{file.sheet.rows[gaps[0]][0]}: {column.heading} has no value (rows"
                f" without one: {len(gaps)})"
            )
    return results


def _units(file: _File, key: str, roles: dict[str, str]) -> list[Unit | None]:
    """Each row's: in its cell, else in the heading, else in a column such as `time_unit`."""
    column = file.columns[key]
    subjects = {k: k.rpartition("unit")[0].strip("_") for k in file.columns if roles[k] == _UNIT}
    beside = [file.columns[k].cells for k, subject in subjects.items() if subject in key]
    parsed = (parse_quantity(cell, file.mark) for cell in column.cells)
    return [
        (number and number[1]) or column.unit or (unit_of(beside[0][row]) if beside else None)
        for row, number in enumerate(parsed)
    ]


def _number(file: _File, key: str, row: int) -> float | None:
    column = file.columns[key]
    if quantities.is_missing(cell := column.cells[row]):
        return None
    quantity = parse_quantity(cell, file.mark)
    if quantity and (quantity[0] == 0 or VALUE_RANGE[0] <= quantity[0] <= VALUE_RANGE[1]):
        return quantity[0]
    fault = (
        "negative or out of range" if quantity else f"not a number with {file.mark!r} for decimals"
    )
    raise InputError(
        f"{file.name}:{file.sheet.rows[row][0]}: {column.written} is {cell[:40]!r}, which is"
        f" {fault}"
    )


def _reading(files: Sequence[_File], roles: dict[str, str]) -> str:
    written = {
        key: column.written or "an unnamed one"
        for f in files[::-1]
        for key, column in f.columns.items()
    }
    parts = (
        f"{', '.join(written[key] for key in roles if roles[key] == role)} ({role})"
        for role in dict.fromkeys(roles.values())
    )
    each_row = "; each row is taken for a process" * (_PROCESS not in roles.values())
    return f"columns: {'; '.join(parts)}{each_row}"
