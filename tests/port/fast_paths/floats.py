"""Float expressions of every shape, so that an intermediate result has every chance to escape."""

import struct

from transcript import below, pick, portable, rounds

INF = float("inf")
VALUES = [0.0, -0.0, 1.0, -1.5, 0.125, 3.0, 2.0**53, 2.0**1023, 2.0**-1022, INF, -INF, INF - INF]
OPERATORS = ["+", "-", "*", "/"]
COMPARISONS = ["<", "<=", "==", "!=", ">=", ">"]


def exact(value):
    if isinstance(value, (list, tuple)):
        return [exact(item) for item in value]
    if isinstance(value, float):
        return "nan" if value != value else struct.pack(">d", value).hex()
    return value if isinstance(value, (bool, int, str)) else type(value).__name__


binary = [eval(f"lambda a, b: a {symbol} b") for symbol in OPERATORS + COMPARISONS]
for a in VALUES:
    for b in VALUES + [0, 1, -3, 2**40]:
        print(exact([portable(f, a, b) for f in binary] + [portable(f, b, a) for f in binary]))

kept = []


class Keeper:
    """Holds on to its other operand, which must therefore be a float of its own."""

    def keep(self, other):
        kept.append(other)
        return 0.5

    __add__ = __sub__ = __mul__ = __truediv__ = keep
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = keep


def same(value):
    kept.append(value)
    return value


def expression(depth):
    if depth == 0 or below(6) == 0:
        return pick(["a", "b", "c", "a", "b", "n", "k", "2.5", "0.25", "3.0", "g"])
    left, right = expression(depth - 1), expression(depth - 1)
    shape = below(12)
    if shape == 0:
        return f"same({left})"
    if shape == 1:
        return f"({left} if a * b {pick(COMPARISONS)} c - a < b * b else {right})"
    if shape == 2:
        return f"(a * c {pick(OPERATORS)} {below(5)} {pick(['or', 'and'])} {left})"
    return f"({left} {pick(OPERATORS)} {right})"


for _ in rounds(250):
    names = {"same": same, "g": 1.75}
    exec(
        "def f(a, b, c, n, k):\n"
        f" x = {expression(3)}\n y = a * b\n y {pick(OPERATORS)}= {expression(2)}\n"
        f" return x, y, {expression(2)}, a * b + c",
        names,
    )
    kept.clear()
    result = portable(names["f"], pick(VALUES[2:6]), pick(VALUES), 0.75, below(4) + 1, Keeper())
    print(exact(result), exact([value for value in kept if isinstance(value, float)]))


def products(a, b):
    for _ in range(3):
        a = a * b + b
        yield a * b + (yield a * a - b)


steps = products(1.5, 2.5)
print(exact([next(steps)] + [steps.send(n * 0.5 + 1.0) for n in range(5)]))


def with_unset_local(a):
    if a < 0:
        unset = 1.0
    return a * a + unset


print(portable(with_unset_local, 2.0) in ("NameError", "UnboundLocalError"))
