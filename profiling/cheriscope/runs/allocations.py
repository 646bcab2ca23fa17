"""Reads the requests for memory that toolchain/runtime/malloc_sites.c counted."""

import gzip
import zlib
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.model.allocations import Allocations, Requests

ALLOCATIONS_FOLDER, ALLOCATIONS_FILE = "allocations", "allocations.txt.gz"


def read_allocations(folder: Path) -> Allocations:
    path = folder / ALLOCATIONS_FILE
    try:
        *lines, last = gzip.decompress(path.read_bytes()).splitlines()
        rows = ([*map(int, line.split())] for line in lines)
        requests = [Requests(count, size, tuple(stack)) for count, size, *stack in rows]
        return Allocations(requests, int(last.removeprefix(b"end ")))
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"{path}: is not whole; a program that calls _exit leaves none") from error
