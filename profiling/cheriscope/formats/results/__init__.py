"""Reads the results of other benchmark tools, and plain tables of measurements."""

from collections.abc import Sequence
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.results import json_tools, text_tools
from cheriscope.formats.results.observations import Results, as_samples
from cheriscope.formats.results.sheet import Document, read_document
from cheriscope.formats.results.table import Choices, read_tables
from cheriscope.model.samples import Samples

__all__ = ["Choices", "read_results"]


def read_results(paths: Sequence[Path | str], choices: Choices) -> list[Samples]:
    """Read two files. Naming any column makes a tool's CSV an ordinary table."""
    documents = [read_document(path) for path in paths]
    known = [_from_tool(each, choices) for each in documents]
    if all(known):
        sides = [each for each in known if each]
    elif (own := next(filter(None, known), None)) is not None:
        other = documents[known.index(None)]
        raise InputError(
            f"{own.name} is from {own.tool}, and {other.name} is not; --values reads two CSV files"
            " as plain tables"
        )
    else:
        sides = read_tables(documents, choices)
    for side, document in zip(sides, documents, strict=True):
        side.warnings[:0] = document.warnings
    return as_samples(sides)


def _from_tool(document: Document, choices: Choices) -> Results | None:
    is_told = choices != Choices()
    found = json_tools.read(document) or text_tools.read_go(document)
    if found and is_told:
        raise InputError(f"{document.name}: is from {found.tool}, and has no columns to choose")
    return found or (None if is_told else text_tools.read_csv(document))
