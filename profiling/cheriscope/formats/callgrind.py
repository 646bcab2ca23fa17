"""Reads callgrind's files: exact costs by stack, by address and by jump."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cheriscope.errors import InputError
from cheriscope.formats.call_graph import estimate_stacks
from cheriscope.formats.callgrind_crossings import sites_in
from cheriscope.formats.callgrind_syntax import Parser, RawPart, function_of, unpack
from cheriscope.formats.names import UNKNOWN, unresolved_name
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.source import InputFile, open_source
from cheriscope.model.crossings import Site
from cheriscope.model.profile import SEPARATOR, TRUNCATED_ROOT, Count, Profile, frame_name

_NAMELESS = re.compile(r"0x[0-9a-fA-F]+")
# Start-up code always has a few instructions without a symbol.
_NOTABLE_UNRESOLVED_SHARE = 0.01


@dataclass
class Part:
    """One dump of callgrind's counters."""

    trigger: str
    """Why it was written, such as "--dump-before=marker" or "Program termination"."""
    profiles: dict[str, Profile]
    """A profile for each event, by callgrind's name for it: Ir, Dr, D1mr and so on."""
    jumps: dict[str, dict[tuple[int, int], int]]
    """How often each jump was taken, by function and then (source, target) address."""
    call_sites: dict[str, dict[tuple[int, str], int]]
    """The first event's inclusive cost, by function and then by address and callee."""
    crossings: list[Site]

    @property
    def totals(self) -> dict[str, Count]:
        return {event: profile.total for event, profile in self.profiles.items()}


@dataclass
class FunctionCosts:
    """One dump of a recording that has no stacks."""

    costs: dict[str, dict[str, int]]
    """Each function's own cost, by event."""
    addresses: dict[str, dict[int, Count]]
    """The first event's cost, by function and address."""
    crossings: int
    """The calls to c18n trampolines."""


def read_parts(path: Path, *, addresses: bool = False) -> list[Part]:
    """Read each dump in the file. `addresses` fills Profile.addresses, jumps and call sites."""
    with open_source(path) as source:
        parser = Parser(source, by_address=addresses).parse()
    parts = [_build_part(source.name, raw, parser) for raw in parser.parts if raw.events]
    if not parts:
        raise InputError(f"{path}: not a callgrind file, as it has no `events:` line")
    for part in parts:
        for profile in part.profiles.values():
            profile.warnings[:0] = source.warnings
            _note_shortfalls(source.name, profile)
    return parts


def read_function_costs(path: Path) -> list[FunctionCosts]:
    """Read each dump without building its stacks, which would take a second for each run."""
    with open_source(path) as source:
        parser = Parser(source, by_address=True).parse()
    return [
        FunctionCosts(
            {
                context: {event: unpack(packed, n) for n, event in enumerate(raw.events)}
                for context, packed in raw.costs.items()
            },
            {
                function: {address: unpack(packed, 0) for address, packed in costs.items()}
                for function, costs in raw.addresses.items()
            },
            raw.crossings.total(),
        )
        for raw in parser.parts
        if raw.events
    ]


def read(source: InputFile, options: ReadOptions) -> list[Profile]:
    parser = Parser(source, by_address=options.addresses).parse()
    merged: dict[str, Profile] = {}
    for raw in parser.parts:
        for event, profile in _build_part(source.name, raw, parser).profiles.items():
            if merged.setdefault(event, profile) is not profile:
                merged[event].add(profile)
    for event in sorted({name for raw in parser.parts for name in _signed_events(raw)}):
        fault = f"{source.name}: {event} has negative costs, which a profile cannot hold"
        if len(merged) == 1 or (options.event or "").casefold() == event.casefold():
            raise InputError(fault)
        source.warnings += [f"{fault}, and is left out"] * (options.event is None)
        del merged[event]
    for profile in merged.values():
        _note_shortfalls(source.name, profile)
    return list(merged.values()) if any(p.stacks for p in merged.values()) else []


def _signed_events(raw: RawPart) -> list[str]:
    return [event for index, event in enumerate(raw.events) if index in raw.signed]


def _frames(context: str) -> list[str]:
    """Split a context into frames, leaf first, dropping callgrind's recursion level."""
    frames = frame_name(context).split("'")
    if len(frames) > 1 and frames[1].isdigit():
        del frames[1]
    return frames


def _has_callers(raw: RawPart) -> bool:
    """Whether contexts are stacks (--separate-callers), and not names with an apostrophe."""
    calls = [(caller, callee) for caller, callee in raw.calls if caller != callee][:1000]
    if calls:
        return 2 * sum(_frames(b)[1:2] == _frames(a)[:1] for a, b in calls) > len(calls)
    return any(len(_frames(context)) > 1 for context in raw.costs)


