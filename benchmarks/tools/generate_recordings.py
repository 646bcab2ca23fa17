"""Write large recordings of an imaginary interpreter, with the stacks that they must fold to.

The same seed gives the same bytes. Stacks are 10 to 60 frames deep, and recurse through a dispatch
loop. Within a function, both the sampled address and the call site vary, as in a real recording.

    perf.txt         `perf script` text                     (--formats perf)
    pmcstat.graph    `pmcstat -G` graph                     (graph)
    hwpmc.log        binary log, with its ELF file in root/ (hwpmc; needs clang-19 and lld-19)
    expected.folded  the right answer for each of them
"""

import argparse
import random
import struct
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

PROGRAM = "/usr/local/bin/interpreter"
PERIOD = 65536
PID = 4242
LOAD_BASE = 0x100000
TEXT_ADDRESS = 0x20000
FUNCTION_BYTES = 1024
SAMPLED_ADDRESSES = 64
"""In each function."""

START = ("_start", "run_program", "main", "run_script", "dispatch_bytecodes")
REENTRIES = [
    (f"call_{kind}_object", f"enter_{kind}_frame", "dispatch_bytecodes")
    for kind in ("function", "method", "generator", "closure", "constructor", "module")
]
OPERATIONS = [
    (f"generic_{action}", f"{kind}_{action}")
    for action in ("add", "index", "attribute", "compare", "create", "format", "iterate")
    for kind in ("integer", "float", "string", "list", "table", "tuple", "buffer")
]
SERVICES = [
    (),
    ("table_find_slot",),
    ("allocate", "heap_find_blocks"),
    ("allocate", "heap_find_blocks", "clear_memory"),
    ("allocate", "heap_collect", "heap_scan_roots", "heap_mark"),
    ("allocate", "heap_collect", "heap_sweep"),
    ("reallocate", "heap_resize", "copy_memory"),
]
FUNCTIONS = sorted({name for run in (START, *REENTRIES, *OPERATIONS, *SERVICES) for name in run})
STARTS = {name: TEXT_ADDRESS + FUNCTION_BYTES * index for index, name in enumerate(FUNCTIONS)}

Stack = tuple[str, ...]
Sample = tuple[int, int]
"""An index into the stacks, and an offset into the sampled function."""


def falling_weights(count: int) -> list[float]:
    """Cumulative, by Zipf's law."""
    return list(accumulate(1 / rank for rank in range(1, count + 1)))


def make_stacks(rng: random.Random, count: int) -> list[Stack]:
    def pick(runs: list[Any]) -> Stack:
        return tuple(rng.choices(runs, cum_weights=falling_weights(len(runs)))[0])

    contexts: list[Stack] = []
    while len(contexts) < 40 + count // 25:
        context: Stack = START
        for _ in range(round(rng.triangular(1, 16, 16))):
            context += pick(REENTRIES)
        contexts.append(context)
    stacks: dict[Stack, None] = {}
    while len(stacks) < count:
        stacks[rng.choice(contexts) + pick(OPERATIONS) + pick(SERVICES)] = None
    return list(stacks)


def draw_samples(seed: int, stacks: int, count: int) -> Iterator[Sample]:
    rng, weights = random.Random(seed), falling_weights(stacks)
    offsets = range(0, 4 * SAMPLED_ADDRESSES, 4)
    offset_weights = falling_weights(SAMPLED_ADDRESSES)
    for done in range(0, count, 100_000):
        size = min(100_000, count - done)
        chosen = rng.choices(range(stacks), cum_weights=weights, k=size)
        yield from zip(
            chosen, rng.choices(offsets, cum_weights=offset_weights, k=size), strict=True
        )


def return_offsets(stack: Stack) -> list[tuple[str, int]]:
    """Each caller, innermost first, with a call site of its own for each function it calls."""
    calls = list(pairwise(stack))
    return [(caller, 4 + 4 * FUNCTIONS.index(callee)) for caller, callee in reversed(calls)]


def write_perf(folder: Path, stacks: list[Stack], samples: Iterator[Sample]) -> None:
    def line(name: str, offset: int) -> str:
        return f"\t{STARTS[name] + offset:16x} {name}+{offset:#x} ({PROGRAM})\n"

    callers = ["".join(line(*site) for site in return_offsets(stack)) for stack in stacks]
    with (folder / "perf.txt").open("w") as out:
        for number, (index, offset) in enumerate(samples):
            out.write(f"interpreter {PID:5} {100 + number / 4000:12.6f}: {PERIOD:10} cycles: \n")
            out.write(f"{line(stacks[index][-1], offset)}{callers[index]}\n")


