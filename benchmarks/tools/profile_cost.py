"""Measures a command's time and the memory of all its processes together.

    python benchmarks/tools/profile_cost.py make profile BENCH=pystone

Set CHERISCOPE_CACHE to an empty folder for the cold figure. Linux only.
"""

import mmap
import resource
import subprocess
import sys
import time
from pathlib import Path

POLL_SECONDS = 0.1


def resident_bytes(pid: int) -> int:
    """Of a process and its descendants. Shared pages count in each, so this is an upper bound."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    children = (int(child) for listed in lists for child in listed.split())
    return pages * mmap.PAGESIZE + sum(map(resident_bytes, children))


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
