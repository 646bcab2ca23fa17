"""Every operator on ints at the edges of the small range, and tests of truth."""

from transcript import below, pick, portable, rounds

ARITHMETIC = ["+", "-", "*", "//", "%", "&", "|", "^"]
COMPARISONS = ["<", "<=", "==", "!=", ">=", ">"]


def operations(symbols, in_place=True):
    made = [eval(f"lambda a, b: a {symbol} b") for symbol in symbols]
    for symbol in symbols if in_place else []:
        names = {}
        exec(f"def f(a, b):\n a {symbol}= b\n return a", names)
        made.append(names["f"])
    return made


binary = operations(ARITHMETIC) + operations(COMPARISONS, in_place=False)
shifts = operations(["<<", ">>"])

edges = [0, 1, -1, 2, -2, 7, -7]
for bits in (31, 61, 62, 63):
    edges += [2**bits - 1, 2**bits, -(2**bits), -(2**bits) - 1]
# Through a str, because the result of big arithmetic stays big even where it would fit.
edges = [int(str(edge)) for edge in edges] + [-4611686018427387903 - 1]

for a in edges:
    for b in edges:
        print(a, b, [portable(f, a, b) for f in binary])
    for count in (-1, 0, 1, 2, 30, 31, 32, 60, 61, 62, 63, 64, 65, 127, 128):
        print(a, count, [portable(f, a, count) for f in shifts])


def number():
    return pick([1, -1]) * (
        (below(1 << 20) << 42 | below(1 << 21) << 21 | below(1 << 21)) >> below(62)
    )


for _ in rounds(300):
    a, b, count = number(), number(), below(66)
    print(a, b, [portable(f, a, b) for f in binary], [f(a, count) for f in shifts])


class Judged:
    def __init__(self, verdict):
        self.verdict = verdict

    def __bool__(self):
        print("asked")
        return self.verdict


for value in (
    0,
    1,
    -1,
    True,
    False,
    None,
    "",
    "a",
    (),
    [0],
    0.0,
    2**70,
    Judged(True),
    Judged(False),
):
    print(not value, 1 if value else 2, (value and 3) == 3, (value or 4) == 4, value is None)
