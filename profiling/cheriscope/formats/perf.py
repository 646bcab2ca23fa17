"""Reads the text of `perf script`."""

from collections import Counter

from cheriscope.errors import InputError
from cheriscope.formats import shortfalls
from cheriscope.formats.names import UNKNOWN, FunctionNames, most_common_names
from cheriscope.formats.options import ReadOptions
from cheriscope.formats.perf_samples import EventSamples, PerfReader, frames_in, function_key
from cheriscope.formats.perf_syntax import PerfFrame, parse_frame
from cheriscope.formats.source import InputFile, decode
from cheriscope.model.profile import SEPARATOR, TRUNCATED_ROOT, Count, Profile, frame_name

_DEPTH_LIMIT = 127
_SMALLEST_COUNT = 1e-6


class _EventWriter:
    def __init__(self, name: str, event: EventSamples, options: ReadOptions) -> None:
        self._name, self._event, self._options = name, event, options
        self._weight = sum(event.weights.values())
        self.profile = Profile({}, exact=False)
        if self._weight != event.count:
            period, fraction = divmod(self._weight, event.count)
            self.profile.period = self._weight / event.count if fraction else period

    def _in_samples(self, weight: int) -> Count:
        """Convert summed periods to samples of the mean period, which perf varies without -c."""
        scaled = weight * self._event.count
        whole, fraction = divmod(scaled, self._weight)
        return max(round(scaled / self._weight, 6), _SMALLEST_COUNT) if fraction else whole

    def add_stacks(self, frames: dict[int, str], unresolved_frames: set[int]) -> None:
        profile, by_process = self.profile, self._options.process_frames is not False
        limited = max(len(frames_in(chain)) for _, chain in self._event.weights) == _DEPTH_LIMIT
        weights: Counter[str] = Counter()
        unresolved = too_deep = 0
        for (process, chain), weight in self._event.weights.items():
            indices = frames_in(chain)
            root = [frame_name(decode(process))] if process and by_process else []
            if limited and len(indices) == _DEPTH_LIMIT:
                root.append(TRUNCATED_ROOT)
                too_deep += weight
            if not indices or indices[0] in unresolved_frames:
                unresolved += weight
            stack = SEPARATOR.join([*root, *map(frames.__getitem__, indices[::-1])])
            weights[stack or UNKNOWN] += weight
        profile.stacks = {stack: self._in_samples(weight) for stack, weight in weights.items()}
        if unresolved:
            count = profile.accounting.unresolved = self._in_samples(unresolved)
            profile.warnings.append(
                shortfalls.unresolved_warning(self._name, count, self._event.count)
            )
        if too_deep:
            count, setting = self._in_samples(too_deep), "kernel.perf_event_max_stack"
            profile.warnings.append(
                shortfalls.depth_warning(self._name, count, _DEPTH_LIMIT, setting)
            )

    def add_addresses(self, names: FunctionNames) -> None:
        from cheriscope.formats.perf_addresses import file_addresses

        leaves: Counter[PerfFrame] = Counter()
        for line, weight in self._event.leaves.items():
            if (parsed := parse_frame(line)) and parsed.function:
                leaves[parsed] += weight
        addresses = file_addresses(list(leaves), self._options)
        weights: Counter[tuple[str, int]] = Counter()
        unplaced: Counter[str] = Counter()
        for frame, weight in leaves.items():
            if frame in addresses:
                weights[names.frames[function_key(frame)], addresses[frame]] += weight
            elif not frame.image.startswith("["):
                unplaced[frame.image or UNKNOWN] += weight
        for (function, address), weight in weights.items():
            self.profile.addresses.setdefault(function, {})[address] = self._in_samples(weight)
        if unplaced:
            self.profile.warnings.append(
                f"{self._name}: some samples in {most_common_names(unplaced)} have no address, as "
                "the file is missing or does not fit the recording, or perf printed no offsets"
            )


def read(source: InputFile, options: ReadOptions) -> list[Profile]:
    samples = PerfReader(source, options)
    samples.read()
    if samples.other_processes and not samples.events:
        raise InputError(
            f"{source.name}: no samples of process {options.process!r}; "
            f"it has {most_common_names(samples.other_processes, 8)}"
        )
    if samples.drop_notices:
        advice = "sample less often, or give perf record a larger --mmap-pages"
        source.warnings.append(shortfalls.drop_warning(source.name, samples.drop_notices, advice))
    names = FunctionNames(source.name, samples.functions, demangle=options.demangle)
    frames = {index: names.frames[function] for function, index in samples.functions.items()}
    frames |= {n: f"{frames[of]} ({frame_name(at)})" for (of, at), n in samples.places.items()}
    if options.lines and not samples.places:
        source.warnings.append(
            f"{source.name}: has no source lines; give `perf script` -F +srcline"
        )
    profiles = []
    for event_name, event in samples.events.items():
        writer = _EventWriter(source.name, event, options)
        writer.add_stacks(frames, samples.unresolved)
        if options.addresses:
            writer.add_addresses(names)
        profile = writer.profile
        profile.event = decode(event_name) if event_name else None
        profile.accounting.cut_off = samples.cut_off
        profile.accounting.drop_notices = samples.drop_notices
        names.finish(profile)
        profiles.append(profile)
    return profiles
