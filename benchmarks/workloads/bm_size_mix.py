# Meant to make the allocator's search long: it leaves the heap full of small holes, then asks for
# sizes that fit few of them. The full size makes ten times the allocations of the small one.

import gc

SURVIVORS = 4000
REPLACED = 200


def leave_holes():
    pairs = [(bytes(8), bytes(8 + index % 3 * 40)) for index in range(SURVIVORS)]
    kept = [pair[0] for pair in pairs]
    pairs.clear()
    gc.collect()
    return kept


def churn(rounds):
    live = [b""] * REPLACED
    state = 1
    for _ in range(rounds):
        state = (state * 75 + 74) % 65537
        least = 32 << state % 7
        live[state // 7 % REPLACED] = bytearray(least + state % least)
    return sum(len(each) for each in live)


bm_params = {(100, 100): (10000,), (1000, 1000): (100000,)}


def bm_setup(params):
    kept = leave_holes()
    total = None

    def run():
        nonlocal total
        total = churn(params[0])

    return run, lambda: (params[0], (len(kept), total))
