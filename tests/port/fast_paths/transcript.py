"""What the scripts share. It behaves alike in MicroPython and CPython."""

import sys

IS_MICROPYTHON = sys.implementation.name == "micropython"

# The tests use these defaults. `micropython SCRIPT SEED SCALE` makes a longer search.
_state = int(sys.argv[1]) if len(sys.argv) > 1 else 1
SCALE = int(sys.argv[2]) if len(sys.argv) > 2 else 1


def below(limit):
    global _state
    _state = (_state * 1103515245 + 12345) % 2147483648
    return (_state >> 8) % limit


def pick(items):
    return items[below(len(items))]


def rounds(count):
    return range(count * SCALE)


def outcome(function, *args, **keywords):
    """The result, or the exception's type and message."""
    try:
        return function(*args, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def portable(function, *args):
    """As outcome, without the message, which CPython words differently."""
    try:
        return function(*args)
    except Exception as error:
        return type(error).__name__


class Like:
    """Stands for another key."""

    def __init__(self, key):
        self.key = key

    def __hash__(self):
        return hash(self.key)

    def __eq__(self, other):
        return self.key == (other.key if isinstance(other, Like) else other)

    def __repr__(self):
        return f"Like({self.key})"
