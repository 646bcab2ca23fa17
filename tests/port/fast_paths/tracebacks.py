"""An exception reaches the right handler, with the right lines, after opcodes that save no ip."""

import io
import sys

import micropython
from transcript import below, pick, rounds

QUIET = [
    "n = n + 1",
    "x = x * x - x",
    "items[0] = items[1]",
    "box.value = box.value",
    "n = len is None",
    "a, b = pair",
    "total = limit",
]
RAISING = [
    "n = n // 0",
    "x = x * x / 0",
    "n = 1 << -limit",
    "items[5]",
    "items[5] = 1",
    "table[1]",
    "table[items] = 1",
    "box.absent",
    "box.absent()",
    "items.value = 1",
    "absent",
    "unset",
    "x * x + unset",
    "captured",
    "del unset",
    "a, b, n = pair",
    "n = -items",
    "n = not bad",
    "n = bad or 1",
    "n = bad and 1",
    "if bad: pass",
    "if not bad: pass",
    "for a in bad: pass",
    "for a in n: pass",
    "for a in failing(): pass",
    "yield from failing()",
    "raise StopIteration",
    "raise",
    "with n: pass",
    "import absent",
]


class Box:
    value = 0

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        print("exit", kind)
        return below(3) == 0


class Bad:
    def __bool__(self):
        raise ValueError("truth")

    def __iter__(self):
        return self

    def __next__(self):
        raise ValueError("next")


def failing():
    yield 1
    raise KeyError("generator")


def report(error):
    text = io.StringIO()
    sys.print_exception(error, text)
    print([line for line in text.getvalue().split("\n") if __file__ not in line])


def block(depth, in_loop):
    lines = []
    for _ in range(1 + below(3)):
        shape = below(11 if depth else 6)
        if shape < 3:
            lines.append(pick(QUIET))
        elif shape < 5:
            lines.append(pick(RAISING))
        elif shape == 5:
            lines.append(pick(["yield n", "return n"] + ["break", "continue"] * in_loop))
        elif shape == 6:
            lines += [f"for a in {pick(['items', 'steps', 'pair'])}:"] + block(depth - 1, True)
        elif shape == 7:
            lines += ["with box:"] + block(depth - 1, in_loop)
        else:
            lines += ["try:"] + block(depth - 1, in_loop)
            handler = ["finally:"] if shape == 8 else ["except Exception as e:", " report(e)"]
            lines += handler + block(depth - 1, in_loop)
    return [" " + line for line in lines]


def run(head, body):
    names = {"report": report, "failing": failing, "limit": 3, "bad": Bad()}
    source = [
        "def f(n, x, items, pair, steps, table, box):",
        " if n is None: unset = captured = lambda: captured; yield",
    ]
    exec("\n".join(source + head + body), names)
    box = Box()
    box.value = 1
    steps = names["f"](1, 1.5, [1, 2], (1, 2), range(2), {}, box)
    try:
        while True:
            print(next(steps))
            if below(4) == 0:
                print(steps.throw(OSError("thrown")))
    except Exception as error:
        report(error)


# With many locals, the later ones are loaded by a different opcode.
CROWD = [" " + " = ".join([f"v{n}" for n in range(20)]) + " = 0", " if n is None: far = 0"]
for statement in RAISING:
    run([], [" " + pick(QUIET), " " + statement])
run(CROWD, [" n = n + 1", " far"])
for _ in rounds(200):
    run([], block(3, False))


def without_heap(make):
    micropython.heap_lock()
    try:
        make(1.5)
    except MemoryError:
        print("no memory")
    finally:
        micropython.heap_unlock()


for body in ("lambda: 1", "lambda a=1: 1", "lambda: x", "x * 1j", "[x]"):
    without_heap(eval(f"lambda x: {body}"))
