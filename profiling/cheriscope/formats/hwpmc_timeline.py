"""Replays a hwpmc log's changes, to find each sample's process as it stood at the time.

Each processor fills its own buffers, so a sample can lie in the file after a later exec or unmap.
"""

from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from cheriscope.errors import InputError
from cheriscope.formats import hwpmc_recording as log
from cheriscope.formats.options import ReadOptions
from cheriscope.symbols.address_space import AddressSpace, started_at_bases, started_at_entry
from cheriscope.symbols.images import ImageFinder

MAX_MAPPINGS = 4096
_EMPTY = AddressSpace()

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Process:
    name: str = ""
    space: AddressSpace = field(default=_EMPTY)


class Timeline:
    def __init__(self, recording: log.HwpmcLog, options: ReadOptions) -> None:
        self.assumed_load_address = False
        self._options = options
        self.finder = ImageFinder(options.root, options.executable, recording.machine)
        changes = sorted(recording.changes, key=lambda change: change.time)
        self.finder.expect_programs(
            [c.action.path for c in changes if isinstance(c.action, log.Exec)]
            or [c.action.path for c in changes if isinstance(c.action, log.Attach)],
            [c.action.path for c in changes if isinstance(c.action, log.MapIn)],
        )
        self._times = np.array([change.time for change in changes], np.uint64)
        self._places = np.array([change.samples_before for change in recording.changes], np.int64)
        self._stride = len(changes) + 1
        keys = [change.pid * self._stride + n for n, change in enumerate(changes, 1)]
        self._keys = np.array([-1, *sorted(keys)], np.int64)
        self.states = [Process()]
        """The state of the affected process after each change, by the change's number."""
        self.names: dict[int, str] = {}
        """Each process's first name, for samples from before the record that gives it."""
        latest: dict[int, Process] = {}
        for change in changes:
            process = self._apply(change, latest)
            if len(process.space.mappings) > MAX_MAPPINGS:
                raise InputError(
                    f"{recording.name}: process {change.pid} maps over {MAX_MAPPINGS:,} files"
                )
            latest[change.pid] = process
            self.states.append(process)
            if process.name:
                self.names.setdefault(change.pid, process.name)

    def moments(self, times: NDArray[np.uint64], first_sample: int) -> Indices:
        """How many changes came before each sample."""
        in_file = np.searchsorted(self._places, np.arange(len(times)) + first_sample, "right")
        earliest = np.searchsorted(self._times, times, "left")
        return np.clip(in_file, earliest, np.searchsorted(self._times, times, "right"))

    def states_of(self, pids: Indices | int, moments: Indices) -> Indices:
        """The index into `states` of each process at each moment."""
        base = pids * self._stride
        keys = self._keys[np.searchsorted(self._keys, base + moments, "right") - 1]
        return np.asarray(np.maximum(keys - base, 0))

    def kernel(self, state: int) -> AddressSpace:
        """The kernel's address space. If the log maps no kernel, a fixed-address one is assumed."""
        space = self.states[state].space
        if not space.mappings:
            image = self.finder.find_in_kernel("kernel")
            if image.elf is not None and image.elf.kind == "ET_EXEC":
                return space.with_image(image, 0)
        return space

    def _apply(self, change: log.ProcessChange, latest: dict[int, Process]) -> Process:
        process, finder = latest.get(change.pid, self.states[0]), self.finder
        space = process.space
        match change.action:
            case log.Fork(parent):
                return latest.get(parent, self.states[0])
            case log.Named(name):
                return replace(process, name=name)
            case log.Exec(path, addresses):
                return Process(PurePosixPath(path).name, self._started(path, addresses))
            case log.Attach(path):
                return self._attached(process, path)
            case log.MapIn(path, start) if change.pid == log.KERNEL_PID:
                space = space.with_kernel_file(finder.find_in_kernel(path), start)
            case log.MapIn(path, start, page_bytes):
                space = space.with_code_at(finder.find(path), start, page_bytes)
            case log.MapOut(start, end):
                space = space.without(start, max(start, end))
        return process if space is process.space else replace(process, space=space)

    def _started(self, path: str, addresses: tuple[int, ...]) -> AddressSpace:
        program, load_address = self.finder.find(path), self._options.load_address
        if len(addresses) == 2:
            return started_at_bases(self.finder, program, *addresses)
        if program.elf and program.elf.kind == "ET_DYN" and program.elf.interpreter:
            self.assumed_load_address = load_address is None
        return started_at_entry(self.finder, program, addresses[0], load_address)

    def _attached(self, process: Process, path: str) -> Process:
        space, program = process.space, self.finder.find(path)
        if program.elf is not None and not space.mappings:
            bias = 0 if program.elf.kind == "ET_EXEC" else self._options.load_address
            space = space if bias is None else space.with_image(program, bias)
        return Process(process.name or PurePosixPath(path).name, space)
