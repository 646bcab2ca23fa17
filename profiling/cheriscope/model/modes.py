"""Modes (an ABI with its run-time protections) and stages (cumulative compile-time switches)."""

from dataclasses import dataclass

from cheriscope.errors import known


@dataclass(frozen=True)
class Mode:
    name: str
    summary: str
    pointer_bytes: int
    host_flags: tuple[str, ...] | None
    """purecap-cc's own flags, or None where the host uses plain clang."""
    board_abi: str | None
    """The value of Morello clang's -mabi."""
    c18n: bool = False
    revoke: bool = False
    """The Python heap has a quarantine, and on a board the kernel's revoker is on."""
    refused_on_host: str | None = None
    refused_on_board: str | None = None
    measurable: bool = True
    """False where the mode's cost says nothing about CHERI's."""
    host_link_flags: tuple[str, ...] = ()
    """Those of purecap-cc's flags that only the link needs."""
    revoker: str | None = None
    """The algorithm with which the checked run time revokes malloc's heap."""
    isolates: bool = False
    """Whether the host enforces its compartments."""


def _checked(
    name: str, summary: str, on_board: str, *, isolates: bool = False, revoker: str | None = None
) -> Mode:
    return Mode(
        name,
        f"{summary}, for tests",
        16,
        ("--checked", "--c18n") if isolates else ("--checked",),
        None,
        revoke=bool(revoker),
        refused_on_board=f"the hardware does the checking; use {on_board}",
        measurable=False,
        host_link_flags=(f"--revoke={revoker}",) if revoker else (),
        revoker=revoker,
        isolates=isolates,
    )


@dataclass(frozen=True)
class Stage:
    name: str
    summary: str
    level: int
    """The value of MICROPY_CHERI_STAGE."""


MODES = {
    mode.name: mode
    for mode in (
        Mode("hybrid", "64-bit pointers: the baseline", 8, None, "aapcs"),
        Mode("purecap", "16-byte pointers; c18n and revocation off", 16, (), "purecap"),
        Mode(
            "c18n",
            "purecap, with each library call through a trampoline",
            16,
            (),
            "purecap",
            c18n=True,
            host_link_flags=("--c18n",),
        ),
        Mode(
            "revoke",
            "purecap, with freed memory quarantined until a sweep",
            16,
            (),
            "purecap",
            revoke=True,
        ),
        Mode(
            "benchmark",
            "purecap's layout with integer branches",
            16,
            None,
            "purecap-benchmark",
            refused_on_host="it exists to avoid a Morello stall, which the host does not have",
        ),
        _checked("checked", "tags, bounds and permissions enforced in software", "purecap"),
        _checked(
            "checked-c18n", "checked, with each static library isolated", "c18n", isolates=True
        ),
        _checked(
            "checked-revoke",
            "checked, with stale capabilities revoked",
            "revoke",
            revoker="barrier",
        ),
        _checked(
            "checked-stop", "the same, sweeping with the world stopped", "revoke", revoker="stop"
        ),
        _checked(
            "checked-concurrent",
            "the same, sweeping in two passes",
            "revoke",
            revoker="concurrent",
        ),
    )
}
BASELINE_MODE = MODES["hybrid"]

STAGES = {
    stage.name: stage
    for stage in (
        Stage("ported", "only what correctness needs; upstream's tunables", 0),
        Stage("block", "the heap's block size follows the pointer size", 1),
        Stage("frame", "so does the limit for frames on the C stack", 2),
        Stage("scaled", "so does every other size-derived tunable, the heap first", 3),
        Stage("tuned", "our own optimisations, in hybrid too", 4),
    )
}
DEFAULT_STAGE = STAGES["tuned"]
NO_STAGE = Stage("", "a C program has its own settings, and no stages", -1)
OTHER_STAGE = Stage("other", "an interpreter that is not ours is measured as it is", -1)


def find_mode(name: str) -> Mode:
    return MODES[known("mode", name, MODES)]


def is_measurable(configuration: str) -> bool:
    """Whether the cost of a configuration, named as in `purecap@tuned`, is worth reporting."""
    mode = MODES.get(configuration.partition("@")[0])
    return mode is None or mode.measurable or is_other(configuration)


def is_hybrid(configuration: str) -> bool:
    return configuration.partition("@")[0] == BASELINE_MODE.name and not is_other(configuration)


def is_other(configuration: str) -> bool:
    """Whether it is an interpreter that is not ours, named as in `python3@other`."""
    return configuration.partition("@")[2] == OTHER_STAGE.name


def configuration_name(mode: str, stage: str) -> str:
    return f"{mode}@{stage}" if stage else mode


def find_stage(name: str) -> Stage:
    return STAGES[known("stage", name, STAGES)]
