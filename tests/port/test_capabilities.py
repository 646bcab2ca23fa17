"""What capabilities mean for Python code."""

import subprocess

import pytest

from cheriscope.files import write_tree
from cheriscope.programs.micropython.catalogue import catalogue, resolve
from support.c_programs import SIGPROT
from support.interpreters import interpreter, on_lwip, outcome_of, printed, run_python

pytestmark = pytest.mark.slow

PRELUDE = "import array, cheri, gc, struct, uctypes\nfrom uctypes import addressof, bytearray_at\n"

MISUSES = {
    "overrun": ("bounds", "bytearray_at(addressof(data), 11)[10] = 1"),
    "underrun": ("bounds", "bytearray_at(addressof(data) - 1, 1)[0]"),
    "forged from an integer": ("tag", "bytearray_at(int(str(addressof(data))), 1)[0]"),
    "copied bytewise": (
        "tag",
        "copy = bytes([byte for byte in struct.pack('P', addressof(data))])\n"
        "bytearray_at(struct.unpack('P', copy)[0], 1)[0]",
    ),
    "object copied bytewise": (
        "tag",
        "len(struct.unpack('O', bytes(list(struct.pack('O', data))))[0])",
    ),
    "past an interned string": ("bounds", "bytearray_at(addressof('interned'), 10)[9]"),
    "resizing through a forged pointer": (
        "tag",
        "bytearray_at(int(str(addressof(data))), 10).append(1)",
    ),
}


@pytest.mark.parametrize("name", MISUSES)
def test_a_misuse_traps_in_checked_and_goes_unnoticed_in_hybrid(name):
    kind, misuse = MISUSES[name]
    script = f"{PRELUDE}data = bytearray(10)\n{misuse}\nprint('unnoticed')"
    assert printed("hybrid", script) == "unnoticed"
    result = run_python("checked", script)
    assert (result.returncode, result.stdout) == (-SIGPROT, "")
    assert result.stderr.startswith(f"CHERI fault: {kind}\n")


def test_a_stale_pointer_cannot_be_resized():
    # A list shrinks in place. Its items follow its type and two counts.
    script = """
items = [None] * 100
(header,) = struct.unpack("P", struct.pack("O", items))
old = bytearray_at(struct.unpack("PQQP", bytearray_at(header, 48))[3], 1600)
items.clear()
old.append(1)
"""
    result = run_python("checked", PRELUDE + script)
    assert result.returncode == -SIGPROT
    assert "gc_check_allocation" in result.stderr


@pytest.mark.parametrize("mode", ["hybrid", "purecap", "checked"])
def test_addresses_keep_their_provenance(mode):
    script = """
data = bytearray(b"abcdefg\\0")
address = addressof(data)
moved = 1 + (address + 3 - 2)
moved += 1
print(type(address) is int, moved - address, {int(str(address)): 1}[address], end=" ")
print(uctypes.bytes_at(moved, 2), uctypes.bytes_at((address | 1) & ~1, 1), end=" ")
holder = bytearray(struct.calcsize("bP"))
struct.pack_into("bP", holder, 0, 0, moved)
field = uctypes.struct(addressof(holder), {"p": (uctypes.PTR | len(holder) // 2, uctypes.UINT8)})
print(field.p[1], uctypes.bytes_at(int(field.p), 1), struct.unpack("bS", holder)[1], end=" ")
print(struct.unpack("OO", struct.pack("OO", [1], 2)), end=" ")
print(uctypes.bytes_at(array.array("P", [moved])[0], 1))
"""
    assert printed(mode, PRELUDE + script) == "True 3 1 b'de' b'a' 101 b'd' defg ([1], 2) b'd'"


def test_the_cheri_module():
    script = """
data = addressof(bytearray(10)) + 3
print(cheri.ENFORCED, cheri.tag(data), cheri.length(data), cheri.permissions(data))
print(cheri.address(data) == data, cheri.tag(int(str(data))), cheri.permissions(len))
print(cheri.base(data) and data - cheri.base(data), cheri.length([]))
"""
    assert printed("checked", PRELUDE + script) == "True True 10 rwRW\nTrue False rR\n3 48"
    assert printed("hybrid", PRELUDE + script) == "False None None None\nTrue None None\nNone None"


@pytest.mark.parametrize("stage", ["tuned", pytest.param("ported", marks=pytest.mark.full)])
def test_bounds_are_exact_and_never_overlap(stage):
    script = """
import random
random.seed(1)
live = []
for step in range(400):
    size = random.randrange(1, 2 ** random.randrange(2, 22))
    if live and step % 3 == 0:
        grown = random.choice(live)
        grown.extend(bytes(size // 8))
    else:
        live.append(bytearray(size))
        print("made", size, cheri.length(addressof(live[-1])))
    if len(live) > 12:
        live.pop(random.randrange(12))
    spans = sorted((cheri.base(addressof(each)), cheri.length(addressof(each))) for each in live)
    assert all(cheri.base(addressof(each)) == addressof(each) for each in live)
    assert all(low + length <= high for (low, length), (high, _) in zip(spans, spans[1:]))
"""
    lines = printed("checked", PRELUDE + script, stage, ["-X", "heapsize=64M"]).splitlines()
    made = [tuple(map(int, line.split()[1:])) for line in lines]
    assert max(size for size, _ in made) > 2**20
    for size, length in made:
        step = 1 if size < 2**14 else 2 ** (size.bit_length() - 12)
        assert length == -(-size // step) * step


def test_only_capabilities_keep_an_object_alive_and_from_anywhere_in_it():
    script = """
def scrub(depth):
    return [scrub(depth - 1) for _ in range(2)] and None if depth else None
def make(keep):
    return keep(addressof(bytearray(500000)))
def survives(keep):
    kept = make(keep)
    scrub(4)
    gc.collect()
    return gc.mem_alloc() > 500000
as_bytes = lambda address: int(str(address)).to_bytes(16, "little")
print(survives(as_bytes), survives(lambda address: address + 250001))
"""
    assert printed("checked", PRELUDE + script) == "False True"
    assert printed("hybrid", PRELUDE + script).startswith("True")


def test_sorting_steps_before_a_large_list_without_losing_its_tag():
    script = (
        "items = [index * 7919 % 20011 for index in range(20011)]; items.sort(); print(items[:3])"
    )
    assert printed("checked", script) == "[0, 1, 2]"


@pytest.mark.parametrize("size", ["small", pytest.param("full", marks=pytest.mark.full)])
def test_every_benchmark_gives_the_right_answer(tmp_path, size):
    for name in catalogue():
        workload = resolve(name, size=size)
        (tmp_path / name).mkdir()
        write_tree(tmp_path / name, workload.files)
        built = on_lwip("checked", "shared") if workload.needs_lwip else interpreter("checked")
        command = [built, workload.script, *workload.arguments]
        output = subprocess.check_output(command, cwd=tmp_path / name, timeout=300)
        assert outcome_of(workload, output).answer == workload.expected
