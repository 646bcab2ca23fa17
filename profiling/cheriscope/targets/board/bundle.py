"""A board that cannot be reached: jobs go out in a folder, and their results come back in it."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from cheriscope.building import cheribsd
from cheriscope.building.cache import cache_key
from cheriscope.building.patched_code import patched_if_asked
from cheriscope.building.program import Build, Job, Program
from cheriscope.errors import InputError, RunError
from cheriscope.files import write_tree
from cheriscope.model.architectures import MORELLO
from cheriscope.model.bundle import BundledBuild
from cheriscope.model.configuration import Configuration
from cheriscope.model.measurement import Measurement, Sampling
from cheriscope.model.platform import Platform, board_platform
from cheriscope.model.workload import Outcome
from cheriscope.runs import board_files
from cheriscope.runs.board_files import ROOT, SURVEY, read_settings, text_of
from cheriscope.runs.layout import RAW
from cheriscope.targets import BUNDLE
from cheriscope.targets.board import results
from cheriscope.targets.board.script import RESULTS, RUN_SCRIPT, Script, content_of, with_defaults
from cheriscope.targets.board.survey import Survey
from cheriscope.targets.board.target import CheriBSD, built_on_board
from cheriscope.targets.interface import Result

_TIMED, _SAMPLED = "timed", "sampled"
_NOT_YET = Result(Measurement(), Outcome(answer=""))


def _build_name(configuration: Configuration) -> str:
    settings = (f"{name}={value}" for name, value in sorted(configuration.defines.items()))
    return " ".join((configuration.mode.name, configuration.stage.name, *settings))


def _step_name(kind: str, job: Job) -> str:
    # A released version's bundle finds its results by this hash, so it must not change.
    key = cache_key(job.build.key, job.workload.digest, [*job.arguments], dict(job.environment))
    return f"{job.build.mode.name}-{kind}-{key}"


class Bundle(CheriBSD):
    """A target that is carried by hand.

    Going out, `build`, `run` and `record` add steps to its script, and measure nothing.

    Coming back, they answer for those same jobs from its results.
    """

    name = BUNDLE
    architecture = MORELLO.name

    def __init__(
        self,
        returned: Path | None = None,
        identity: str | None = None,
        builds: Mapping[str, BundledBuild] | None = None,
    ) -> None:
        self._returned = returned
        self.identity = identity or os.urandom(8).hex()
        self.builds = dict(builds or {})
        """The manifest keeps the identity and the builds, for when the bundle comes back."""
        self._script = Script().call("begin_bundle", self.identity).plan_groups()
        self._steps: set[str] = set()

    def build(self, program: Program, configuration: Configuration) -> Build:
        if self._returned:
            return self._returned_build(self._returned, program, configuration)
        if sdk := cheribsd.find_sdk(MORELLO):
            build = patched_if_asked(cheribsd.cross_build(sdk, program, configuration))
        else:
            build = self._add_compilation(cheribsd.recipe(program, configuration))
        compiler = build.compiler if sdk else None
        self.builds[_build_name(configuration)] = BundledBuild(build.key, compiler, build.flags)
        return build

    def _add_compilation(self, planned: Build) -> Build:
        flags = cheribsd.recipe_flags(planned, MORELLO)
        key = cache_key(planned.key, flags)
        if self._begin(f"build-{key}", f"Compiling {planned.configuration.name}"):
            self._script.build(planned, MORELLO, key, f"build-{key}")
            self._end(planned.program.name)
        return replace(planned, key=key, flags=flags)

    def _begin(self, step: str, description: str) -> bool:
        if step in self._steps:
            return False
        self._steps.add(step)
        self._script.set(out=step).call("if", "pending", description).call("then")
        return True

    def _end(self, proof: str) -> None:
        self._script.call("finished", proof).call("fi")

    def _select(self, kind: str, job: Job, description: str) -> bool:
        step = _step_name(kind, job)
        if is_new := self._begin(step, f"{description} {job}"):
            built_there = f"build-{job.build.key}" in self._steps
            self._script.select(job, step, built_there=built_there).call("inspect")
        return is_new

    def _add_run(self, job: Job) -> None:
        if self._select(_TIMED, job, "Running"):
            self._script.call("run_timed")
            self._end("status")

    def _add_recording(self, job: Job, sampling: Sampling) -> None:
        chosen = with_defaults(sampling)
        if self._select(_SAMPLED, job, "Profiling"):
            self._script.call("keep_symbols").call("run_every_group")
            if job.build.mode.c18n:
                self._script.call("count_crossings")
            self._script.sample(chosen)
            self._end("status")

    def save(self, folder: Path) -> None:
        files = self._script.call("end_bundle").own_files()
        for part, contents in self._script.parts.items():
            files |= {f"{part}/{name}": file for name, file in contents.items()}
        write_tree(folder, {name: content_of(file) for name, file in files.items()})

    @property
    def _results(self) -> Path:
        origin = text_of(self._returned / RESULTS / "origin.txt") if self._returned else ""
        if self._returned is None or origin.partition(" ")[0] != self.identity:
            raise InputError(
                f"{self._returned or BUNDLE}: holds no results yet; copy it to the board, run"
                f" `sh {RUN_SCRIPT}` in it there, and copy it back"
            )
        return self._returned / RESULTS

    @cached_property
    def _survey(self) -> Survey:
        survey = Survey(read_settings(self._results / SURVEY))
        survey.require_ready("the board", counters=True)
        return survey

    def _step(self, name: str, what: object) -> Path:
        if not (self._results / name).is_dir():
            raise RunError(
                f"{self._results}: has no results of {what}; `sh {RUN_SCRIPT}` on the board goes on"
                " where it stopped"
            )
        return self._results / name

    def _returned_build(self, folder: Path, program: Program, wanted: Configuration) -> Build:
        name = _build_name(wanted)
        if name not in self.builds:
            raise InputError(f"{folder}: has no build for {name}; make the bundle again")
        known = self.builds[name]
        self._survey.require_mode("the board", wanted.mode)
        path = folder / "interpreters" / known.key / program.name
        build = Build(program, wanted, path, known.key, known.compiler or "", known.flags)
        if known.compiler:
            return build
        made = self._step(f"build-{build.key}", f"compiling {wanted.mode.name}")
        return built_on_board(build, MORELLO, self._survey.facts.get("compiler", "cc"), made)

    def _take(self, kind: str, job: Job, folder: Path) -> None:
        shutil.copytree(self._step(_step_name(kind, job), job), folder, dirs_exist_ok=True)
        results.confirm_protections(job.build.mode, folder, self._survey)

    @property
    def platform(self) -> Platform:
        return self._survey.platform if self._returned else board_platform("not yet run")

    def run(self, job: Job, folder: Path) -> Result:
        if self._returned is None:
            self._add_run(job)
            return _NOT_YET
        self._take(_TIMED, job, folder)
        return results.timed_result(job, folder)

    def count(self, job: Job, folder: Path) -> Result:
        self._take(_SAMPLED, job, folder)
        for run in board_files.counting_runs(folder):
            results.counted_outcome(job, folder, run)
        measurement = results.counted_measurement(job, folder, folder)
        return Result(measurement, results.outcome_of(job, folder))

    def record(self, job: Job, folder: Path, sampling: Sampling) -> Outcome:
        if self._returned is None:
            self._add_recording(job, sampling)
            return _NOT_YET.outcome
        outcome = self.count(job, folder).outcome
        results.link_tree(self._returned / RAW, folder.parent)  # What was kept before it left.
        shutil.copyfile(self._results / SURVEY, folder / SURVEY)
        results.store_samples(job, folder, self._results / ROOT)
        return outcome

    def close(self) -> None:
        """Nothing of a bundle's runs on this machine."""
