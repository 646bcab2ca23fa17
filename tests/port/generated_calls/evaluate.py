"""Evaluates each line of a file in MicroPython, and prints how far it has got.

The classes here are for those lines: subclasses of built-in types, and objects that misbehave.
"""

import gc
import io
import sys
from collections import OrderedDict, deque, namedtuple

MODULES = """
array binascii cmath collections cryptolib deflate errno hashlib heapq io json math random re struct
""".split()  # noqa: SIM905
Pair = namedtuple("Pair", ("left", "right"))
containers = []


def held(container):
    """Puts a container within the reach of a Meddler."""
    containers.append(container)
    return container


def meddle(grow):
    if not containers:
        return
    for container in containers:
        if isinstance(container, (list, dict, set)):
            container.clear()
        if isinstance(container, bytearray):
            container[:] = b"x" * 300 * grow
        elif isinstance(container, io.BytesIO):
            container.close()
        elif grow and isinstance(container, list):
            container.extend(range(300))
        elif grow and isinstance(container, (dict, set)):
            container.update({n: n for n in range(grow * 20)})
    containers.clear()
    gc.collect()


def meddling(result):
    def method(self, *_args):
        self.patience -= 1
        if self.patience < 0:
            meddle(self.grow)
        return result() if callable(result) else result

    return method


class Meddler:
    """After `patience` uses, empties each held container. With `grow`, fills it again."""

    def __init__(self, patience=0, grow=0):
        self.patience, self.grow = patience, grow

    __eq__ = __gt__ = meddling(False)
    __lt__ = __bool__ = __call__ = meddling(True)
    __hash__ = __int__ = __len__ = meddling(2)
    __float__ = meddling(2.0)
    __repr__ = __str__ = meddling("meddler")
    __iter__ = meddling(lambda: iter((1, 2)))


class Agreeable(Meddler):
    __eq__ = meddling(True)
    __hash__ = meddling(2)


class Liar:
    """Answers whatever it is asked with one value."""

    def __init__(self, answer):
        self.answer = answer

    def say(self, *_args):
        return self.answer

    __len__ = __hash__ = __int__ = __float__ = __complex__ = __bool__ = __repr__ = __str__ = say
    __call__ = __reversed__ = __dir__ = __lt__ = keys = say

    def __getitem__(self, index):
        return (1, 2, 3, 4, 5)[index]


class Stream(io.IOBase):
    """A stream that answers every request with one value."""

    def __init__(self, answer):
        self.answer = answer

    readinto = write = ioctl = Liar.say


def sub(base, *args):
    return type("Sub", (base,), {})(*args)


def bare(base):
    """An instance whose built-in base has not been made."""
    return object.__new__(type("Bare", (base,), {}))


def cyclic(container):
    if isinstance(container, dict):
        container[1] = container
    else:
        container.append(container)
    return container


def nested(kind):
    inner = kind()
    for _ in range(3000):
        inner = kind((inner,))
    return inner


def chained(wrap):
    inner = (1, 2)
    for _ in range(3000):
        inner = wrap(inner)
    return inner


def closed(stream):
    stream.close()
    return stream


def store(container, index, value):
    container[index] = value
    return container


def delete(container, index):
    del container[index]


class Slices:
    def __getitem__(self, index):
        return index


def use(result):
    """A result that was made wrongly may do no harm until it is looked at."""
    for look in (repr, hash, len, lambda each: list(zip(range(50), each))):
        try:  # noqa: SIM105
            look(result)
        except Exception:
            pass


def evaluate(path, first):
    names = {name: __import__(name) for name in MODULES}
    names.update(globals(), OrderedDict=OrderedDict, deque=deque, slices=Slices())
    with open(path) as lines:
        for number, line in enumerate(lines):
            if number >= first:
                print("call", number)
                containers.clear()
                try:
                    use(eval(line, dict(names)))
                except (TypeError, AttributeError):
                    continue
                except BaseException:
                    pass
                print("accepted")
    print("end")


if __name__ == "__main__":
    evaluate(sys.argv[1], int(sys.argv[2]))
