"""Measures a command's time and the memory of all its processes together.

    python benchmarks/tools/profile_cost.py make profile BENCH=pystone

Set CHERISCOPE_CACHE to an empty folder for the cold figure. Linux only.
"""

import mmap
import resource
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

POLL_SECONDS = 0.2
PARENT_FIELD, RESIDENT_FIELD = 1, 21  # Of /proc/PID/stat, counted from after the name.


def resident_bytes(pid: int) -> int:
    """Of a process and its descendants. Shared pages count in each, so this is an upper bound."""
    pages, children = {}, defaultdict(list)
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = path.read_bytes().rpartition(b")")[2].split()
            pages[int(path.parent.name)] = int(fields[RESIDENT_FIELD])
            children[int(fields[PARENT_FIELD])].append(int(path.parent.name))
    family = [pid]
    for member in family:
        family += children[member]
    return sum(pages.get(member, 0) for member in family) * mmap.PAGESIZE


def main() -> int:
    started, peak = time.monotonic(), 0
    with subprocess.Popen(sys.argv[1:]) as command:
        while command.poll() is None:
            peak = max(peak, resident_bytes(command.pid))
            time.sleep(POLL_SECONDS)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{time.monotonic() - started:.1f} s elapsed, {usage.ru_utime + usage.ru_stime:.1f} s of"
        f" CPU, {max(peak >> 20, usage.ru_maxrss >> 10)} MiB at the peak"
    )
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