def write_graph(folder: Path, stacks: list[Stack], samples: Iterator[Sample]) -> None:
    def lines(chains: list[tuple[Stack, int]], depth: int, total: int) -> Iterator[str]:
        groups: dict[str, list[tuple[Stack, int]]] = {}
        for stack, count in chains:
            if depth < len(stack):
                groups.setdefault(stack[-1 - depth], []).append((stack, count))
        for name, group in groups.items():
            count, indent = sum(n for _, n in group), " " * depth
            share = "100.0" if count == total else f"{100 * count / total:05.2f}"
            image = "" if depth else f" @ {PROGRAM}"
            yield f"{indent}{share}% {f' [{count}] ':<12}{indent}{name}{image}\n"
            yield from lines(group, depth + 1, count)
            yield "" if depth else "\n"

    counts = Counter(index for index, _ in samples)
    with (folder / "pmcstat.graph").open("w") as out:
        out.write(f"@ INST_RETIRED [{counts.total()} samples]\n\n")
        out.writelines(lines([(stacks[i], n) for i, n in counts.items()], 0, counts.total()))


def write_program(path: Path) -> None:
    """Every instruction is a call, so that any address can be a return address."""
    source = "".join(
        f".globl {name}\n.type {name},%function\n{name}:\n"
        f".rept {FUNCTION_BYTES // 4}\nblr x0\n.endr\n.size {name},{FUNCTION_BYTES}\n"
        for name in FUNCTIONS
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    compiled = path.with_suffix(".o")
    assemble = ["clang-19", "--target=aarch64-freebsd", "-c", "-x", "assembler", "-"]
    subprocess.run([*assemble, "-o", compiled], input=source, text=True, check=True)
    subprocess.run(
        ["ld.lld-19", "-pie", f"-Ttext={TEXT_ADDRESS:#x}", compiled, "-o", path], check=True
    )
    compiled.unlink()


def write_log(folder: Path, stacks: list[Stack], samples: Iterator[Sample]) -> None:
    def record(kind: int, time: int, payload: bytes) -> bytes:
        payload += bytes(-len(payload) % 4)
        return struct.pack("<HBB4xQ", 16 + len(payload), kind, 0xEE, time) + payload

    write_program(folder / "root" / PROGRAM.lstrip("/"))
    counter = 0xFFF21100
    callers = [
        b"".join(struct.pack("<Q", LOAD_BASE + STARTS[f] + n) for f, n in return_offsets(stack))
        for stack in stacks
    ]
    with (folder / "hwpmc.log").open("wb") as out:
        out.write(record(3, 1, struct.pack("<II88x", 0x0A000000, 0x6FF)))
        out.write(record(5, 2, struct.pack("<III4xQ", counter, 0x14108, 0x80, PERIOD)))
        bases = struct.pack("<IIQQ", PID, counter, LOAD_BASE, LOAD_BASE)
        out.write(record(9, 3, bases + PROGRAM.encode() + b"\0"))
        for time, (index, offset) in enumerate(samples, 4):
            address = LOAD_BASE + STARTS[stacks[index][-1]] + offset
            fields = struct.pack("<IIIIQ", PID, 100_001, counter, 1, address)
            out.write(record(16, time, fields + callers[index]))


def write_expected(folder: Path, stacks: list[Stack], samples: Iterator[Sample]) -> None:
    counts = Counter(index for index, _ in samples)
    rows = sorted((";".join(stacks[index]), count) for index, count in counts.items())
    (folder / "expected.folded").write_text("".join(f"{stack} {n}\n" for stack, n in rows))


WRITERS: dict[str, Callable[[Path, list[Stack], Iterator[Sample]], None]] = {
    "perf": write_perf,
    "graph": write_graph,
    "hwpmc": write_log,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--samples", type=int, default=200_000)
    parser.add_argument("--stacks", type=int, default=20_000, help="how many to draw from")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    stacks = make_stacks(random.Random(args.seed), args.stacks)
    for write in (*(WRITERS[name] for name in args.formats), write_expected):
        write(args.folder, stacks, draw_samples(args.seed, len(stacks), args.samples))


if __name__ == "__main__":
    main()
