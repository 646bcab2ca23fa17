"""Folds a hwpmc recording's samples into one profile for each event.

numpy groups the samples, so that Python sees each distinct address and chain only once a batch.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cheriscope.errors import InputError
from cheriscope.formats import hwpmc_recording as log
from cheriscope.formats import shortfalls
from cheriscope.formats.hwpmc_events import SampledEvent, events_by_counter
from cheriscope.formats.hwpmc_sites import KERNEL_HALF, FrameSites, View, function_key
from cheriscope.formats.hwpmc_timeline import Indices, Timeline
from cheriscope.formats.names import C18N_TRAMPOLINE, most_common_names
from cheriscope.formats.options import ReadOptions
from cheriscope.model.profile import SEPARATOR, TRUNCATED_ROOT, Profile, frame_name

_BATCH_SAMPLES = 500_000
_DEPTH_LIMIT = 128


@dataclass
class _Tally:
    """One counter's samples."""

    stacks: Counter[tuple[str, int, int]] = field(default_factory=Counter)
    """Sample counts by process name, number of the chain of callers, and leaf site."""
    addresses: Counter[tuple[int, int]] = field(default_factory=Counter)
    """Sample counts by leaf site and address in its ELF file."""


def _batches(arrays: list[NDArray[np.void]]) -> Iterator[NDArray[np.void]]:
    """Yield the samples in large batches, emptying `arrays` so that only one copy is held."""
    arrays.reverse()
    while arrays:
        batch = [arrays.pop()]
        size = len(batch[0])
        while arrays and size < _BATCH_SAMPLES:
            batch.append(arrays.pop())
            size += len(batch[-1])
        yield np.concatenate(batch)


