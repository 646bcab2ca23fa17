# One KIND of arithmetic in a loop. Only libm's needs a library for the arithmetic itself.
# ruff: noqa: F821

from array import array
from math import cos, exp, sin, tan

CELLS = 256


def integers(steps):
    value = 1
    for step in range(steps):
        value = (value * 31 + step - value // 7) % 1000003
    return value


def floats(steps):
    value = 0.0
    for step in range(steps):
        value = value * 0.5 + step / 3.0 - 1.25
    return "{:.3f}".format(value)


def arrays(steps):
    cells = array("i", range(CELLS))
    for step in range(steps):
        cells[step % CELLS] = (cells[step * 7 % CELLS] + cells[(step + 1) % CELLS]) % 10007
    return sum(cells)


def libm(steps):
    total = 0.0
    for step in range(steps):
        angle = step / steps
        total += sin(angle) + cos(angle) + tan(angle) + exp(angle)
    return "{:.3f}".format(total)


KERNELS = {"integers": integers, "floats": floats, "arrays": arrays, "libm": libm}

bm_params = {(100, 100): (2000,), (1000, 1000): (100000,)}


def bm_setup(params):
    value = None

    def run():
        nonlocal value
        value = KERNELS[KIND](params[0])

    return run, lambda: (params[0], value)