def _whole_stacks(raw: RawPart, labels: dict[str, str]) -> dict[str, str]:
    """Each context's stack. Those that hit callgrind's depth limit go under TRUNCATED_ROOT."""
    contexts = {*raw.costs, *(context for call in raw.calls for context in call)}
    stacks, depths = {}, {}
    for context in contexts:
        frames = _frames(context)
        depths[context] = len(frames)
        stacks[context] = SEPARATOR.join([labels.get(f, f) for f in reversed(frames)])
    limit = max(depths.values())
    roots = {stacks[context] for context in contexts if depths[context] == 1}
    # A call that makes a stack no deeper has pushed its root out.
    cut = {b for a, b in raw.calls if depths[a] == limit == depths[b] and stacks[a] != stacks[b]}
    for context in contexts:
        rootless = bool(roots) and stacks[context].partition(SEPARATOR)[0] not in roots
        if context in cut or (depths[context] == limit and rootless):
            stacks[context] = TRUNCATED_ROOT + SEPARATOR + stacks[context]
    return stacks


def _estimated_stacks(raw: RawPart, event_index: int, labels: dict[str, str]) -> Counter[str]:
    def label(context: str) -> str:
        function, _, level = context.rpartition("'")
        name = function if level.isdigit() and function else context
        return labels.get(name) or frame_name(name) or UNKNOWN

    costs = {context: unpack(packed, event_index) for context, packed in raw.costs.items()}
    calls = {call: unpack(packed, event_index) for call, packed in raw.calls.items()}
    names = {context: label(context) for context in {*costs, *(caller for caller, _ in calls)}}
    stacks: Counter[str] = Counter()
    for contexts, cost in estimate_stacks(costs, calls).items():
        stacks[SEPARATOR.join(map(names.__getitem__, contexts))] += cost
    return stacks


def _unnamed_labels(parser: Parser) -> dict[str, str]:
    """Frame names for the functions that callgrind knows only by address."""
    return {
        name: unresolved_name(min(files).strip("?") if len(files) == 1 else "", int(name, 16))
        for name, files in parser.objects.items()
        if _NAMELESS.fullmatch(name)
    }


def _check_totals(name: str, raw: RawPart, event_index: int, profile: Profile) -> None:
    total = profile.total
    if raw.totals is not None:
        announced = unpack(raw.totals, event_index)
        if announced != total:
            profile.accounting.cut_off = max(0, announced - total)
            profile.warnings.append(
                f"{name}: {profile.event} adds up to {total:,}, but `totals:` says {announced:,}"
            )
    elif raw.expects_totals:
        # `summary:` can be a little off after signals, so it is used only without `totals:`.
        missing = max(0, unpack(raw.summary or 0, event_index) - total)
        profile.accounting.cut_off = missing
        amount = f"; about {missing:,} {profile.event} are missing" if missing else ""
        profile.warnings.append(f"{name}: cut off before its `totals:` line{amount}")


def _note_shortfalls(name: str, profile: Profile) -> None:
    total = profile.total or 1
    truncated = sum(n for stack, n in profile.stacks.items() if stack.startswith(TRUNCATED_ROOT))
    if truncated:
        profile.warnings.append(
            f"{name}: {truncated / total:.1%} of {profile.event} is in stacks deeper than "
            f"--separate-callers allowed, shown under {TRUNCATED_ROOT}"
        )
    if (share := profile.accounting.unresolved / total) > _NOTABLE_UNRESOLVED_SHARE:
        profile.warnings.append(f"{name}: {share:.1%} of {profile.event} is in unnamed functions")


def _build_part(name: str, raw: RawPart, parser: Parser) -> Part:
    labels = _unnamed_labels(parser)

    def label(function: str) -> str:
        return labels.get(function) or frame_name(function)

    whole = _whole_stacks(raw, labels) if _has_callers(raw) else None
    guessed = max(Counter(b for a, b in raw.calls if a != b).values(), default=0) > 1
    nameless = sum(n for context, n in raw.costs.items() if function_of(context) in labels)
    profiles = {}
    for index, event in enumerate(raw.events):
        profile = profiles[event] = Profile({}, event=event, exact=True)
        if whole is None:
            profile.stacks.update(_estimated_stacks(raw, index, labels))
            if guessed:
                profile.warnings.append(
                    f"{name}: each function's own cost is exact, but its split between stacks is "
                    "an estimate; record with --separate-callers=1000 for exact stacks"
                )
        else:
            for context, packed in raw.costs.items():
                if cost := unpack(packed, index):
                    profile.stacks[whole[context]] = profile.stacks.get(whole[context], 0) + cost
        for function, histogram in raw.addresses.items():
            if costs := {a: n for a, packed in histogram.items() if (n := unpack(packed, index))}:
                profile.addresses[label(function)] = dict(costs)
        profile.accounting.unresolved = unpack(nameless, index)
        if index not in raw.signed:
            _check_totals(name, raw, index, profile)
    return Part(
        raw.trigger,
        profiles,
        jumps={label(function): dict(jumps) for function, jumps in raw.jumps.items()},
        call_sites={
            label(function): {(a, label(callee)): unpack(n, 0) for (a, callee), n in sites.items()}
            for function, sites in raw.call_sites.items()
        },
        crossings=sites_in(raw, label),
    )
