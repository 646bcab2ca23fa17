"""Loops over things that change meanwhile, and over subclasses of the built-in containers."""

from transcript import below, outcome, pick, rounds

for start in (-3, 0, 5, 2**61):
    for length in (-7, 0, 1, 7):
        print([list(n for n in range(start, start + length, step)) for step in (1, 3, -1, -3)])


def disturb(items):
    action = below(8)
    if action == 0:
        items.clear()
    elif action == 1 and len(items) < 40:
        items.extend(range(100, 120))
    elif action < 4 and items:
        items.pop(pick([0, -1]))
    elif action == 4:
        items.reverse()


class Disturbing:
    def __init__(self, items):
        self.items = items

    def __eq__(self, other):
        print("compared with", other)
        disturb(self.items)
        return other == 105


for _ in rounds(60):
    items, seen = list(range(below(9))), []
    for item in pick([items, iter(items)]):
        seen.append(item)
        disturb(items)
    print(seen, Disturbing(items) in items, items)

for shared in (iter([1, 2, 3, 4, 5]), iter(range(5)), iter((1, 2, 3)), iter("abc"), iter({1: 2})):
    print([(item, next(shared, None)) for item in shared], list(shared))

growing = [1]
resumed = iter(growing)
print([item for item in resumed], growing.append(2), [item for item in resumed])

# A body long enough for a label of two bytes.
exec("total = 0\nfor n in [1, 2, 3]:\n" + " total += n\n" * 60 + "else: print(total)")


def overriding(base):
    class Subclass(base):
        def __getitem__(self, index):
            return "got"

        def __setitem__(self, index, value):
            print("set")

        def __iter__(self):
            return iter("xyz")

    return Subclass


for base in (list, tuple, bytearray, dict):
    for cls in (overriding(base), type("Plain", (base,), {})):
        container = cls({0: 1, 1: 2, 2: 3} if base is dict else [0, 1, 2])
        print(outcome(exec, "c[0] = 5; a, b, d = c; print(a, b, d)", {"c": container}))
        print(container[0], [n for n in container], list(container), tuple(container))
        print([outcome(lambda c, item: item in c, container, item) for item in ("x", 1)])

for value in (-1, 0, 255, 256, True, 2**70, 1.0, None):
    data = bytearray(2)
    print(outcome(exec, "data[-1] = value", {"data": data, "value": value}), data)


class Countdown:
    def __init__(self):
        self.left = 2

    def __iter__(self):
        return self

    def __next__(self):
        self.left -= 1
        if self.left < 0:
            raise StopIteration("done")
        return self.left


def inner():
    return (yield 1)


def outer():
    for source in (inner(), [1, 2], range(2), Countdown(), map(str, inner())):
        print("returned", (yield from source))


print(list(outer()), [(a, b) for a in Countdown() for b in [7, 8]])
