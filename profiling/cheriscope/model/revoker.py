"""The settings of CheriBSD's revoker, which malloc reads from each process's environment."""

from collections.abc import Mapping
from typing import NamedTuple

from cheriscope.errors import InputError

NUMERATOR, DENOMINATOR = "_RUNTIME_QUARANTINE_NUMERATOR", "_RUNTIME_QUARANTINE_DENOMINATOR"
_DEFAULT_SHARE = {NUMERATOR: "1", DENOMINATOR: "4"}
_TERMS = tuple(map(str, range(1, 257)))


class _Switch(NamedTuple):
    sysctl: str
    off: str
    on: str
    """These two variables outrank the sysctl."""
    states: tuple[str, str]


_SWITCHES = (
    _Switch(
        "security.cheri.runtime_revocation_async",
        "_RUNTIME_REVOCATION_SYNC_REVOKE",
        "_RUNTIME_REVOCATION_ASYNC_REVOKE",
        ("synchronous", "asynchronous"),
    ),
    _Switch(
        "security.cheri.runtime_revocation_every_free_default",
        "_RUNTIME_REVOCATION_EVERY_FREE_DISABLE",
        "_RUNTIME_REVOCATION_EVERY_FREE_ENABLE",
        ("not at every free", "at every free"),
    ),
)
SYSCTLS = tuple(switch.sysctl for switch in _SWITCHES)
VARIABLES = (*_DEFAULT_SHARE, *(name for each in _SWITCHES for name in (each.off, each.on)))


def check_settings(environment: Mapping[str, str]) -> None:
    """Refuse what malloc would die of, or would take to mean something else."""
    for name in _DEFAULT_SHARE:
        if environment.get(name, _TERMS[0]) not in _TERMS:
            raise InputError(f"{name}: {environment[name]!r} is not a number from 1 to 256")
    for switch in _SWITCHES:
        given = [name for name in (switch.off, switch.on) if name in environment]
        if len(given) > 1:
            raise InputError(f"{switch.off} and {switch.on} contradict each other")
        for name in given:
            if environment[name] != "1":
                raise InputError(f"{name} acts whatever its value; set it to 1, or leave it out")


def describe(sysctls: Mapping[str, object], environment: Mapping[str, str]) -> str:
    """The settings in effect, as far as the board has told them."""
    share = "/".join(environment.get(name, default) for name, default in _DEFAULT_SHARE.items())
    phrases = [f"sweeps when {share} of malloc's heap is in quarantine"]
    for switch in _SWITCHES:
        states = {"0": switch.states[0], "1": switch.states[1]}
        chosen = "0" if switch.off in environment else "1" if switch.on in environment else None
        if state := states.get(chosen or str(sysctls.get(switch.sysctl))):
            phrases.append(state)
    return ", ".join(phrases)
