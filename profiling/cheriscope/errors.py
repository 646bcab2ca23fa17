"""The failures that a user sees as one line, without a traceback."""

import difflib
from collections.abc import Collection, Iterable


class CheriscopeError(Exception):
    """A failure whose message is complete without a traceback."""

    exit_status = 1


class InputError(CheriscopeError):
    """A bad file or argument. The message names the file, the place and the cause."""

    exit_status = 2


class RunError(CheriscopeError):
    """A build or a workload failed. The message names its log, where there is one."""


def unknown_name(kind: str, name: str, names: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the near ones or else all of them."""
    choices = list(names)
    near = difflib.get_close_matches(name, choices, n=3)
    hint = f"did you mean {' or '.join(near)}?" if near else f"choose from {', '.join(choices)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def known(kind: str, name: str, choices: Collection[str]) -> str:
    """Return `name`, or raise `unknown_name` if it is not among the choices."""
    if name not in choices:
        raise unknown_name(kind, name, choices)
    return name
