"""Memory stays alive for every thread that may be using it."""

import os
import shlex

import pytest

from support.interpreters import printed

pytestmark = pytest.mark.slow

# All but the last wait inside the C library, where c18n keeps their registers from the collector.
# They end only after it has run, so a wait that it cannot get past is a deadlock.
SCRIPT = """
import _thread, gc, os, select, time

gate = _thread.allocate_lock()
gate.acquire()
pipe = open({pipe!r}, "r+b")
started, must_stop, intact = [], [], []

def on_a_lock():
    with gate: pass
def in_read():
    pipe.read(1)
def in_poll():
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    poller.poll()
def in_system():
    os.system({command!r})
def asleep():
    while not must_stop: time.sleep(0.05)
def in_short_sleeps():
    while not must_stop: time.sleep_ms(50)
def in_short_calls():
    while not must_stop: time.ticks_us()
def spinning():
    while not must_stop: pass

def hold(wait):
    own = [str(number) * 20 for number in range(50)]
    started.append(None)
    wait()
    with counting:
        intact.append(own == [str(number) * 20 for number in range(50)])

counting = _thread.allocate_lock()
waits = on_a_lock, in_read, in_poll, in_system, asleep, in_short_sleeps, in_short_calls, spinning
for count, wait in enumerate(waits):
    _thread.start_new_thread(hold, (wait,))
    while len(started) == count: time.sleep_ms(1)
for _ in range(4):
    time.sleep_ms(10)
    gc.collect()
    [b"x" * 30 + bytes(1) for _ in range(300)]

must_stop.append(True)
gate.release()
pipe.write(b"..")
open({line!r}, "w").write("\\n")
while len(intact) < len(waits): time.sleep_ms(1)
print(intact.count(True))
"""


@pytest.mark.parametrize("mode", ["hybrid", "c18n", "checked", "checked-revoke"])
def test_waiting_threads_keep_their_objects_and_do_not_hold_up_a_collection(tmp_path, mode):
    pipe, line = str(tmp_path / "pipe"), str(tmp_path / "line")
    os.mkfifo(pipe)
    os.mkfifo(line)
    script = SCRIPT.format(pipe=pipe, line=line, command=f"read word < {shlex.quote(line)}")
    assert printed(mode, script) == "8"


MOVED_ITEMS = """
import _thread, struct, uctypes

def items_of(sequence):
    return struct.unpack("4P", uctypes.bytes_at(id(sequence), 32))[3]

if {threaded}:
    _thread.start_new_thread(lambda: None, ())
sequence = [7] * 512
in_the_way = [8] * 512
old = items_of(sequence)
{grow}
newcomers = [[9] * 512 for _ in range(4)]
print(items_of(sequence) != old, uctypes.bytes_at(old, 4096) == struct.pack("O", 7) * 512)
"""


@pytest.mark.parametrize(
    "grow", ["sequence.append(7)", "sequence.extend([7])", "sequence[512:] = [7]"]
)
def test_a_list_leaves_its_old_items_for_readers_only_once_a_thread_has_started(grow):
    assert printed("hybrid", MOVED_ITEMS.format(threaded=False, grow=grow)) == "True False"
    assert printed("hybrid", MOVED_ITEMS.format(threaded=True, grow=grow)) == "True True"
