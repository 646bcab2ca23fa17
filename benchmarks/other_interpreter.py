# Runs a script in an interpreter that is not ours, with the phase marks and clocks that ours has.
# A mark is a call of statvfs, which every interpreter can make and none makes as it starts.

import os
import sys
import time


def mark():
    os.statvfs("/")


cpu_seconds = getattr(time, "process_time", None) or time.clock
if not hasattr(time, "ticks_us"):
    time.ticks_us = lambda: time.monotonic_ns() // 1000
    time.ticks_diff = int.__sub__


class Profiling:
    mark = staticmethod(mark)
    cpu_us = staticmethod(lambda: int(cpu_seconds() * 1000000))
    clock_ns = staticmethod(getattr(time, "monotonic_ns", None) or time.time_ns)
    tunables = staticmethod(lambda: {"heap_bytes": None})


sys.modules["_profiling"] = Profiling
script = sys.argv.pop(1)
sys.argv[0] = script
sys.path[0] = script.rpartition("/")[0] or "."

mark()
with open(script, "rb") as file:
    code = compile(file.read().decode("utf-8").lstrip("\ufeff"), script, "exec")
mark()
try:
    exec(code, {"__name__": "__main__", "__file__": script})
finally:
    mark()
