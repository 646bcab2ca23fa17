"""A capability that outlives its memory reaches the next occupant, unless it is revoked."""

import os
import textwrap

import pytest

from support.c_programs import SIGPROT
from support.interpreters import run_python
from support.stale_capabilities import PRELUDE, TO_AND_FRO

pytestmark = pytest.mark.slow

# Each defines `read`, which gives the bytes behind a stale capability.
HOLDERS = {
    "global": """
        view = stale_view()
        def read(): return bytes(view)
    """,
    "closure": """
        def enclose(view): return lambda: bytes(view)
        read = enclose(stale_view())
    """,
    "generator": """
        def suspended():
            view = stale_view()
            yield
            yield bytes(view)
        frame = suspended()
        next(frame)
        def read(): return next(frame)
    """,
    "address in the middle": """
        data = victim()
        middle = addressof(data) + SIZE // 2
        free(data)
        def read(): return bytes_at(middle, 300)
    """,
    "structure in the middle": """
        data = victim()
        layout = {"field": (uctypes.ARRAY | 0, uctypes.UINT8 | 300)}
        record = uctypes.struct(addressof(data) + SIZE // 2, layout)
        free(data)
        def read(): return bytes(record.field)
    """,
    # Only a list shrinks in place. Its items follow its type and two counts.
    "tail of a shrunk object": """
        items = [None] * 100
        (header,) = struct.unpack("P", struct.pack("O", items))
        tail = fields("PQQP", header)[3] + 400
        uctypes.bytearray_at(tail, 400)[:] = b"o" * 400
        items.clear()
        def read(): return bytes_at(tail, 400)
    """,
}

# A thread makes a stale view, waits in its own way, and reads it. No other thread can reach it.
WAITS = {
    "on a lock": "gate.acquire()",
    "asleep": "wait_until(may_read)",
    "spinning": "while not may_read: pass",
}
THREAD = """
    gate = _thread.allocate_lock()
    gate.acquire()
    is_waiting, may_read, seen = [], [], []
    def hold():
        view = stale_view()
        is_waiting.append(True)
        {wait}
        seen.append(bytes(view))
    _thread.start_new_thread(hold, ())
    wait_until(is_waiting)
    def read():
        may_read.append(True)
        gate.release()
        wait_until(seen)
        return seen[0]
"""
HOLDERS |= {f"thread {name}": THREAD.format(wait=wait) for name, wait in WAITS.items()}

# Frees far more than the heap holds, and leaves next to no other garbage.
CHURN = """
    def churn():
        items = [None] * 4000
        items.clear()
"""
SMALL_HEAP = ("-X", "heapsize=1M")


def outcome(mode, *parts, options=()):
    """What the script reports, or that it trapped on a revoked capability."""
    result = run_python(mode, PRELUDE + "\n".join(map(textwrap.dedent, parts)), options=options)
    if result.returncode == -SIGPROT and result.stderr.startswith("CHERI fault: tag\n"):
        return f"{result.stdout}trap"
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_stale_capability_never_reads_the_next_occupant(holder):
    at_once = HOLDERS[holder], "occupy(); report(read())"
    assert outcome("checked", *at_once) == "other"
    assert outcome("checked-revoke", *at_once) == "old"
    later = HOLDERS[holder], "gc.collect(); occupy(); print('reading'); report(read())"
    assert outcome("checked", *later) == "reading\nother"
    assert outcome("checked-revoke", *later) == "reading\ntrap"


def test_a_thread_cannot_carry_a_capability_past_the_collector():
    script = TO_AND_FRO, "occupy(); print('reading'); report(bytes_at(address, SIZE))"
    assert outcome("checked", *script) == "reading\nother"
    assert outcome("checked-revoke", *script) == "reading\ntrap"


def test_a_thread_that_is_reading_a_pipe_loses_its_stale_buffer(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    script = f"""
        pipe = open({str(tmp_path / "pipe")!r}, "r+b")
        data = victim(4 * SIZE)
        is_reading, has_read = [], []
        # Only their bytes come later, so the read cannot land on an object's header.
        newcomers = [bytearray(1) for _ in range(300)]
        mold, message = b"n" * SIZE, b"!" * len(data)
        def receive():
            is_reading.append(True)
            has_read.append(pipe.readinto(data))
        _thread.start_new_thread(receive, ())
        wait_until(is_reading)
        time.sleep_ms(100)
        free(data)
        gc.collect()
        for each in newcomers:
            each.extend(mold)
        pipe.write(message)
        wait_until(has_read)
        print("overwritten" if any(b"!" in each for each in newcomers) else "intact")
    """
    assert outcome("checked", script) == "overwritten"
    assert outcome("checked-revoke", script) == "trap"


def test_a_full_quarantine_forces_a_collection_before_the_heap_runs_out():
    script = """
        view = stale_view()
        address = addressof(view)
        freed = 0
        while cheri.tag(address):
            assert view[0] == ord("o")
            churn()
            freed += 4000 * 16
        print(freed)
    """
    freed = int(outcome("checked-revoke", CHURN, script, options=SMALL_HEAP))
    # The list that passes a quarter of the heap, and the next, whose allocation collects.
    assert 2**20 / 4 - 64000 < freed <= 2**20 / 4 + 2 * 64000


def test_views_stay_old_or_revoked_through_many_forced_collections():
    script = """
        addresses, seen = [], set()
        for _ in range(60):
            addresses.append(addressof(stale_view()))
            occupants.clear()
            occupy(200)
            for address in addresses:
                alias = uctypes.bytearray_at(address, SIZE)
                if not cheri.tag(address):
                    seen.add("revoked")
                else:
                    seen.add("old" if alias[500] == ord("o") else "other")
            churn()
        print(*sorted(seen))
    """
    assert "other" in outcome("checked", CHURN, script)
    assert outcome("checked-revoke", CHURN, script) == "old revoked"


@pytest.mark.parametrize("setting", ["gc.enable()", "gc.disable()"])
def test_running_out_of_memory_drains_the_quarantine(setting):
    script = f"""
        {setting}
        data = victim(100000)
        address = addressof(data)
        start = cheri.address(address)
        free(data)
        # Nothing is freed from here on, and the quarantine is far below its limit.
        blocks = [None] * 300
        print(cheri.tag(address))
        for index in range(len(blocks)):
            blocks[index] = bytearray(4000)
            if start <= cheri.address(addressof(blocks[index])) < start + 100000:
                break
        print(cheri.tag(address), index * 4000 > 2**20 // 2)
    """
    assert outcome("checked-revoke", script, options=SMALL_HEAP) == "True\nFalse True"


def test_the_hosts_revoke_mode_delays_reuse_and_protects_nothing():
    assert outcome("revoke", HOLDERS["global"], "occupy(); report(read())") == "old"
    later = "gc.collect(); occupy(); report(read())"
    assert outcome("revoke", HOLDERS["global"], later) == "other"


@pytest.mark.parametrize(("mode", "status"), [("checked", 0), ("checked-revoke", -SIGPROT)])
def test_mallocs_heap_is_revoked_too(mode, status):
    script = """
        import ffi, uctypes
        libc = ffi.open("libc.so.6")
        malloc, free = libc.func("p", "malloc", "l"), libc.func("v", "free", "p")
        block = malloc(100)
        stale = uctypes.bytearray_at(block, 100)
        free(block)
        for _ in range(1000):
            free(malloc(100000))
        stale[0] = 1
    """
    result = run_python(mode, script)
    assert result.returncode == status
    assert ("it was revoked, after its block was freed" in result.stderr) == bool(status)
