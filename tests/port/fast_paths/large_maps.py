"""Maps and sets past the size at which they are indexed."""

from collections import OrderedDict

from transcript import Like, below, pick, portable, rounds


def any_key(spread):
    n = below(spread)
    whole = pick((n, -n, n << 40, n << 62, n << 70, (0x2D5B << 48) + (n << 12)))
    return pick((whole, "k%d" % n, (n, "x"), (n % 7, (n,)), n / 8, frozenset((n, -1))))


def equal_to(key):
    if isinstance(key, int):
        return pick((key, float(key), complex(key), key + (1 << 80) - (1 << 80), Like(key)))
    return pick((key, "".join(list(key)), Like(key))) if isinstance(key, str) else key


def digest(keys):
    return sorted(str(sorted(key)) if isinstance(key, frozenset) else str(key) for key in keys)


for _ in rounds(60):
    spread = pick((3, 9, 40))
    table, ordered, members = {0: 0}, OrderedDict(), set()
    for step in range(pick((30, 150, 600))):
        key = any_key(spread)
        key = int(key) if isinstance(key, float) and key == int(key) else key
        twin = equal_to(key)
        if below(3):
            table[key] = ordered[key] = step
            members.add(key)
        else:
            print(table.pop(twin, None), ordered.pop(twin, None), portable(members.remove, twin))
        if not below(50):
            table, ordered, members = table.copy(), ordered.copy(), members.copy()
            print(list(ordered.values()), (ordered and ordered.popitem()[1]) or 0)
        print(len(table), table.get(twin), twin in ordered, twin in members)
    others = {any_key(spread) for _ in range(pick((2, 200)))}
    others = {key for key in others if not isinstance(key, float)}
    for result in (members & others, others & members, members - others, others - members):
        print(digest(result))
    print(digest(members ^ others), members.isdisjoint(others), members <= members | others)
    print(hash(frozenset(members)) == hash(frozenset(list(members)[::-1])))
    print(sum(table.popitem()[1] for _ in range(len(table))), table)
    print(digest([members.pop() for _ in range(len(members))]), portable(members.pop))

for size in range(30, 45):
    table = dict.fromkeys(range(size), 1)
    print(len(table), (3, 1) in table.items(), (3, 2) in table.items(), (size, 1) in table.items())
    table.clear()
    table["again"] = 1
    print(table, len(eval("{%s}" % ",".join(map(str, range(size))))))


class Record:
    pass


record = Record()
for n in range(12000):
    setattr(record, "name%d" % n, n)
print(sum(getattr(record, "name%d" % n) for n in range(12000)), len(record.__dict__))

for _ in rounds(300):
    span = range(below(40) - 20, below(40) - 20, pick((1, 2, 5, -1, -3)))
    print([n for n in range(-22, 22) if n in span], len(span), 2.0 in span)
