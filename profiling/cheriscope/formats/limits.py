"""The most that a recording may hold. Each is far above real use, and stops a bad file early."""

from cheriscope.errors import InputError
from cheriscope.model.profile import SEPARATOR, Profile

MAX_LINE_BYTES = 8 << 20
LONGEST_NAME = 256 << 10
MOST_STACKS = 5_000_000
MOST_EXPANDED_BYTES = 64 << 30
MOST_EXPANSION = 500
FREELY_EXPANDED_BYTES = 32 << 20
"""Past this size, a file may not be more than MOST_EXPANSION times its compressed size."""


def limit_stacks(name: str, count: int) -> None:
    if count > MOST_STACKS:
        raise InputError(f"{name}: has more than the limit of {MOST_STACKS:,} distinct stacks")


def limit_expansion(name: str, compressed: int, expanded: int) -> None:
    if expanded > MOST_EXPANDED_BYTES:
        raise InputError(f"{name}: expands past the limit of {MOST_EXPANDED_BYTES >> 30} GiB")
    if expanded > max(FREELY_EXPANDED_BYTES, MOST_EXPANSION * compressed):
        raise InputError(
            f"{name}: expands to over {MOST_EXPANSION} times its size, which is the limit; if that"
            " is right, decompress it first"
        )


def limit_profile(name: str, profile: Profile) -> None:
    limit_stacks(name, len(profile.stacks))
    if max(map(len, profile.stacks), default=0) > LONGEST_NAME:
        long = (stack for stack in profile.stacks if len(stack) > LONGEST_NAME)
        if any(len(frame) > LONGEST_NAME for stack in long for frame in stack.split(SEPARATOR)):
            raise InputError(f"{name}: a name is over the limit of {LONGEST_NAME >> 10} KiB")
