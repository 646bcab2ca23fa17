# One built-in operation, named by OPERATION. The full size has ten times the data of the small one.
# ruff: noqa: F821

import gc
import io
import os
import re
from collections import OrderedDict


def fill_and_search(keys, absent):
    table = {}
    for key in keys:
        table[key] = True
    return len(table), sum(key in table for key in absent)


def tuple_keys(n):
    return fill_and_search(((i // 50, i % 50) for i in range(n)), ((i, -i) for i in range(n)))


def string_keys(n):
    return fill_and_search(("part-%d" % i for i in range(n)), ("lost-%d" % i for i in range(n)))


def long_string_keys(n):
    table = {"k" * n: 1}
    key = "k" * (n - 1) + "j"
    return sum(key in table for _ in range(n))


def bytes_keys(n):
    keys = (i.to_bytes(4, "little") for i in range(n))
    return fill_and_search(keys, (i.to_bytes(4, "big") for i in range(n)))


def float_keys(n):
    return fill_and_search((i / n for i in range(n)), (-i / n for i in range(n)))


def complex_keys(n):
    return fill_and_search((complex(i, i) for i in range(n)), (complex(i, 0) for i in range(n)))


def big_int_keys(n):
    return fill_and_search((i << 64 for i in range(n)), (i << 65 for i in range(n)))


def frozenset_keys(n):
    large = frozenset(range(n // 2))
    pairs = (frozenset((i, n - i)) for i in range(n // 2))
    return fill_and_search(pairs, (large for _ in range(n)))


def object_keys(n):
    return fill_and_search((object() for _ in range(n)), (object() for _ in range(n)))


def attribute_names(n):
    class Record:
        pass

    record = Record()
    for i in range(n):
        setattr(record, "field%d" % i, i)
    return sum(getattr(record, "field%d" % i) for i in range(n))


def dict_deletion(n):
    window = {}
    for i in range(3 * n):
        window[i] = i
        window.pop(i - n, None)
    return sum(window.popitem()[1] for _ in range(n))


def set_deletion(n):
    waiting = set(range(n))
    for i in range(n):
        waiting.discard(i)
        waiting.add(n + i)
    return sum(waiting.pop() for _ in range(n))


def set_operations(n):
    large = set(range(n))
    small = ({i, -i} for i in range(n))
    return sum(len(each & large) + len(each - large) + each.isdisjoint(large) for each in small)


def ordered_dict(n):
    recent = OrderedDict((i, i) for i in range(n))
    for i in range(n):
        recent[i * 7 % n] = recent.pop(i * 7 % n)
    return sum(i * recent.pop(next(iter(recent))) for i in range(n))


def sorting(n):
    rows = [(i, "row") for i in range(n)]
    rows.sort()
    rows.sort(reverse=True)
    rows.sort(key=lambda row: row[0] * 7919 % n)
    return sum(i * row[0] for i, row in enumerate(rows))


def list_growth(n):
    items = []
    for i in range(n):
        items += [i, i]
        items[len(items) :] = [i]
    for _ in range(n):
        items.append(items.pop() + items.pop())
    return len(items)


def text_indexing(n):
    total = 0
    for text in ("abcd" * n, "aé€𝄞" * n):
        total += sum(ord(text[i * 7919 % len(text)]) for i in range(n))
    return total


def text_searching(n):
    text, at, found = "né, " * n, 0, 0
    while text.startswith("né", at):
        at = text.find(",", at) + 2
        found += 1
    return found, ("a" * 20 * n).find("a" * n + "b")


def text_building(n):
    text, stream, data, kept = "", io.StringIO(), bytearray(), []
    while len(text) < 10 * n:
        text += "ten léters"
        stream.write("ten léters")
        data.extend(b"ten letters")
        kept.append(str(len(kept)))
    return len(text), len(stream.getvalue()), len(data)


def reading_lines(n):
    with open("lines.tmp", "w") as out:
        out.write(("x" * 49 + "\n") * n)
    with open("lines.tmp") as source:
        whole = len(source.read())
        source.seek(0)
        lines = sum(1 for _ in source)
    os.remove("lines.tmp")
    return whole, lines


def long_matches(n):
    line = "name=" + "v," * n + ";"
    matches = re.match("name=(.*);", line), re.match("name=((?:v,|w)+);", line)
    return [len(match.group(1)) for match in matches], len(re.sub(",", "", line))


def range_members(n):
    evens = range(0, n, 2)
    return sum(i in evens for i in range(n))


def free_memory(n):
    # CPython, which gives the answers, has no such function.
    mem_free = getattr(gc, "mem_free", lambda: 1)
    kept = []
    while len(kept) < n and mem_free() > 0:
        kept.append([n])
    return len(kept)


def held_buffers(n):
    held = bytearray(100 * n)
    for _ in range(50):
        gc.collect()
    return len(held)


bm_params = {(100, 100): 800, (1000, 1000): 8000}


def bm_setup(n):
    final = None

    def run():
        nonlocal final
        final = globals()[OPERATION](n)

    return run, lambda: (n, final)
