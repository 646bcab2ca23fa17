"""The part of a profile's report that counts the calls between compartments, and prices them."""

from collections import Counter
from dataclasses import replace

from cheriscope.formats.names import C18N_TRAMPOLINE
from cheriscope.model.crossings import TRAMPOLINE_PREFIX, WRAPPED_COUNT, WRAPPED_POINTERS
from cheriscope.model.events import event_summary
from cheriscope.model.modes import MODES
from cheriscope.model.profile import SEPARATOR
from cheriscope.model.profile_run import ModeRun, ProfileRun
from cheriscope.render.sections import Section
from cheriscope.render.tables import Column, Table, Value, to_records
from cheriscope.reports.crossings import KEY, TITLE, exact_section, statistics_section
from cheriscope.runs.layout import executable_in

WITHOUT_CROSSINGS = "purecap"
PRICED_EVENTS = ("INST_RETIRED", "CPU_CYCLES")

_PAGE_ROWS = 20
_TRAMPOLINES = (TRAMPOLINE_PREFIX, C18N_TRAMPOLINE)


def crossings(run: ProfileRun) -> Section | None:
    mode = next((mode for mode in run.modes if MODES[mode.name].c18n), None)
    if mode is None:
        return None
    recording = mode.recording
    added = _added_by_each(run, mode)
    prices = " and ".join(f"{each:,.1f} {event_summary(event)}" for event, each in added.items())
    remarks = [f"Against {WITHOUT_CROSSINGS}, a crossing adds {prices}."] if added else []
    remarks += [WRAPPED_POINTERS] * recording.measurement.wrapped_pointers
    if recording.profile.exact:
        total, program = int(recording.profile.total), executable_in(mode.folder)
        section = exact_section(recording.sites, total, program, rows=_PAGE_ROWS, remarks=remarks)
    elif recording.linker and recording.measurement.crossings is not None:
        if added:
            remarks.append("That is from one run of each, and includes setting compartments up.")
        section = _with_samples(statistics_section(recording.linker, remarks), mode)
    else:
        cause = (
            WRAPPED_COUNT
            if recording.linker
            else "that takes callgrind on the host, and on a board a run-time linker that keeps"
            " statistics"
        )
        reason = " ".join([f"Crossings were not counted: {cause}.", *remarks])
        section = _with_samples(Section(KEY, TITLE, [reason], [reason], {"crossings": None}), mode)
    return replace(section, data={"mode": mode.name, **section.data, "added_by_each": added})


def _added_by_each(run: ProfileRun, mode: ModeRun) -> dict[str, float]:
    """By event: the difference from the same program without trampolines, for one crossing."""
    plain = next((each for each in run.modes if each.name == WITHOUT_CROSSINGS), None)
    measured = mode.recording.measurement
    if plain is None or measured.wrapped_pointers or not measured.crossings:
        return {}
    before = plain.recording.measurement.counts
    return {
        event: (count - before[event]) / measured.crossings
        for event, count in measured.counts.items()
        if event.endswith(PRICED_EVENTS) and event in before
    }


def _with_samples(section: Section, mode: ModeRun) -> Section:
    """Adds the samples that fell in a trampoline or beyond one, by the frames on either side."""
    profile = mode.recording.profile
    inside: Counter[tuple[str, str]] = Counter()
    beyond: Counter[tuple[str, str]] = Counter()
    for stack, samples in profile.stacks.items():
        frames = ["", *stack.split(SEPARATOR), ""]
        places = [n for n, f in enumerate(frames) if f.startswith(_TRAMPOLINES)]
        if places:
            caller, trampoline, callee = frames[places[-1] - 1 : places[-1] + 2]
            named = trampoline.partition(TRAMPOLINE_PREFIX)[2] or callee
            (beyond if callee else inside)[named, caller] += round(samples)
    own = inside.total()
    rows: list[list[Value]] = [
        [function or None, caller or None, inside[function, caller], beyond[function, caller]]
        for (function, caller), _ in (inside + beyond).most_common()
    ]
    columns = [Column("Function", key="function"), Column("Caller", key="caller")]
    columns += [Column("In the trampoline", "{:,}", "trampoline_samples")]
    columns += [Column("In the library", "{:,}", "library_samples")]
    text = f"{own:,} of {mode.name}'s {profile.total:,} samples fell in trampolines."
    table = Table(columns, rows[:_PAGE_ROWS], "Samples by library call")
    if mode.recording.measurement.wrapped_pointers:
        table = replace(table, title="Samples by call to a library or through a function pointer")
    data = {"trampoline_samples": own, "sampled_calls": to_records(Table(columns, rows))}
    return replace(
        section,
        blocks=[*section.blocks, text, *([table] if rows else [])],
        summary=[*section.summary, text],
        data=section.data | data,
    )
