"""Folded stacks (`main;f 12`), and FlameGraph's two-column differences (`main;f 12 15`).

What a profile counts travels in a first line, `# cheriscope {JSON} 0`. It ends in a count of zero
so that tools without comments take it for a stack that costs nothing, and sums stay right.
"""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, BinaryIO

from cheriscope.errors import InputError
from cheriscope.formats.limits import limit_stacks
from cheriscope.formats.source import InputFile, decode, line_blocks
from cheriscope.model.profile import SEMICOLON_IN_NAME, SEPARATOR, Count, Profile

MAX_COUNT_DIGITS = 30
NAMELESS_STACK = "[unknown]"

_HEADER = re.compile(r"# cheriscope (\{.*\})(?:\s+0)*")
_HEADER_FIELDS: dict[str, tuple[type, ...]] = {
    "event": (str,),
    "exact": (bool,),
    "period": (int, float),
    "sample_weight": (int, float),
    "label": (str,),
    "workload": (str,),
}
_UNLIKE_RATIO = 10
_SIDES = ("before", "after")
_NUMBER = re.compile(r"\+?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
# Rust's `[u8; 4]`, which collapsers leave as it is. No frame's name starts like " 4]".
_ARRAY_LENGTH = re.compile(r";(?= \w+\])")
_BYTE_ORDER_MARK = "\ufeff"
# A stack that begins or ends with one of these needs more than cutting at the last space.
_IRREGULAR_EDGES = frozenset(f"#{SEPARATOR}{_BYTE_ORDER_MARK} \t\N{NO-BREAK SPACE}")
_EDGES = itemgetter(0, -1)


def looks_folded(head: bytes) -> bool:
    """Whether a file that starts with `head` holds folded stacks."""
    *whole, last = decode(head).replace("\r", "\n").split("\n")
    for line in filter(None, map(str.strip, whole)):
        if _HEADER.fullmatch(line):
            return True
        if not line.startswith("#"):
            return _looks_like_stack(line)
    return _looks_like_stack(last)  # A deep stack may be longer than `head`.


def read_folded(stream: BinaryIO, name: str, columns: int | None = None) -> list[Profile]:
    """Read one profile, or two from a two-column file. `columns` overrides the guess of which."""
    reader = _FoldedReader(name, columns)
    reader.read(stream)
    return reader.profiles()


def format_folded(profile: Profile, *, header: bool = True) -> str:
    """Format the profile's stacks in sorted order, after a header that says what they count."""
    described = _description(profile) if header else {}
    lines = [_header_line(described, 1)] if described else []
    lines += [f"{_writable(s)} {format_count(n)}\n" for s, n in sorted(profile.stacks.items())]
    return "".join(lines)


def format_two_column(before: Profile, after: Profile) -> str:
    """Both profiles in the format of FlameGraph's difffolded.pl."""
    old, new = before.stacks, after.stacks
    lines = [_header_line({"before": _description(before), "after": _description(after)}, 2)]
    lines += [
        f"{_writable(stack)} {format_count(old.get(stack, 0))} {format_count(new.get(stack, 0))}\n"
        for stack in sorted(old | new)
    ]
    return "".join(lines)


def format_count(count: Count) -> str:
    """A count without an exponent, which other tools reject, and without binary rounding dust."""
    return str(count) if isinstance(count, int) else f"{Decimal(f'{count:.15g}'):f}"


def _description(profile: Profile) -> dict[str, Any]:
    values = {key: getattr(profile, key) for key in _HEADER_FIELDS}
    return {key: value for key, value in values.items() if value is not None}


def _header_line(described: dict[str, Any], columns: int) -> str:
    text = json.dumps(described, separators=(",", ":")).replace(SEPARATOR, r"\u003b")
    return f"# cheriscope {text}{' 0' * columns}\n"


def _writable(stack: str) -> str:
    if stack.startswith("#"):  # It would read back as a comment.
        return "\N{FULLWIDTH NUMBER SIGN}" + stack[1:]
    return stack or NAMELESS_STACK


def _looks_like_stack(line: str) -> bool:
    stack, count = _cut_last_word(line)
    return SEPARATOR in line or (bool(stack) and _NUMBER.fullmatch(count.lstrip("-")) is not None)


def _cut_last_word(line: str) -> tuple[str, str]:
    """Split a line into the text before its last word, blanks included, and that word."""
    word = line.rsplit(None, 1)[-1] if line and not line.isspace() else ""
    return line[: line.rfind(word)], word


@lru_cache(maxsize=1 << 14)
def _parse_count(word: str) -> Count | None:
    if not _NUMBER.fullmatch(word):
        return None
    value = Decimal(word)
    if value.adjusted() >= MAX_COUNT_DIGITS or (value and value.adjusted() < -MAX_COUNT_DIGITS):
        return None
    return int(value) if value == int(value) else float(value)


def _normalised(stack: str) -> str:
    if "[" in stack:
        stack = _ARRAY_LENGTH.sub(SEMICOLON_IN_NAME, stack)
    # Interned, so that two profiles of one program share their stacks: half the memory of a diff.
    return sys.intern(stack.strip().strip(SEPARATOR) or NAMELESS_STACK)


def _cut_counts(lines: Sequence[str]) -> tuple[Sequence[str], Sequence[str]] | None:
    """Each line before its last space, and after it. None unless all end in a whole number."""
    starts, _, words = zip(*map(str.rpartition, lines, repeat(" ")), strict=True)
    digits = "".join(words)
    are_whole = digits.isascii() and digits.isdigit() and all(words)
    return (starts, words) if are_whole and max(map(len, words)) <= MAX_COUNT_DIGITS else None


@dataclass
class _FoldedReader:
    name: str
    columns: int | None
    """The number of counts on a line. None while it could still be either 1 or 2."""
    stacks: dict[str, Count] = field(default_factory=dict)
    pairs: list[tuple[str, str, Count, Count]] = field(default_factory=list)
    """The lines that end in two numbers: stack, first number as written, and both values."""
    headers: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    commented_out: list[int] = field(default_factory=list)

    def read(self, stream: BinaryIO) -> None:
        number = 1
        for block in line_blocks(InputFile(self.name, stream, b"", [])):
            text = decode(block)
            lines = text.split("\n")
            if not lines[-1]:
                del lines[-1]
            if "\r" in text or ("[" in text and "; " in text) or not self._add_plain(lines):
                for own_number, line in enumerate(lines, number):
                    for piece in line.lstrip(_BYTE_ORDER_MARK).split("\r"):
                        self._add_line(own_number, piece)
            number += len(lines)
            limit_stacks(self.name, len(self.stacks) + len(self.pairs))

    def _add_plain(self, lines: list[str]) -> bool:
        """Add a block of lines all at once, for speed, unless one of them needs more care."""
        last = _cut_counts(lines)
        first = last if self.columns == 1 or last is None else _cut_counts(last[0])
        if first is None or last is None or not all(first[0]):
            return False
        if not _IRREGULAR_EDGES.isdisjoint(chain.from_iterable(map(_EDGES, first[0]))):
            return False
        names, counts, stacks = map(sys.intern, first[0]), map(int, last[1]), self.stacks
        if self.columns == 1:
            for stack, count in zip(names, counts, strict=True):
                stacks[stack] = stacks.get(stack, 0) + count
        else:
            self.pairs += zip(names, first[1], map(int, first[1]), counts, strict=True)
        return True

    def profiles(self) -> list[Profile]:
        if not (self.stacks or self.pairs or self.headers):
            raise InputError(f"{self.name}: holds no stacks")
        warnings = []
        if self.commented_out:
            warnings.append(
                f"{self.name}: line {self.commented_out[0]}: skipped as a comment, though it looks "
                f"like a stack ({len(self.commented_out)} such in all)"
            )
        if self.columns is None and self.pairs:
            warnings += self._guess_columns()
        if not self.pairs and self.columns != 2:
            return [self._profile(self.stacks, None, warnings)]
        before: dict[str, Count] = {}
        after: dict[str, Count] = {}
        for stack, _, old, new in self.pairs:
            if old:
                before[stack] = before.get(stack, 0) + old
            if new:
                after[stack] = after.get(stack, 0) + new
        return [self._profile(before, "before", warnings), self._profile(after, "after", [])]

    def _error(self, number: int, cause: str) -> InputError:
        return InputError(f"{self.name}: line {number}: {cause}")

    def _add_line(self, number: int, line: str) -> None:
        content = line.strip()
        if content.startswith("#"):
            self._add_comment(number, content)
        elif content:
            stack, word = _cut_last_word(line)
            count = self._count(number, word)
            if not stack:
                raise self._error(number, "a count without a stack")
            if self.columns == 1 or not self._add_pair(number, stack, count):
                stack = _normalised(stack)
                self.stacks[stack] = self.stacks.get(stack, 0) + count

    def _count(self, number: int, word: str) -> Count:
        count = _parse_count(word)
        if count is not None:
            return count
        shown = repr(word if len(word) <= 40 else "..." + word[-37:])
        if _NUMBER.fullmatch(word):
            raise self._error(number, f"count {shown} needs more than {MAX_COUNT_DIGITS} digits")
        if _NUMBER.fullmatch(word.removeprefix("-")):
            raise self._error(number, f"count {shown} is negative")
        raise self._error(number, f"expected a stack, a space and a count, but it ends in {shown}")

    def _add_pair(self, number: int, rest: str, after: Count) -> bool:
        stack, word = _cut_last_word(rest)
        before = _parse_count(word) if stack else None
        if before is not None:
            self.pairs.append((_normalised(stack), word, before, after))
            return True
        if self.columns == 2:
            raise self._error(number, "expected two counts, before and after, or a second file")
        self._settle_on_one_column()
        return False

    def _settle_on_one_column(self) -> None:
        for stem, word, _, count in self.pairs:
            stack = _normalised(f"{stem} {word}")
            self.stacks[stack] = self.stacks.get(stack, 0) + count
        self.pairs, self.columns = [], 1

    def _guess_columns(self) -> list[str]:
        """Decide whether lines like `worker 1 100` hold one count or two. Return any warnings.

        A difference seldom lists a stack twice, and its columns are of a like size.
        """
        stems, words, firsts, seconds = zip(*self.pairs, strict=True)
        repeats = len(stems) - len(set(stems))
        smaller, larger = sorted([sum(firsts), sum(seconds)])
        unlike = larger > _UNLIKE_RATIO * smaller
        if not ((repeats or unlike) and "".join(words).isdigit()):
            return []
        numbers = set(firsts)
        serial = max(numbers) - min(numbers) < len(numbers)
        doubt = f"{self.name}: every line ends in two numbers, and the first was read as"
        if 3 * repeats >= len(stems) and len(numbers) > 1 and (serial or unlike):
            self._settle_on_one_column()
            return [f"{doubt} part of a name; if it is a count, give --columns 2"]
        return [f"{doubt} a count; if it is part of a name, give --columns 1"]

    def _add_comment(self, number: int, comment: str) -> None:
        header = _HEADER.fullmatch(comment)
        if header is None:
            if SEPARATOR in comment and _parse_count(_cut_last_word(comment)[1]):
                self.commented_out.append(number)
            return
        try:
            described = json.loads(header[1])
        except (ValueError, RecursionError) as error:
            raise self._error(number, "the cheriscope header is not valid JSON") from error
        self.headers.append((number, described))
        if self.columns is None and not self.pairs:
            if all(side in described for side in _SIDES):
                self.columns = 2
            elif comment[header.end(1) :].split() == ["0"]:
                self.columns = 1

    def _profile(self, stacks: dict[str, Count], side: str | None, warnings: list[str]) -> Profile:
        if not all(stacks.values()):
            stacks = {stack: count for stack, count in stacks.items() if count}
        known: dict[str, Any] = {}
        for number, header in self.headers:
            described = header.get(side, header) if side else header
            for key, types in _HEADER_FIELDS.items():
                value = described.get(key) if isinstance(described, dict) else described
                if value is None:
                    continue
                if type(value) not in types or (float in types and not 1e-30 < value < 1e30):
                    raise self._error(number, f"the cheriscope header has a bad {key}")
                if known.setdefault(key, value) != value:
                    cause = f"{key} {value!r} cannot be mixed with the earlier {known[key]!r}"
                    raise self._error(number, cause)
        return Profile(stacks, warnings=warnings, **known)
