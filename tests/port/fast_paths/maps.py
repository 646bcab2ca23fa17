"""Dicts and sets keep their keys, and their order, whatever is added and removed."""

import math
from collections import OrderedDict

from transcript import Like, below, outcome, pick, rounds


class Text(str):
    pass


# The first copies are made before the names are interned, and stay apart from them.
COPIES = [f"late{n}" for n in range(8)]
NAMES = [eval(repr(copy)) for copy in COPIES] + ["append", "keys", "x", "y", ""]
print([copy is name for copy, name in zip(COPIES, NAMES)])
INTS = list(range(-3, 14)) + [17, 34, 2**61, -(2**61)]
# No tuples or None, whose hashes are addresses. No bytes: each comparison with a str prints a
# warning, and how many are made depends on caches.
OTHERS = [True, False, 1.0, 2.0, 2**63, 2**70 + 5 - 2**70, Like(3), Like("x"), "z" * 300]
POOLS = [NAMES, INTS, NAMES + COPIES, NAMES + COPIES + INTS, NAMES + COPIES + INTS + OTHERS]

for _ in rounds(4):
    for pool in POOLS:
        table, ordered, members = {}, OrderedDict(), set()
        for serial in range(90):
            key, action = pick(pool), below(10)
            if action < 5:
                table[key] = ordered[key] = serial
                members.add(key)
            elif action < 8:
                print(table.pop(key, None), ordered.pop(key, None), members.discard(key), end=" ")
            elif action == 8:
                table, ordered = table.copy(), ordered.copy()
                print(table.setdefault(key, serial), end=" ")
            elif table:
                print(table.popitem(), end=" ")
            key = pick(pick([pool, POOLS[-1]]))
            print(outcome(lambda t, k: t[k], table, key), ordered.get(key), key in members)
            if serial % 15 == 14:
                print(table, ordered, members, len(table), len(members))

# An instance joins a table of names without being compared, and merges with its equal on growth.
for twin in (Text("x"), Like("x")):
    for size in range(5):
        table = {name: 1 for name in NAMES[:size] + ["x"]}
        table[twin] = 2
        table.update({n: n for n in range(8)})
        print(len(table), table["x"])

# So do keys that have become equal.
first, second = Like(0), Like(99)
table, members = {first: 1, second: 2}, {first, second}
second.key = 0
for n in range(1, 9):
    table[n] = n
    members.add(n)
print(table, members)

# A name can be in a table that is filled at compile time, or be there only as a copy.
print("lgamma" in math.__dict__.copy(), "erfc" in dict(math.__dict__))
copy = "only_" + str(1)
names = {copy: 5}
exec(f"result = {copy} + 1\n{copy} = 7", names)
print(names["result"], names[copy], len(names))

print(outcome(lambda: {}[[]]), outcome(lambda: {1: 2}[[]]), outcome(lambda: {"a": 2}[[]]))

# The names come to lie beyond the slots that a hint can count.
large = {n: n for n in range(66000)}
for name in NAMES:
    large[name] = name
print([large[name] for name in NAMES * 2], list(large)[::5000], len(large))

pairs = {(n % 5, pick(["a", "b", 1, 1.0, True])): n for n in range(60)}
print(
    sorted(pairs.values()),
    hash((1, -2)) == hash((1.0, -2)),
    hash((2**61, "a")) == hash((2.0**61, "a")),
)
