"""The samplers whose raw files a run folder may hold. Any machine can read any of them."""

import gzip
import importlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from cheriscope.errors import known
from cheriscope.files import writing
from cheriscope.model.measurement import Recording


@dataclass(frozen=True)
class Sampler:
    module: str
    """Has `read(folder, addresses) -> Recording`."""
    caveat: str
    """What a reader of its figures must know."""
    exact: bool = False


SAMPLERS = {
    "callgrind": Sampler(
        "cheriscope.runs.callgrind",
        "Counts are exact, in x86-64 instructions, with caches of Morello's geometry simulated.",
        exact=True,
    ),
    "perf": Sampler(
        "cheriscope.runs.perf",
        "These are samples of one native run, so they vary; `cheriscope bench` gives intervals.",
    ),
    "pmcstat": Sampler(
        "cheriscope.runs.pmcstat",
        "These are samples and counts of single runs, in user and kernel mode together, so they"
        " vary; `cheriscope bench` gives intervals.",
    ),
}


def find_sampler(name: str) -> Sampler:
    return SAMPLERS[known("sampler", name, SAMPLERS)]


def read_recording(sampler: str, folder: Path, *, addresses: bool = False) -> Recording:
    """Read what `Target.record` left in `folder`. `addresses` fills Profile.addresses."""
    module = importlib.import_module(find_sampler(sampler).module)
    recording: Recording = module.read(folder, addresses)
    return recording


def compress(source: Path, destination: Path) -> None:
    with (
        source.open("rb") as plain,
        writing(destination),
        gzip.GzipFile(destination, "wb", 3, mtime=0) as packed,
    ):
        shutil.copyfileobj(plain, packed)
