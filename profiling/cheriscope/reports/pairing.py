"""`compare`: pairs up the configurations of two run folders."""

from dataclasses import replace
from pathlib import Path

from cheriscope.analysis.bench_samples import samples_of
from cheriscope.analysis.comparison import listed
from cheriscope.errors import InputError, known
from cheriscope.model.experiment import BenchRun
from cheriscope.model.profile_run import ProfilePlan
from cheriscope.model.samples import Samples
from cheriscope.runs.folder import kind_of
from cheriscope.runs.records import read_bench


def paired_samples(
    folders: tuple[Path, Path], configurations: tuple[str, str] | None = None, *, gate: bool = False
) -> list[tuple[Samples, Samples]]:
    """Pair each configuration that is in both folders, or else the only one in each.

    For a `gate`, a benchmark must have the same size and arguments on both sides.
    """
    before, after = map(_read, folders)
    sides = [samples_of(run) for run in (before, after)]
    pairs = [configurations] if configurations else _matching(folders, before, after)
    for folder, side, name in zip(folders, sides, pairs[0], strict=True):
        known(f"configuration in {folder}:", name, side)
    shared = [name for name in before.plan.workloads if name in after.plan.workloads]
    if not shared:
        raise InputError(f"{folders[0]} and {folders[1]} have no benchmark in common")
    for name in shared if gate else ():
        old, new = before.plan.workloads[name], after.plan.workloads[name]
        if (old.size, old.arguments) != (new.size, new.arguments):
            raise InputError(
                f"different workloads: {name} has another size or other arguments in {folders[0]}"
                f" than in {folders[1]}, so a limit would mean nothing"
            )
    warnings = _differences(before, after, shared)
    return [
        (
            _named(sides[0][first], folders[0], before, warnings),
            _named(sides[1][second], folders[1], after, []),
        )
        for first, second in pairs
    ]


def _read(folder: Path) -> BenchRun:
    if kind_of(folder) == ProfilePlan.KIND:
        raise InputError(f"{folder}: holds a profile; compare it with `diff`")
    return read_bench(folder)


def _matching(
    folders: tuple[Path, Path], before: BenchRun, after: BenchRun
) -> list[tuple[str, str]]:
    first, second = list(before.plan.builds), list(after.plan.builds)
    if shared := [(name, name) for name in first if name in second]:
        return shared
    if len(first) == len(second) == 1:
        return [(first[0], second[0])]
    raise InputError(
        f"{folders[0]} has {', '.join(first)} and {folders[1]} has {', '.join(second)};"
        " name one of each with --configurations"
    )


def _differences(before: BenchRun, after: BenchRun, shared: list[str]) -> list[str]:
    """Warnings of what, besides the interpreter, may explain a ratio."""
    warnings = []
    old, new = before.plan.workloads, after.plan.workloads
    if changed := [name for name in shared if old[name].digest != new[name].digest]:
        warnings.append(f"the program, size or arguments of {listed(changed)} differ")
    processors = [run.manifest.machine.get("processor") for run in (before, after)]
    if processors[0] != processors[1]:
        warnings.append(f"the runs were made on {processors[0]} and on {processors[1]}")
    return warnings


def _named(side: Samples, folder: Path, run: BenchRun, warnings: list[str]) -> Samples:
    source = [f"Source of {folder}: {run.manifest.source}."] if run.manifest.source else []
    notes, warnings = [*source, *side.notes], [*side.warnings, *warnings]
    return replace(side, name=f"{side.name} in {folder}", notes=notes, warnings=warnings)
