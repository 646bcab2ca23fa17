"""MicroPython scripts that keep a capability after its memory is freed."""

# An object is filled with b"o" and then left behind, and the objects that follow with b"n".
PRELUDE = """
import _thread, array, cheri, gc, io, struct, time, uctypes
from uctypes import addressof, bytes_at

SIZE = 1000
occupants = []

owners = {}

def fields(layout, address):
    return struct.unpack(layout, bytes_at(address, struct.calcsize(layout)))

def victim(size=SIZE):
    # A view of a stream's buffer, which closing the stream frees.
    owner = io.BytesIO(size)
    (header,) = struct.unpack("P", struct.pack("O", owner))
    address = fields("QQP", fields("PP", header)[1])[2]
    owners[cheri.address(address)] = owner
    data = uctypes.bytearray_at(address, size)
    for start in range(0, size, 100):
        data[start : start + 100] = b"o" * 100
    return data

def free(data):
    owners.pop(cheri.address(addressof(data))).close()

def stale_view():
    data = victim()
    view = memoryview(data)
    free(data)
    return view

def occupy(count=1500):
    # Objects of one block fill every gap, whatever its size. A growing list would take some.
    mold, made = b"n" * 64, [None] * count
    for place in range(count):
        made[place] = bytearray(mold)
    occupants.append(made)

def report(seen):
    print("old" if seen == b"o" * len(seen) else "other" if b"n" * 64 in seen else seen)

def wait_until(flags):
    while not flags:
        time.sleep_ms(1)
"""

# The collector scans `shared` first, then the ballast, and the other thread's two streams last.
# That thread swaps them without allocating, so only being stopped keeps it from bringing the
# capability to a place that has been scanned.
TO_AND_FRO = """
    shared = array.array("P", [0])

    def shuttle(is_running, must_stop, tagged):
        one, other = io.BytesIO(), io.BytesIO()
        other.write(shared)
        is_running.append(True)
        while not must_stop:
            one.seek(0)
            one.write(shared)
            other.seek(0)
            other.readinto(shared)
            one, other = other, one
        copies = [shared[0]]
        other.seek(0)
        other.readinto(shared)
        tagged.append([copy for copy in copies + [shared[0]] if cheri.tag(copy)])

    def try_to_outrun_the_collector():
        ballast = [None] * 60000
        for _ in range(20):
            is_running, must_stop, tagged = [], [], []
            data = victim()
            shared[0] = addressof(data)
            _thread.start_new_thread(shuttle, (is_running, must_stop, tagged))
            wait_until(is_running)
            free(data)
            gc.collect()
            must_stop.append(True)
            wait_until(tagged)
            if tagged[0]:
                return tagged[0][0]
        return shared[0]

    address = try_to_outrun_the_collector()
"""
