"""Turns the table of imports into checked gates, c18n trampolines and the linker's bindings.

usage: generate.py TABLE SOURCE_FOLDER BINDINGS_FOLDER
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

_NUMBERS = ("int", "long", "float", "double")
_FLOATS = ("float", "double")
_ENTRY = re.compile(r"(\w+(?:\(.*?\))?) \((.*)\) ?(\w*) : (.+)")
_KIND = re.compile(r"(\w+)(?:\((.*)\))?(\?)?")
# The run time gives a new thread its library stack.
_C18N_TARGETS = {"pthread_create": "__c18n_pthread_create"}


@dataclass(frozen=True)
class Kind:
    name: str
    details: list[str]
    optional: bool


@dataclass(frozen=True)
class Import:
    name: str
    served_by: str
    result: Kind
    arguments: list[Kind]
    how: str

    @property
    def has_generated_gate(self) -> bool:
        only_numbers = all(k.name in (*_NUMBERS, "void") for k in (self.result, *self.arguments))
        return self.how in ("waits", "longjmp") or (self.how == "" and not only_numbers)


def split_at_commas(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part]


def parse_kind(text: str) -> Kind:
    match = _KIND.fullmatch(text)
    if not match:
        raise SystemExit(f"the table of imports has a malformed kind: {text}")
    return Kind(match[1], split_at_commas(match[2] or ""), bool(match[3]))


def read_table(path: Path) -> list[Import]:
    imports = []
    for line in re.sub(r"\n +", " ", path.read_text()).splitlines():
        if not line or line.startswith("#"):
            continue
        match = _ENTRY.fullmatch(line)
        if not match:
            raise SystemExit(f"the table of imports has a malformed line: {line}")
        result, arguments = parse_kind(match[1]), list(map(parse_kind, split_at_commas(match[2])))
        for word in match[4].split():
            name, _, other = word.partition("=")
            imports.append(Import(name, other or name, result, arguments, match[3]))
    return imports


def gate_argument(name: str, kind: Kind) -> tuple[list[str], list[str]]:
    """The statements before the call, which define `NAME_given`, and those after it."""
    if kind.name in _NUMBERS:
        return [f"const {kind.name} {name}_given = {name};"], []
    if kind.name == "end":
        source = kind.details[0]
        return (
            [f"narrow {name}_end = 0;", f"const narrow {name}_given = NARROW(&{name}_end);"],
            [f"if ({name}) *(char **){name} = (char *){source} + ({name}_end - {source}_given);"],
        )
    size = kind.details[0] if kind.details else "SIZE_MAX"
    check = {
        "string": f"string_of_at_most({name}, {name}_size)",
        "in": f"readable({name}, {name}_size)",
        "out": f"writable({name}, {name}_size)",
        "handle": f"handle({name})",
        "function": f"entry_point({name})",
    }[kind.name]
    guard = f"!{name} ? 0 : " if kind.optional else ""
    before = [
        f"const size_t {name}_size __attribute__((unused)) = {guard}{size};",
        f"const narrow {name}_given = {guard}{check};",
    ]
    if kind.name != "out":
        return before, [f"keep_alive({name});"]
    written = kind.details[1] if len(kind.details) > 1 else f"{name}_size"
    return before, [f"wrote({name}, AT_MOST({name}_size, {written}));"]


def gate_result(kind: Kind) -> str:
    if kind.name == "inside":
        source = kind.details[0]
        return f"r ? (char *){source} + (r - {source}_given) : NULL"
    if kind.name == "at":
        return f"wide(r, {kind.details[0]})"
    return {"string": "wide_string(r)", "handle": "wide(r, HANDLE_BYTES)"}.get(kind.name, "r")


def gate(entry: Import) -> str:
    def c_type(kind: Kind, pointer: str) -> str:
        return kind.name if kind.name in (*_NUMBERS, "void") else pointer

    named = list(zip("abcdef", entry.arguments, strict=False))
    parameters = ", ".join(f"{c_type(kind, 'void *')} {name}" for name, kind in named) or "void"
    native = ", ".join(c_type(kind, "narrow") for kind in entry.arguments) or "void"
    native_result = c_type(entry.result, "narrow")
    steps = [gate_argument(name, kind) for name, kind in named]
    call = f"native_{entry.name}({', '.join(f'{name}_given' for name, _ in named)});"
    returns = entry.result.name != "void"
    body = [f"const {native_result} r = {call}" if returns else call]
    if entry.how == "waits":
        body = ["LEAVE();", *body, "ENTER();"]
    body = [line for before, _ in steps for line in before] + body
    body += [line for _, after in steps for line in after if entry.how or "keep_alive" not in line]
    if returns:
        body.append(f"return {gate_result(entry.result)};")
    return "\n".join(
        [
            f'{native_result} native_{entry.name}({native}) __asm__("{entry.name}");',
            f"{c_type(entry.result, 'void *')} __purecap_{entry.name}({parameters}) {{",
            *(f"    {line}" for line in body),
            "}\n",
        ]
    )


def trampoline(entry: Import) -> str:
    macro = f"{entry.how}_trampoline" if entry.how in ("setjmp", "longjmp") else "trampoline"
    registers = sum(kind.name not in _FLOATS for kind in entry.arguments)
    if entry.how == "adapter":
        registers = 6  # The table describes the adapter, not the function that it calls.
    return f"{macro} {entry.name}, {registers}, {_C18N_TARGETS.get(entry.name, entry.name)}\n"


def bindings(entry: Import) -> dict[str, list[str]]:
    """For each way of linking, lines of an import and the symbol that serves it."""
    name, ours = entry.name, f"__purecap_{entry.served_by}"
    is_direct_when_checked = entry.how in ("", "native") and not entry.has_generated_gate
    is_library_function = entry.how not in ("variable", "native")
    companion = [f"{name}.metadata {ours}.metadata"] if entry.how == "variable" else []
    return {
        "layout": [f"{name} {ours if entry.how == 'adapter' else name}"],
        "checked": [f"{name} {name if is_direct_when_checked else ours}", *companion],
        "c18n": [f"{name} {f'__c18n_trampoline.{name}' if is_library_function else name}"],
    }


def main() -> None:
    table, sources, libraries = map(Path, sys.argv[1:])
    imports = read_table(table)
    gates = (gate(entry) for entry in imports if entry.has_generated_gate)
    (sources / "gates.c").write_text("\n".join(['#include "gates/generated.h"\n', *gates]))
    trampolines = (
        trampoline(entry) for entry in imports if entry.how not in ("variable", "native")
    )
    (sources / "trampolines.S").write_text(
        "".join(['#include "c18n/trampoline.inc"\n', *trampolines])
    )
    libraries.mkdir(parents=True, exist_ok=True)
    for way in ("layout", "checked", "c18n"):
        lines = [f"{line}\n" for entry in imports for line in bindings(entry)[way]]
        (libraries / f"{way}.imports").write_text("".join(lines))


if __name__ == "__main__":
    main()
