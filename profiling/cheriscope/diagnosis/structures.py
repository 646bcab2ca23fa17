"""The layout of a C program's own structures, from its debugging information."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from io import BytesIO
from typing import Any

from cheriscope.diagnosis.source_lines import SourceLine, file_path
from cheriscope.model.project import SOURCE_ROOT
from cheriscope.symbols.elf import ElfFile

_STRUCTURE, _UNION = "DW_TAG_structure_type", "DW_TAG_union_type"
_BITS = 8


@dataclass(frozen=True)
class Field:
    name: str
    """A run of bit-fields is one field, with their names joined."""
    offset: int
    size: int
    alignment: int


@dataclass(frozen=True)
class Structure:
    name: str
    aliases: frozenset[str]
    """Its tag, and its typedefs."""
    place: SourceLine
    size: int
    fields: tuple[Field, ...]

    @property
    def padding(self) -> int:
        return self.size - sum(each.size for each in self.fields)

    def reordered(self) -> "Structure":
        """With the most aligned fields first, if that makes it smaller.

        An array at the end stays there, since the program may allocate more of it.
        """
        last = [each for each in self.fields[-1:] if each.name.endswith("[]")]
        movable = self.fields[: len(self.fields) - len(last)]
        fields, end = [], 0
        for field in [*sorted(movable, key=lambda each: -each.alignment), *last]:
            fields.append(replace(field, offset=_rounded(end, field.alignment)))
            end = fields[-1].offset + field.size
        size = _rounded(end, _alignment_of(self.size, self.fields))
        return replace(self, size=size, fields=tuple(fields)) if size < self.size else self


def structures_in(elf: ElfFile, pointer_bytes: int) -> dict[tuple[str, SourceLine], Structure]:
    """By name and place. Empty without debugging information, or where that cannot be read."""
    from elftools.elf.elffile import ELFFile

    found: dict[tuple[str, SourceLine], Structure] = {}
    # pyelftools has no one exception for damaged input, and a report is of use without these.
    with suppress(Exception):
        parsed: Any = ELFFile(BytesIO(elf.data))
        dwarf = parsed.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        for unit in dwarf.iter_CUs():
            for structure in _UnitReader(dwarf, unit, pointer_bytes).structures():
                found.setdefault((structure.name, structure.place), structure)
    return found


def _rounded(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _alignment_of(size: int, fields: Sequence[Field]) -> int:
    """That of its most aligned field, unless its size shows that it is packed."""
    return min(max((each.alignment for each in fields), default=1), size & -size or 1)


def _value(entry: Any, name: str, default: Any = None) -> Any:
    attribute = entry.attributes.get(f"DW_AT_{name}")
    return attribute.value if attribute else default


def _name_of(entry: Any) -> str:
    return str(_value(entry, "name", b"").decode(errors="replace"))


def _type_of(entry: Any) -> Any:
    return entry.get_DIE_from_attribute("DW_AT_type") if "DW_AT_type" in entry.attributes else None


class _UnitReader:
    def __init__(self, dwarf: Any, unit: Any, pointer_bytes: int) -> None:
        self._unit, self._pointer_bytes = unit, pointer_bytes
        self._path = cache(partial(file_path, unit, dwarf.line_program_for_CU(unit)))
        self._shape = cache(self._shape_of)

    def structures(self) -> Iterator[Structure]:
        top = self._unit.get_top_DIE()
        if not _value(top, "comp_dir", b"").startswith(SOURCE_ROOT.encode()):
            return
        entries = list(top.iter_children())
        typedefs: dict[int, list[str]] = {}
        for entry in entries:
            if entry.tag == "DW_TAG_typedef" and (target := _type_of(entry)):
                typedefs.setdefault(target.offset, []).append(_name_of(entry))
        for entry in entries:
            names = [*typedefs.get(entry.offset, ()), *filter(None, [_name_of(entry)])]
            if entry.tag == _STRUCTURE and names and _value(entry, "byte_size"):
                place = SourceLine(
                    self._path(_value(entry, "decl_file")), _value(entry, "decl_line")
                )
                if place.path.startswith(SOURCE_ROOT):
                    name = _name_of(entry) or names[0]
                    size = _value(entry, "byte_size")
                    yield Structure(name, frozenset(names), place, size, self._fields(entry))

    def _fields(self, record: Any) -> tuple[Field, ...]:
        fields: list[Field] = []
        members = [each for each in record.iter_children() if each.tag == "DW_TAG_member"]
        in_bits = False
        for member in members:
            kind = _type_of(member)
            size, alignment = self._shape(kind)
            offset, name = (
                _value(member, "data_member_location", 0),
                _name_of(member) or "(unnamed)",
            )
            if bits := _value(member, "bit_size"):
                from_top = _value(member, "bit_offset", 0)
                first = _value(member, "data_bit_offset", _BITS * (offset + size) - from_top - bits)
                offset, end = first // _BITS, _rounded(first + bits, _BITS) // _BITS
                if in_bits:
                    run = fields.pop()
                    name, offset, alignment = (
                        f"{run.name} {name}",
                        run.offset,
                        max(alignment, run.alignment),
                    )
                size = end - offset
            elif kind.tag == "DW_TAG_array_type" and member is members[-1]:
                name += "[]"
            elif offset % alignment:
                alignment = 1  # The structure is packed.
            in_bits = bool(bits)
            fields.append(Field(name, offset, size, _value(member, "alignment", alignment)))
        return tuple(fields)

    def _shape_of(self, kind: Any) -> tuple[int, int]:
        """A type's size and alignment."""
        if kind.tag == "DW_TAG_pointer_type":
            return self._pointer_bytes, self._pointer_bytes
        size = _value(kind, "byte_size")
        if kind.tag in (_STRUCTURE, _UNION):
            return size, _value(kind, "alignment", _alignment_of(size, self._fields(kind)))
        if size is not None:
            return size, size & -size
        size, alignment = self._shape(_type_of(kind))
        for dimension in kind.iter_children() if kind.tag == "DW_TAG_array_type" else ():
            size *= _value(dimension, "count", 0)
        return size, _value(kind, "alignment", alignment)
