# Allocates, writes, reads and frees blocks of BLOCK_BYTES, and times each phase for one block.
# Each size fills the same batch, which leaves most of the default heap free.
# ruff: noqa: F821

import gc

from _profiling import clock_ns

BATCH_BYTES = 512 * 1024
CACHE_LINE_BYTES = 64
BURIED_FRAMES = 8

bm_unit = "ns"
bm_series = {"allocate": [], "write": [], "read": [], "free": []}


def allocate(blocks):
    for index in range(len(blocks)):
        blocks[index] = bytearray(BLOCK_BYTES)


def write(blocks):
    for block in blocks:
        for offset in range(0, BLOCK_BYTES, CACHE_LINE_BYTES):
            block[offset] = offset % 251


def read(blocks):
    total = 0
    for block in blocks:
        for offset in range(0, BLOCK_BYTES, CACHE_LINE_BYTES):
            total += block[offset]
    return total


def free(blocks):
    # Only a collection frees an object.
    for index in range(len(blocks)):
        blocks[index] = None
    gc.collect()


def timed(name, phase, blocks):
    started = clock_ns()
    returned = phase(blocks)
    bm_series[name].append((clock_ns() - started) / len(blocks))
    return returned


def buried(name, phase, blocks, frames=BURIED_FRAMES):
    """Times the phase further down the C stack than a collection will look.

    A word that it left there would keep a block alive in some builds, and scanning that block
    takes six times as long as freeing it.
    """
    return buried(name, phase, blocks, frames - 1) if frames else timed(name, phase, blocks)


bm_params = {(100, 100): (2,), (1000, 1000): (30,)}


def bm_setup(params):
    total = 0

    def run():
        nonlocal total
        blocks = [None] * (BATCH_BYTES // BLOCK_BYTES)
        for _ in range(params[0]):
            buried("allocate", allocate, blocks)
            buried("write", write, blocks)
            total += buried("read", read, blocks)
            timed("free", free, blocks)

    return run, lambda: (params[0], total)
