# The probe that the paper describes: nothing but the list slicing of fannkuch and nqueens.


def shuffle(rounds):
    items = list(range(8))
    for step in range(rounds):
        cut = 1 + step % 7
        items[: cut + 1] = items[cut::-1]
        items = items[:]
    return items


bm_params = {(100, 100): (2000,), (1000, 1000): (50000,)}


def bm_setup(params):
    order = None

    def run():
        nonlocal order
        order = shuffle(params[0])

    return run, lambda: (params[0], order)
