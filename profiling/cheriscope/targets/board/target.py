"""A board that can be reached: each process is a script of its own, fetched as soon as it ends."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cheriscope.building import cheribsd
from cheriscope.building.cache import cache_key, cache_root, cached, log_path
from cheriscope.building.patched_code import patched_if_asked
from cheriscope.building.program import Build, Job, Program
from cheriscope.errors import InputError, RunError, known
from cheriscope.messages import note, step, warn
from cheriscope.model import revoker
from cheriscope.model.architectures import Architecture
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import COUNTS, Settings
from cheriscope.model.measurement import Sampling
from cheriscope.model.modes import BASELINE_MODE, Mode
from cheriscope.model.platform import Platform
from cheriscope.model.workload import Outcome
from cheriscope.runs import board_files, pmcstat
from cheriscope.runs.board_files import ROOT, SURVEY, read_settings, text_of
from cheriscope.runs.layout import STDERR, STDOUT, executable_in
from cheriscope.runs.printed import last_line
from cheriscope.targets.board import results
from cheriscope.targets.board.link import BoardLost, Link
from cheriscope.targets.board.script import Script, with_defaults
from cheriscope.targets.board.survey import Survey, require
from cheriscope.targets.interface import Check, Result, Target, checked_outcome

_OUT, _GROUPS = "job", "groups.txt"
_HYBRID_PANIC = (
    "sampling the call chains of a hybrid process can panic CheriBSD's kernel"
    " (CTSRD-CHERI/cheribsd, report 2653); `profile --depth 0` samples without them"
)


def built_on_board(
    planned: Build, architecture: Architecture, compiler: str, folder: Path
) -> Build:
    """The program that a recipe left in `folder`, once its ABI is confirmed."""
    if not executable_in(folder).is_file():
        log = folder / "build.log"
        errors = [line for line in text_of(log).splitlines() if "error:" in line]
        cause = f" ({errors[0].strip()})" if errors else ""
        raise RunError(f"building {planned.mode.name} on the board failed{cause}; its log is {log}")
    cheribsd.confirm_abi(executable_in(folder), planned.mode, architecture)
    return replace(planned, path=executable_in(folder), compiler=compiler)


class CheriBSD(Target):
    """What a board that can be reached and a bundle have in common."""

    samplers = (pmcstat.SAMPLER,)

    @cached_property
    def _survey(self) -> Survey:
        raise NotImplementedError

    def check_mode(self, mode: Mode) -> None:
        if mode.refused_on_board:
            raise InputError(f"a board has no mode {mode.name}: {mode.refused_on_board}")

    def check_settings(self, settings: Settings) -> None:
        revoker.check_settings(settings.environment)

    def prepare(self, sampling: Sampling | None = None, modes: Sequence[Mode] = ()) -> None:
        if sampling:
            known("sampler for a board:", with_defaults(sampling).sampler, self.samplers)
            if BASELINE_MODE in modes and sampling.depth != 0:
                warn(_HYBRID_PANIC)

    def checks(self) -> list[Check]:
        return self._survey.checks()

    def machine(self) -> dict[str, Any]:
        return self._survey.machine()

    def versions(self) -> dict[str, Any]:
        return {"cheribsd": self._survey.facts.get("release")}


class Board(CheriBSD):
    def __init__(self, name: str, guest: Architecture | None = None) -> None:
        """`name` is its address, unless it is the guest that cheribuild starts."""
        self.name, self._guest = name, guest
        self._link = Link(f"ssh://root@127.0.0.1:{guest.guest_port}" if guest else name)
        self._inspections: dict[str, Path] = {}
        self._recordings: dict[Path, Path] = {}
        """Finished recordings, by where in the cache each is saved if the board is lost."""

    def fetch(self, script: Script) -> Path:
        """Run the script on the board, and return a temporary folder with its results."""
        folder = Path(tempfile.mkdtemp(dir=self._link.scratch))
        try:
            self._link.execute(script, folder)
        except BoardLost:
            for kept, recording in self._recordings.items():
                results.link_tree(recording, kept.with_suffix(".draft"))
                kept.with_suffix(".draft").rename(kept)
            self._recordings.clear()
            raise
        results.link_tree(folder / ROOT, self._link.scratch / ROOT)
        return folder

    @cached_property
    def _survey_file(self) -> Path:
        try:
            return self.fetch(Script().call("survey")) / SURVEY
        except BoardLost as error:
            if self._guest is None:
                raise
            raise BoardLost(f"{error}; start a guest with: {self._guest.guest_command}") from error

    @cached_property
    def _survey(self) -> Survey:
        return Survey(read_settings(self._survey_file))

    @cached_property
    def _counting_steps(self) -> list[tuple[object, ...]]:
        """A call of board.sh for each set of events that the board can count at once."""
        if not self._survey.architecture.has_hwpmc:
            return [("count_with_library",)]
        groups = text_of(self.fetch(Script().plan_groups()) / _GROUPS).strip().splitlines()
        if not groups:
            raise RunError(f"{self.name} can count none of {', '.join(self.platform.events)}")
        return [("run_counted", number, group) for number, group in enumerate(groups, 1)]

    @property
    def platform(self) -> Platform:
        return self._survey.platform

    @property
    def architecture(self) -> str:
        return self._survey.architecture.name

    def check_mode(self, mode: Mode) -> None:
        super().check_mode(mode)
        self._survey.require_ready(self.name, counters=False)
        self._survey.require_mode(self.name, mode)

    def check_settings(self, settings: Settings) -> None:
        super().check_settings(settings)
        if self._survey.emulator and COUNTS in settings.kinds:
            self._survey.require_ready(self.name, counters=True)  # A guest gives nothing else.
        core, cores = settings.core, self._survey.cores
        if core is not None and cores is not None and core >= cores:
            raise InputError(f"cannot pin to core {core}; {self.name} has 0 to {cores - 1}")

    def prepare(self, sampling: Sampling | None = None, modes: Sequence[Mode] = ()) -> None:
        architecture = self._survey.architecture
        if sampling and not architecture.has_hwpmc:
            raise InputError(
                f"{architecture.title} has no hwpmc, so nothing can sample its stacks;"
                " `cheriscope bench` counts its instructions"
            )
        if (
            sampling
            and self._survey.emulator
            and sampling.event not in (None, *self.platform.events)
        ):
            raise InputError(f"{self.platform.label} has no {sampling.event}, only instructions")
        self._survey.require_ready(self.name, counters=sampling is not None)
        super().prepare(sampling, modes)
        require(self.name, self._compiler_check())
        for warning in self._survey.warnings():
            note(f"Note: {warning}")  # The report warns of it too, but only after a long wait.
        if sampling is None:
            return
        chosen = with_defaults(sampling)
        trial = self.fetch(Script().call("try_sampling", chosen.event, chosen.period))
        if results.status_in(trial / "trial-status") != 0:
            raise InputError(
                f"{self.name} cannot sample {chosen.event!r} every {chosen.period}"
                f"{last_line(trial / 'trial.log')} (`pmcstat -L` lists its events)"
            )

    def _compiler_check(self) -> Check:
        architecture = self._survey.architecture
        sdk, own = cheribsd.find_sdk(architecture), self._survey.facts.get("compiler")
        found = f"{sdk.version()}, in {sdk.tools}" if sdk else own and f"{own}, on the board"
        remedy = (
            "on the board, as root: pkg64 install llvm-base; or here: set CHERI_SDK to a"
            f" {architecture.title} SDK that has its sysroot"
        )
        return Check(f"a {architecture.title} compiler", found, remedy)

    def checks(self) -> list[Check]:
        try:
            checks = self._survey.checks()
        except BoardLost as error:
            hint = "" if self._guest else "; make plain `ssh` work first"
            return [Check("a connection", None, f"{error}{hint}")]
        if checks[0].found is None:
            return checks
        here = [
            Check(f"{tool} on this machine", shutil.which(tool) or shutil.which(other), remedy)
            for tool, other, remedy in (
                ("gmake", "make", "install GNU make"),
                ("cc", "clang-19", "install any C compiler, to generate the build's headers"),
            )
        ]
        return [*checks, self._compiler_check(), *here]

    def build(self, program: Program, configuration: Configuration) -> Build:
        if sdk := cheribsd.find_sdk(self._survey.architecture):
            return patched_if_asked(cheribsd.cross_build(sdk, program, configuration))
        return patched_if_asked(self._compiled_there(cheribsd.recipe(program, configuration)))

    def _compiled_there(self, planned: Build) -> Build:
        compiler, architecture = self._survey.facts["compiler"], self._survey.architecture
        flags = cheribsd.recipe_flags(planned, architecture)
        key = cache_key(planned.key, flags, compiler, self._survey.system)
        name = f"{planned.program.name}-{key}"

        def compile_there(folder: Path) -> None:
            with step(f"Compiling {planned.configuration.name} on the board"):
                made = self.fetch(Script().build(planned, architecture, key, _OUT)) / _OUT
            if not executable_in(made).is_file():
                made = shutil.copytree(
                    made, log_path(name).with_suffix(".failed"), dirs_exist_ok=True
                )
            built = built_on_board(planned, architecture, compiler, made)
            for file in (built.path, *built.libraries):
                shutil.move(file, folder)
            (folder / "src").symlink_to(Path("..", planned.path.parent.name, "src"))

        path = executable_in(cached(name, compile_there))
        return replace(planned, path=path, key=key, compiler=compiler, flags=flags)

    def confirm(self, job: Job) -> Path:
        """Check once that the job's mode takes effect. Gives the folder with the evidence."""
        key = cache_key(job.build.key, job.build.mode.name, sorted(job.environment.items()))
        if key not in self._inspections:
            seen = self.fetch(Script().select(job, _OUT).call("inspect")) / _OUT
            results.confirm_protections(job.build.mode, seen, self._survey)
            for doubt in board_files.unconfirmed(seen, self._survey.facts):
                warn(f"{job.build.mode.name}: {doubt}")
            self._inspections[key] = seen
        return self._inspections[key]

    def _take(self, script: Script, folder: Path) -> None:
        fetched = self.fetch(script)
        shutil.copytree(fetched / _OUT, folder, dirs_exist_ok=True)
        shutil.rmtree(fetched)

    def run(self, job: Job, folder: Path) -> Result:
        self.confirm(job)
        self._take(Script().select(job, _OUT).call("run_timed"), folder)
        return results.timed_result(job, folder)

    def count(self, job: Job, folder: Path) -> Result:
        self._survey.require_ready(self.name, counters=True)
        inspection = self.confirm(job)
        results.confirm_counter(inspection, self._survey)
        for number, step_words in enumerate(self._counting_steps, 1):
            self._take(Script().select(job, _OUT).call(*step_words), folder)
            outcome = results.counted_outcome(job, folder, folder / f"count-{number}")
        for name in (STDOUT, STDERR):
            shutil.copyfile(folder / f"count-{number}" / name, folder / name)
        if job.build.mode.c18n:
            self._take(Script().select(job, _OUT).call("count_crossings"), folder)
        measurement = results.counted_measurement(job, folder, inspection)
        counts = {e: n for e, n in measurement.counts.items() if e in self.platform.events}
        return Result(replace(measurement, counts=counts), outcome)

    def record(self, job: Job, folder: Path, sampling: Sampling) -> Outcome:
        chosen = with_defaults(sampling)
        subject = (
            job.build.key,
            str(job),
            job.workload.digest,
            list(job.arguments),
            job.environment,
        )
        key = cache_key(self.name, self.machine()["system"], subject, chosen)
        kept = cache_root() / "interrupted" / key
        if kept.is_dir():
            note(f"{job}: taking the recording that was made before the board was lost")
            results.link_tree(kept, folder)
            shutil.rmtree(kept)
        else:
            self.count(job, folder)
            script = Script().select(job, _OUT).call("inspect").call("keep_symbols")
            self._take(script.sample(chosen), folder)
            results.outcome_of(job, folder)
            shutil.copyfile(self._survey_file, folder / SURVEY)
            results.store_samples(job, folder, self._link.scratch / ROOT)
        self._recordings[kept] = folder
        return checked_outcome(job, folder)

    def close(self) -> None:
        self._link.close()
