# Work that needs more interpreters than this one. KIND is "pipe" or "interpreters".
# Each child ends when its input closes, so none outlives this process, however that ends.
# ruff: noqa: F821, SIM115

import json
import os
import sys

import _process
from _profiling import clock_ns, tunables

MESSAGE_BYTES = 1024
RESIDENT_BUDGET_BYTES = 256 * 1024 * 1024

IDLER = "import sys; print(); sys.stdin.read()"
READER = """
from _profiling import clock_ns
source, message, times, received = open(0, "rb"), bytearray({}), [], 0
print()
while True:
    started = clock_ns()
    length = source.readinto(message)
    took = clock_ns() - started
    if not length:
        break
    times.append(took)
    received += length * (message[0] == message[-1] == len(times) % 256)
print([received, times])
""".format(MESSAGE_BYTES)

bm_unit = "ns"
bm_series = {}
bm_figures = {}


class Child:
    def __init__(self, command):
        self.pid, given, taken = _process.spawn(command)
        self.input, self.output = open(given, "wb"), open(taken, "rb")

    def finish(self):
        self.input.close()
        printed = self.output.read()
        self.output.close()
        status = _process.wait(self.pid)
        if status:
            raise RuntimeError("a child process ended with status {}".format(status))
        return printed


def interpreter_command(program):
    # Before CheriBSD 24.05, c18n has a run-time linker of its own.
    linker = os.getenv("CHERISCOPE_LINKER")
    heap = "heapsize={}".format(tunables()["heap_bytes"])
    return ([linker] if linker else []) + [sys.executable, "-X", heap, "-c", program]


def start_until_ready(command):
    child = Child(command)
    if not child.output.readline():
        child.finish()
        raise RuntimeError("a child interpreter ended before it was ready")
    return child


def resident_bytes(children):
    """Their sum, so a page that they share is counted for each."""
    pids = [str(child.pid) for child in children]
    try:
        kibibytes = []
        for pid in pids:
            with open("/proc/{}/smaps_rollup".format(pid)) as file:
                kibibytes.append(file.read().split("Rss:")[1].split()[0])
    except OSError:
        kibibytes = Child(["/bin/ps", "-o", "rss=", "-p", ",".join(pids)]).finish().split()
    return 1024 * sum(map(int, kibibytes))


def pipe(messages):
    reader = start_until_ready(interpreter_command(READER))
    message = bytearray(MESSAGE_BYTES)
    times = bm_series["write"] = [0] * messages

    def run():
        for index in range(messages):
            message[0] = message[-1] = (index + 1) % 256
            started = clock_ns()
            reader.input.write(message)
            times[index] = clock_ns() - started

    def result():
        received, bm_series["read"] = json.loads(reader.finish())
        return messages, received

    return run, result


def interpreters(most):
    command, children = interpreter_command(IDLER), []

    def run():
        # Their number doubles, for as long as the next doubling should stay within the budget.
        count, resident = 1, 0
        while count <= most and 2 * resident <= RESIDENT_BUDGET_BYTES:
            times = bm_series["start_up_to_{}".format(count)] = []
            while len(children) < count:
                started = clock_ns()
                children.append(start_until_ready(command))
                times.append(clock_ns() - started)
            resident = resident_bytes(children)
            bm_figures["resident_with_{}_bytes".format(count)] = resident
            count *= 2

    def result():
        for child in children:
            child.finish()
        return most, "all started and ended"

    return run, result


KINDS = {"pipe": (pipe, 100, 10000), "interpreters": (interpreters, 4, 64)}
bm_setup, small, full = KINDS[KIND]
bm_params = {(100, 100): small, (1000, 1000): full}