def _group(*columns: NDArray[Any]) -> tuple[Iterator[tuple[int, ...]], Indices]:
    """The distinct rows, and for each row its number among them."""
    key, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if (low := column.min()) == (high := column.max()):
            continue
        width = int(high) - int(low) + 1
        if width > 1 << 31:
            column, low, width = np.unique(column, return_inverse=True)[1], 0, len(column)
        if span * width >= 1 << 63:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key, span = key * width + (column - low).astype(np.int64), span * width
    distinct, numbers = np.unique(key, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[numbers] = np.arange(len(numbers))
    return zip(*(column[examples].tolist() for column in columns), strict=True), numbers


class _Tallier:
    def __init__(self, recording: log.HwpmcLog, options: ReadOptions) -> None:
        self.sites = FrameSites(recording.name, recording.machine, options)
        self.timeline = Timeline(recording, options)
        self.tallies: defaultdict[int, _Tally] = defaultdict(_Tally)
        self.chains: defaultdict[bytes, int] = defaultdict(count().__next__)
        """A number for each distinct chain of callers, which is an array of site numbers."""
        self.left_out: Counter[str] = Counter()
        self._options = options
        self._callers = list(recording.callers)
        self._views: list[View] = []
        self._view_numbers: dict[tuple[int, int], int] = {}
        self._resolved: dict[tuple[int, int, int], int] = {}
        self._samples = 0

    def add(self, samples: NDArray[np.void]) -> None:
        timeline, pids = self.timeline, samples["pid"].astype(np.int64)
        moments = timeline.moments(samples["time"], self._samples)
        self._samples += len(samples)
        rows, situation = _group(
            pids, timeline.states_of(pids, moments), timeline.states_of(log.KERNEL_PID, moments)
        )
        situations = list(rows)
        names = [
            timeline.states[state].name or timeline.names.get(pid) or f"[pid {pid}]"
            for pid, state, _ in situations
        ]
        if (wanted := self._options.process) is not None:
            kept = [
                wanted in (name, str(row[0])) for name, row in zip(names, situations, strict=True)
            ]
            self.left_out.update(names)
            mask = np.array(kept)[situation]
            samples, situation = samples[mask], situation[mask]
        if len(samples):
            views = np.array([self._view(user, kernel) for _, user, kernel in situations])
            self._tally(samples, views[situation], situation, names)

    def _view(self, user_state: int, kernel_state: int) -> int:
        user = self.timeline.states[user_state].space
        key = id(user), kernel_state
        if key not in self._view_numbers:
            self._view_numbers[key] = len(self._views)
            self._views.append(View(self.sites, user, self.timeline.kernel(kernel_state)))
        return self._view_numbers[key]

    def _chain(self, view_number: int, callers: int, in_kernel: int) -> int:
        key = view_number, callers, in_kernel
        if key not in self._resolved:
            view, addresses = self._views[view_number], array("Q", self._callers[callers])
            # The first user address above the kernel is where it was interrupted, not a return.
            leaving = (n for n, address in enumerate(addresses) if address < KERNEL_HALF)
            split = next(leaving, len(addresses)) if in_kernel else len(addresses)
            sites = array("I", map(view.returns.__getitem__, addresses[:split]))
            sites.extend(map(view.sampled.__getitem__, addresses[split : split + 1]))
            sites.extend(map(view.returns.__getitem__, addresses[split + 1 :]))
            self._resolved[key] = self.chains[sites.tobytes()]
        return self._resolved[key]

    def _tally(
        self, samples: NDArray[np.void], views: Indices, situation: Indices, names: list[str]
    ) -> None:
        rows, leaf_numbers = _group(views, samples["leaf"])
        leaves = [(self._views[view], address) for view, address in rows]
        sites = np.array([view.sampled[address] for view, address in leaves])[leaf_numbers]
        in_kernel = (samples["leaf"] >= KERNEL_HALF).astype(np.int64)
        rows, numbers = _group(views, samples["callers"], in_kernel)
        chains = np.array([self._chain(*row) for row in rows])[numbers]

        rows, numbers = _group(samples["counter"], situation, chains, sites)
        for (counter, process, chain, site), n in zip(
            rows, np.bincount(numbers).tolist(), strict=True
        ):
            self.tallies[counter].stacks[names[process], chain, site] += n
        if self._options.addresses:
            rows, numbers = _group(samples["counter"], leaf_numbers)
            for (counter, leaf), n in zip(rows, np.bincount(numbers).tolist(), strict=True):
                view, address = leaves[leaf]
                if address in view.file_addresses:
                    place = view.sampled[address], view.file_addresses[address]
                    self.tallies[counter].addresses[place] += n


class _ProfileBuilder:
    """Turns the tallies into profiles, once every site has its name."""

    def __init__(self, recording: log.HwpmcLog, tallier: _Tallier, options: ReadOptions) -> None:
        self._recording, self._tallier, self._options = recording, tallier, options
        self._frames, self._names = tallier.sites.frames()
        self._chains = [memoryview(chain).cast("I") for chain in tallier.chains]
        self._warnings = list(tallier.sites.warnings(tallier.timeline.finder.images.values()))
        self._limited = max(map(len, self._chains)) + 1 == _DEPTH_LIMIT

    def profile(self, event: SampledEvent, tallies: list[_Tally]) -> Profile:
        profile = Profile({}, event=event.name, exact=False, period=event.period)
        stacks, frames, sites = profile.stacks, self._frames, self._tallier.sites.all
        by_process = self._options.process_frames
        if by_process is None:
            by_process = event.system_wide and self._options.process is None
        too_deep = unmapped = 0
        for tally in tallies:
            for (process, chain, leaf), n in tally.stacks.items():
                callers = self._chains[chain]
                root = [frame_name(process)] if by_process else []
                if self._limited and len(callers) + 1 == _DEPTH_LIMIT:
                    root.append(TRUNCATED_ROOT)
                    too_deep += n
                stack = SEPARATOR.join(
                    [*root, *map(frames.__getitem__, callers[::-1]), frames[leaf]]
                )
                stacks[stack] = stacks.get(stack, 0) + n
                if not sites[leaf].function:
                    profile.accounting.unresolved += n
                    unmapped += n if sites[leaf].image is None else 0
            for (leaf, address), n in tally.addresses.items():
                site = sites[leaf]
                function = self._names.frames[function_key(site)] if site.function else frames[leaf]
                histogram = profile.addresses.setdefault(function, {})
                histogram[address] = histogram.get(address, 0) + n
        profile.accounting.cut_off = self._recording.cut_off
        profile.accounting.drop_notices = self._recording.drop_notices
        profile.warnings += [*self._warnings, *self._shortfalls(profile, too_deep, unmapped)]
        self._names.finish(profile)
        return profile

    def _shortfalls(self, profile: Profile, too_deep: int, unmapped: int) -> Iterator[str]:
        name, accounting = self._recording.name, profile.accounting
        if accounting.unresolved:
            detail = (
                f"; {unmapped:,} outside every file, as with generated code or a wrong binary"
                if unmapped
                else ""
            )
            yield shortfalls.unresolved_warning(name, accounting.unresolved, profile.total, detail)
        misfit = any("does not fit the recording" in warning for warning in self._warnings)
        if self._tallier.timeline.assumed_load_address and (unmapped or misfit):
            yield (
                f"{name}: a version 9 log does not say where the program was loaded, so the "
                "default was assumed; give another with --load-address"
            )
        if too_deep:
            yield shortfalls.depth_warning(
                name, too_deep, _DEPTH_LIMIT, "kern.hwpmc.callchaindepth"
            )
        if accounting.drop_notices:
            advice = "it does not say how many; raise pmcstat's -n or kern.hwpmc.nbuffers_pcpu"
            yield shortfalls.drop_warning(name, accounting.drop_notices, advice)
        if rootless := sum(n for s, n in profile.stacks.items() if s.startswith(C18N_TRAMPOLINE)):
            yield (
                f"{name}: the chains of {shortfalls.samples(rootless)} end at a compartment's "
                f"boundary, and stand under {C18N_TRAMPOLINE}"
            )


def fold_recording(recording: log.HwpmcLog, options: ReadOptions) -> list[Profile]:
    tallier = _Tallier(recording, options)
    for batch in _batches(recording.samples):
        tallier.add(batch)
    if not tallier.tallies:
        if tallier.left_out:
            raise InputError(
                f"{recording.name}: no samples of process {options.process!r}; "
                f"it has {most_common_names(tallier.left_out, 8)}"
            )
        return []
    by_event: defaultdict[SampledEvent, list[_Tally]] = defaultdict(list)
    for counter, event in events_by_counter(recording, set(tallier.tallies), options).items():
        if counter in tallier.tallies:
            by_event[event].append(tallier.tallies[counter])
    builder = _ProfileBuilder(recording, tallier, options)
    return [builder.profile(event, tallies) for event, tallies in by_event.items()]
