"""Measure `cheriscope codegen` on a Morello purecap file: CPU time and peak memory.

Without a file, it assembles a stripped one of 2 MB (needs llvm-mc-19 and ld.lld-19), and checks
that the planted sites are found.
"""

import argparse
import json
import random
import statistics
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from time_readers import Command, run_once

FUNCTIONS, BLOCKS, SITE_EVERY = 2500, 28, 5
PURECAP_FLAG, FLAGS_OFFSET = 0x10000, 48
PUSH_FRAME, POP_FRAME, RETURN = 0x62BF7BFD, 0x22C17BFD, 0xC2C253C0
LOAD, STORE, MOVE = 0xC2400000, 0xC2000000, 0xC2C1D000
ZERO_C0, ADD_14_TO_C0 = 0xAA1F03E0, 0x02003800


def block(rng: random.Random) -> list[str]:
    """Seven instructions, in about the proportions of compiled purecap code."""

    def fields() -> int:
        return rng.randrange(19, 29) << 5 | rng.randrange(8)

    words = (opcode | 2 * rng.randrange(32) << 10 | fields() for opcode in (LOAD, STORE))
    return [
        *(f".inst {word:#x}" for word in (*words, MOVE | fields())),
        f"add x{rng.randrange(8, 16)}, x{rng.randrange(29)}, #{rng.randrange(256)}",
        f"cmp w{rng.randrange(29)}, #{rng.randrange(64)}",
        "b.ne 1f",
        f"bl f{rng.randrange(FUNCTIONS)}; 1:",
    ]


def assemble(path: Path) -> None:
    rng, lines = random.Random(1), []
    for number in range(FUNCTIONS):
        lines.append(f"f{number}: .cfi_startproc; .inst {PUSH_FRAME:#x}")
        lines += [line for _ in range(BLOCKS) for line in block(rng)]
        site = (ZERO_C0, ADD_14_TO_C0) if number % SITE_EVERY == 0 else ()
        lines += [*(f".inst {word:#x}" for word in (*site, POP_FRAME, RETURN)), ".cfi_endproc"]
    assembler = ["llvm-mc-19", "-triple=aarch64", "-filetype=obj", "-o", f"{path}.o"]
    subprocess.run(assembler, input="\n".join(lines), text=True, check=True)
    subprocess.run(["ld.lld-19", "-pie", "-s", "-e", "0", f"{path}.o", "-o", path], check=True)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, FLAGS_OFFSET, PURECAP_FLAG)
    path.write_bytes(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        binary, report = args.binary or Path(scratch, "generated"), Path(scratch, "report")
        if not args.binary:
            assemble(binary)
        scan: Command = [sys.executable, "-m", "cheriscope", "codegen", str(binary), "--json"]
        print(f"{binary.name}: {binary.stat().st_size / 1e6:.1f} MB")
        for title, command in (("scan", scan), ("patch", [*scan, "--patch", "-o", f"{scratch}/o"])):
            seconds, memory = zip(
                *(run_once(command, report) for _ in range(args.runs)), strict=True
            )
            sites = json.loads(report.read_text())["totals"]["sites"]
            if not args.binary and sites != FUNCTIONS // SITE_EVERY:
                sys.exit(f"{sites} sites were found, not {FUNCTIONS // SITE_EVERY}")
            print(
                f"{title}: {statistics.median(seconds):.2f} s, {max(memory):.0f} MiB, {sites} sites"
            )


if __name__ == "__main__":
    main()
