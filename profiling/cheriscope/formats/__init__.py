"""Reads any supported recording into profiles, telling its format by its content."""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cheriscope.errors import InputError, unknown_name
from cheriscope.formats.limits import limit_profile
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.source import InputFile, open_source
from cheriscope.model.profile import Profile

__all__ = ["FORMATS", "ReadOptions", "read_columns", "read_profile"]

_FOLDED = "folded"
_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class _Format:
    module: str
    """The module with its `read(source, options)`. Imported on use, as some need numpy."""
    signature: bytes
    """A pattern that is found near the start of such a file."""
    options: tuple[str, ...] = ()
    """The symbol and process options that this format supports."""


_SYMBOL_OPTIONS = ("root", "executable", "load_address", "inline", "lines", "event_names")
_PROCESS_OPTIONS = ("process", "process_frames")
_RECORDINGS = {
    "hwpmc": _Format(
        "hwpmc_log", rb"(?s)\A.[\x00-\x04][\x01-\x14]\xee", _SYMBOL_OPTIONS + _PROCESS_OPTIONS
    ),
    "pmcstat-graph": _Format("pmcstat_graph", rb"(?m)^[ \t]*+@\s.{1,400}\[\d+\s+samples\]"),
    "pmcstat-dump": _Format(
        "pmcstat_dump",
        rb"(?m)^[ \t]*+(?:initlog\s++0x|callchain\s++-?\d++\s++0x)",
        _SYMBOL_OPTIONS + _PROCESS_OPTIONS,
    ),
    "callgrind": _Format(
        "callgrind", rb"(?m)^[ \t]*+(?:# callgrind format|events:[ \t]*+[A-Za-z])"
    ),
    "purecap-counts": _Format("capability_counts", rb"\A\s*+purecap-cc counts 1\s"),
    "bpftrace": _Format("tracers", rb"(?m)^@\w*+\[.*\n(?:[ \t]++\S|\]: \d)"),
    # A time between a process and an event, or else an indented address with its image.
    "perf": _Format(
        "perf",
        rb"(?m)^[^#\n].{0,120}\s\d++[.,]\d{6,9}:(?:\s|$)|^[ \t]++[0-9a-f]++ .*\)\s*$"
        rb"|^# captured on|^\t *+[0-9a-f]++ \S"
        rb"|^.{1,64} \d++ ++\S+:\s++[0-9a-f]++ .*\)\s*$",
        (*_PROCESS_OPTIONS, "lines"),
    ),
    "dtrace": _Format(
        "tracers",
        rb"(?m)^CPU +ID +FUNCTION:NAME|^[ \t]++(?:\S+`\S.*|0x[0-9a-f]++)\r?\n[ \t]++\d++\s*$",
    ),
}
FORMATS = (*_RECORDINGS, _FOLDED)

_NOT_PROFILES = {
    rb"\APERFILE2": "this is perf's binary file; give the output of `perf script` instead",
    rb"\A\x7fELF": "this is an ELF file, not a recording",
    rb"\A\xee\x03\x00": "this hwpmc log is big-endian, which is not supported",
    rb"(?m)^#\s++(?:p|s/\d+)/": "these are pmcstat's totals, without stacks; sample with -P or -S",
    rb"\d real\s+[\d.,]+ user": "this is the output of `time`, which has no stacks",
    rb"\A\s*\Z": "the file is empty",
}


def _detect(source: InputFile) -> str:
    for name, known in _RECORDINGS.items():
        if re.search(known.signature, source.head):
            return name
    for signature, complaint in _NOT_PROFILES.items():
        if re.search(signature, source.head):
            raise InputError(f"{source.name}: {complaint}")
    from cheriscope.formats.folded import looks_folded

    if looks_folded(source.head):
        return _FOLDED
    raise InputError(
        f"{source.name}: line 1: not a recording in a known format ({', '.join(FORMATS)})"
    )


def _ignored_option_warnings(name: str, kind: str, options: ReadOptions) -> list[str]:
    obeyed = _RECORDINGS[kind].options if kind in _RECORDINGS else ()
    # --root and --executable may be for the command's other work, or for Profile.addresses.
    flags = [
        f"--{option.replace('_', '-')}"
        for option in _SYMBOL_OPTIONS + _PROCESS_OPTIONS
        if option not in (*obeyed, "root", "executable") and getattr(options, option)
    ]
    return [f"{name}: {flag} has no effect on the {kind} format" for flag in flags]


def read_events(path: Path | str, options: ReadOptions) -> tuple[str, str, list[Profile]]:
    if options.format is not None and options.format not in FORMATS:
        raise unknown_name("format", options.format, FORMATS)
    with open_source(path) as source:
        kind = options.format or _detect(source)
        if kind == _FOLDED:
            from cheriscope.formats.folded import read_folded

            profiles = read_folded(source.stream, source.name, options.columns)
        else:
            reader = importlib.import_module(f"{__name__}.{_RECORDINGS[kind].module}")
            profiles = reader.read(source, options)
    if not profiles:
        causes = "".join(f"; {w.removeprefix(f'{source.name}: ')}" for w in source.warnings[:1])
        raise InputError(f"{source.name}: the recording holds no samples{causes}")
    for profile in profiles:
        limit_profile(source.name, profile)
    source.warnings += _ignored_option_warnings(source.name, kind, options)
    for profile in profiles[:1] if kind == _FOLDED else profiles:
        profile.warnings[:0] = source.warnings
    return source.name, kind, profiles


def _choose_event(name: str, profiles: list[Profile], event: str | None) -> Profile:
    events = [profile.event or "an unnamed event" for profile in profiles]
    if event is None:
        if len(profiles) > 1:
            profiles[0].warnings.append(
                f"{name}: reading {events[0]} and leaving out {', '.join(events[1:])}; "
                "choose with --event"
            )
        return profiles[0]
    # perf appends modifiers (cycles:u), and pmcstat ignores case.
    spellings: tuple[Callable[[str], str], ...] = (
        str,
        str.casefold,
        lambda spelled: spelled.casefold().partition(":")[0].removeprefix("model."),
    )
    for spell in spellings:
        wanted = event if spell is str else event.casefold()
        matches = [p for p, known in zip(profiles, events, strict=True) if spell(known) == wanted]
        if len(matches) == 1:
            return matches[0]
    if len(profiles) == 1 and profiles[0].event is None:
        profiles[0].event = event
        return profiles[0]
    raise InputError(f"{name}: no samples of event {event!r}; it has {', '.join(events)}")


def read_columns(path: Path | str, options: ReadOptions = _DEFAULTS) -> list[Profile]:
    """Read the chosen event's profile, or both profiles of a two-column folded file."""
    name, kind, profiles = read_events(path, options)
    if kind == _FOLDED:
        return [_choose_event(name, [profile], options.event) for profile in profiles]
    return [_choose_event(name, profiles, options.event)]


def read_profile(path: Path | str, options: ReadOptions = _DEFAULTS) -> Profile:
    """Read the chosen event's profile. The path "-" stands for standard input."""
    profile, *others = read_columns(path, options)
    if others:
        raise InputError(f"{path}: has two counts on each line, where one profile is needed")
    return profile
