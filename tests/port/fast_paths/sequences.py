"""Slicing, copying, repeating, indexing and searching, at each length that moves differently."""

from transcript import below, pick, portable, rounds

BOUNDS = [None, -9, -5, -1, 0, 1, 4, 5, 9]

for start in BOUNDS:
    for stop in BOUNDS:
        items = [[n] for n in range(5)]
        print([items[start:stop:step] for step in (None, 1, 2, 7, -1, -2, -7)])
        print(
            tuple(items)[start:stop], "abcde"[start:stop], b"abcde"[start:stop], [][start:stop:-1]
        )


def store(container, index, value):
    container[index] = value
    return list(container)


def remove(container, index):
    del container[index]
    return container


for index in (-(2**61), -4, -3, -1, 0, 2, 3, 2**61, True, None, "a"):
    for kind in (list, tuple, bytes, bytearray):
        for content in ([], [7, 200, 9]):
            print(portable(lambda c, i: c[i], kind(content), index), end=" ")
            print(portable(store, kind(content), index, 255), end=" ")
    print(portable(remove, [7, 8, 9], index))

# The items are objects, so a move that loses a capability's tag faults when they are printed.
for length in range(20):
    items = [[n] for n in range(length)]
    print(list(items), tuple(items), list(tuple(items)), items + items, items * below(6))
    print(tuple(items) * below(6), "ab"[: length % 3] * length, b"xyz" * length)

items = []
for serial in rounds(400):
    start, stop = below(len(items) + 1), below(len(items) + 1)
    action = below(6)
    if action == 0:
        items[start:stop] = [(serial, n) for n in range(below(24))]
    elif action == 1:
        items[start:stop] = items[start:stop][::-1]
    elif action == 2:
        del items[start : start + below(4)]
    elif action == 3:
        items.insert(start, (serial, 0))
    elif action == 4 and items:
        items.pop(start - 1)
    else:
        items = list(items)
        items.append((serial, 1))
    print(len(items), sum([(n + 1) * (a + b) for n, (a, b) in enumerate(items)]))

# Overlapping moves, at each alignment.
for length in list(range(36)) + [63, 64, 65, 127, 128, 129, 255, 256, 257, 300]:
    for _ in rounds(3):
        data = bytearray([n * 7 % 251 for n in range(length + 40)])
        view = memoryview(data)
        source, target = below(40), below(40)
        view[target : target + length] = view[source : source + length]
        other = bytearray(length + 40)
        other[target : target + length] = view[target % 16 : target % 16 + length]
        print(data.hex(), other.hex())

# A difference at each place in a comparison.
for length in list(range(1, 19)) + [31, 32, 33, 63, 64, 65]:
    plain = b"m" * length
    changed = [plain[:n] + pick([b"a", b"\xf0"]) + plain[n + 1 :] for n in range(length)]
    print([(plain < other) + 2 * other.startswith(plain) for other in changed])

MIXED = [0, 1, True, 1.0, -1, 2**70, "a", "b", "a" * 300, None, (), (1, "a"), (1.0, "a")]
for _ in rounds(200):
    left = [pick(MIXED) for _ in range(below(5))]
    right = [item if below(4) else pick(MIXED) for item in left] + [0][: below(5) // 4]
    wanted = pick(MIXED)
    print(left == right, tuple(left) in [tuple(right)], wanted in left, wanted in tuple(right))
    print(left.count(wanted), portable(left.index, wanted))


def unpack(values):
    a, b, c = values
    return c, b, a


print([portable(unpack, values) for values in ((), (1, 2), (1, 2, 3), (1, 2, 3, 4), [1, 2, 3])])
