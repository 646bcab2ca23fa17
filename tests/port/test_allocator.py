"""The allocator by itself: against a simple model, and under mixes of sizes meant to slow it."""

from pathlib import Path

import pytest

from cheriscope.programs.micropython.source import patched_source
from support.c_programs import execute, purecap_cc

pytestmark = pytest.mark.slow

PROGRAMS = Path(__file__).with_name("allocator")
MIB = 2**20
QUARANTINE = "-DMICROPY_GC_QUARANTINE=1"
SCALED = "-DMICROPY_CHERI_STAGE=3"
SMALL_BLOCKS = "-DMICROPY_BYTES_PER_GC_BLOCK=32"


def compiled(folder, name, mode, *flags):
    compiler = {
        "hybrid": ["clang-19"],
        "purecap": [purecap_cc()],
        "checked": [purecap_cc(), "--checked"],
    }[mode]
    tree = patched_source()
    sources = [PROGRAMS / f"{name}.c", PROGRAMS / "heap.c"]
    sources += [tree / f"py/{part}.c" for part in ("gc", "malloc", "memops")]
    includes = [f"-I{PROGRAMS}", f"-I{tree}"]
    result = execute(*compiler, "-O1", *flags, *includes, *sources, "-o", folder / name)
    assert (result.returncode, result.stderr) == (0, "")
    return folder / name


@pytest.mark.parametrize(
    ("mode", "flags"),
    [
        ("hybrid", ()),
        ("purecap", (SMALL_BLOCKS,)),
        ("checked", ()),
        ("checked", (QUARANTINE,)),
        ("purecap", (QUARANTINE,)),
        ("purecap", (QUARANTINE, SCALED)),
    ],
    ids=lambda value: value if isinstance(value, str) else " ".join(value),
)
def test_random_operations_agree_with_the_model(tmp_path, mode, flags):
    # So small a mark stack overflows in every collection.
    model = compiled(tmp_path, "model", mode, "-DMICROPY_ALLOC_GC_STACK_SIZE=2", *flags)
    for seed, heap_bytes in enumerate((40_001, 170_000, 600_777)):
        result = execute(model, seed, heap_bytes, 8_000 if mode == "checked" else 25_000)
        assert result.returncode == 0, result.stdout + result.stderr
        collections, refusals, finalisers = map(int, result.stdout.split())
        assert min(collections, refusals, finalisers) > 0


def counts(mixes, heap_bytes, rounds):
    result = execute(mixes, heap_bytes, rounds)
    assert result.returncode == 0, result.stdout
    rows = map(str.split, result.stdout.splitlines())
    return {name: (int(allocations), int(steps)) for name, allocations, steps in rows}


def steps_each(mixes, heap_bytes, rounds):
    return [steps / made for made, steps in counts(mixes, heap_bytes, rounds).values()]


@pytest.mark.parametrize("flags", [(), (SMALL_BLOCKS,)], ids=["default", "32-byte blocks"])
def test_no_mix_of_sizes_makes_the_search_long(tmp_path, flags):
    mixes = compiled(tmp_path, "mixes", "purecap", *flags)
    assert max(steps_each(mixes, 4 * MIB, 50_000)) <= 8

    base = counts(mixes, 4 * MIB, 20_000)
    for grown in (counts(mixes, 4 * MIB, 200_000), counts(mixes, 40 * MIB, 20_000)):
        for name, (_, steps) in grown.items():
            assert steps <= 15 * base[name][1], name


def test_the_mixes_do_make_upstreams_search_long(tmp_path):
    mixes = compiled(tmp_path, "mixes", "purecap", SCALED)
    assert min(steps_each(mixes, MIB // 2, 5_000)) > 50
