"""Tagged floats, calls inside the VM, remembered names and members kept in arrays."""

import gc
import math
import struct

from transcript import below, outcome, pick, rounds

# Each side of the exponents that fit in the object word.
for exponent in range(0, 2048, 3):
    for fraction in (0, 1, (1 << 52) - 1):
        raw = struct.pack("<Q", below(2) << 63 | exponent << 52 | fraction)
        value = struct.unpack("<d", raw)[0]
        results = (value, value * 2.0, value / 4, -value, value + value, value - 1)
        print([None if math.isnan(each) else struct.pack("<d", each).hex() for each in results])


def compare(a, b):
    taken = ""
    if a < b:
        taken += "<"
    if not a >= b:
        taken += "!"
    while a == b:
        return taken + "="
    return taken + ("n" if a != b else "") + ("b" if a is None else "")


NUMBERS = (0, 1, -1, 2**62 - 1, -(2**62), 2**62, 0.0, -0.0, 1.0, 1e300, float("nan"), "a", None)
for a in NUMBERS:
    print([outcome(compare, a, b) for b in NUMBERS])


def counter(limit):
    try:
        for n in range(limit):
            if (yield n):
                yield from counter(n)
    finally:
        print("closed", limit)
    return limit


def descend(depth, fail=False, *rest, **named):
    if depth == 0:
        return 1 // (not fail), rest, named
    try:
        return descend(depth - 1, fail)
    finally:
        print(depth, end=" ")


for _ in rounds(100):
    generator = counter(below(6))
    print([outcome(generator.send, pick((None, None, 1))) for _ in range(below(8))])
    print(outcome(generator.throw, KeyError(1)) if below(2) else generator.close())
    print(outcome(descend, below(9), *[0, 1, 2][below(3) :]), outcome(descend, 0, extra=1))


def forever(n):
    return forever(n + 1)


print(outcome(forever, 0))


class Base:
    def name(self):
        return "base"


class Derived(Base):
    pass


def look(item):
    return outcome(lambda: item.name()), outcome(lambda: item.m3), len("ab")


item = Derived()
for step in rounds(600):
    owner, attribute = pick((Base, Derived, item, item)), pick(("name", "m%d" % below(20)))
    if below(3):
        setattr(owner, attribute, lambda *_, step=step: step)
    else:
        print(outcome(delattr, owner, attribute) is None)
    if not below(20):
        globals()["len"] = lambda _: "shadowed"
    elif not below(5):
        globals().pop("len", None)
    if not below(60):
        item = Derived()
        gc.collect()
    name, member, length = look(item)
    print(name, callable(member), length, list(item.__dict__))
