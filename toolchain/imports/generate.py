"""Turns tables of imports into checked gates, c18n trampolines and the linker's bindings."""

import argparse
import re
import string
from dataclasses import dataclass
from pathlib import Path

_FLOATS = {"float": "float", "double": "double"}
_NUMBERS = {"int": "int", "long": "long", "extended": "long double", **_FLOATS}
_CHECKS = {
    "string": "string_of_at_most({0}, {0}_size)",
    "wcs": "wcs_of_at_most({0}, {0}_size)",
    "in": "readable({0}, {0}_size)",
    "out": "writable({0}, {0}_size)",
    "handle": "handle({0})",
    "token": "NARROW({0})",
    "function": "entry_point({0})",
}
_KINDS = {*_NUMBERS, *_CHECKS, "void", "end", "pointer", "inside", "at"}
_GENERATED = ("", "waits", "data")
_VARIABLES = ("variable", "copy", "data")
_ARGUMENT_REGISTERS = 6
_ENTRY = re.compile(r"(\w+(?:\(.*?\))?) \((.*)\) ?(\w*) : (.+)")
_KIND = re.compile(r"(\w+)(?:\((.*)\))?(\?)?")
# The run time gives a new thread its library stack.
_C18N_TARGETS = {"pthread_create": "__c18n_pthread_create", "thrd_create": "__c18n_thrd_create"}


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

    @property
    def registers(self) -> int:
        """How many integer registers its arguments take."""
        if self.how == "adapter":
            return _ARGUMENT_REGISTERS  # The table describes the adapter, not what it calls.
        return sum(kind.name not in _FLOATS for kind in self.arguments)

    @property
    def has_trampoline(self) -> bool:
        """A trampoline changes stacks, and so would leave behind any argument on the old one."""
        on_stack = self.registers > _ARGUMENT_REGISTERS or any(
            kind.name == "extended" for kind in self.arguments
        )
        return self.how not in (*_VARIABLES, "native") and not on_stack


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
    if not match or match[1] not in _KINDS:
        raise ValueError(f"{text!r} is no kind of argument or result")
    return Kind(match[1], split_at_commas(match[2] or ""), bool(match[3]))


def parse_line(line: str, *, is_users: bool) -> list[Import]:
    match = _ENTRY.fullmatch(line)
    if not match:
        raise ValueError("it is not of the form RESULT (ARGUMENT, ...) : NAME")
    result, arguments = parse_kind(match[1]), list(map(parse_kind, split_at_commas(match[2])))
    if is_users and (match[3] not in _GENERATED or any(k.name == "pointer" for k in arguments)):
        raise ValueError("it needs code of its own; write that as a function of the program")
    names = (word.partition("=") for word in match[4].split())
    return [Import(name, other or name, result, arguments, match[3]) for name, _, other in names]


def read_table(path: Path, *, is_users: bool) -> list[Import]:
    imports = []
    line = ""
    try:
        for line in re.sub(r"\n +", " ", path.read_text(encoding="utf-8-sig")).splitlines():
            if line.strip() and not line.startswith("#"):
                imports += parse_line(line.strip(), is_users=is_users)
    except OSError as error:
        raise SystemExit(f"purecap-cc: error: {path}: {error.strerror}") from error
    except ValueError as error:
        raise SystemExit(f"purecap-cc: error: {path}: in {line!r}: {error}") from error
    return imports


def gate_argument(name: str, kind: Kind) -> tuple[list[str], list[str]]:
    """The statements before the call, which define `NAME_given`, and those after it."""
    if kind.name in _NUMBERS:
        return [f"const {_NUMBERS[kind.name]} {name}_given = {name};"], []
    if kind.name == "end":
        source = kind.details[0]
        return (
            [f"narrow {name}_end = 0;", f"const narrow {name}_given = NARROW(&{name}_end);"],
            [f"if ({name}) *(char **){name} = (char *){source} + ({name}_end - {source}_given);"],
        )
    size = kind.details[0] if kind.details else "SIZE_MAX"
    guard = f"!{name} ? 0 : " if kind.optional else ""
    before = [
        f"const size_t {name}_size __attribute__((unused)) = {guard}{size};",
        f"const narrow {name}_given = {guard}{_CHECKS[kind.name].format(name)};",
    ]
    if kind.name != "out":
        return before, [f"keep_alive({name});"]
    written = kind.details[1] if len(kind.details) > 1 else f"{name}_size"
    return before, [f"wrote({name}, AT_MOST({name}_size, {written}));"]


def gate_result(kind: Kind, buffers: list[str]) -> str:
    if kind.name == "inside":
        source = kind.details[0]
        return f"r ? (char *){source} + (r - {source}_given) : NULL"
    if kind.name in ("handle", "token"):
        return "wide(r, HANDLE_BYTES)"
    if kind.name in _NUMBERS:
        return "r"
    own = f"wide(r, {kind.details[0]})" if kind.name == "at" else f"wide_{kind.name}(r)"
    return " ?: ".join([*(f"within({name}, r)" for name in buffers), own])


def gate(entry: Import) -> str:
    def c_type(kind: Kind, pointer: str) -> str:
        return {**_NUMBERS, "void": "void"}.get(kind.name, pointer)

    named = list(zip(string.ascii_lowercase, entry.arguments, strict=False))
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
        buffers = [name for name, kind in named if kind.name in ("string", "wcs", "in", "out")]
        body.append(f"return {gate_result(entry.result, buffers)};")
    return "\n".join(
        [
            f'{native_result} native_{entry.name}({native}) __asm__("{entry.name}");',
            f"{c_type(entry.result, 'void *')} __purecap_{entry.name}({parameters}) {{",
            *(f"    {line}" for line in body),
            "}\n",
        ]
    )


def bounds_of_data(entry: Import) -> str:
    return f"LIBRARY_DATA({entry.name}, {entry.result.details[0]});\n"


def trampoline(entry: Import) -> str:
    macro = f"{entry.how}_trampoline" if entry.how in ("setjmp", "longjmp") else "trampoline"
    return f"{macro} {entry.name}, {entry.registers}, {_C18N_TARGETS.get(entry.name, entry.name)}\n"


def bindings(entry: Import) -> dict[str, list[str]]:
    """For each way of linking, lines of an import and the symbol that serves it."""
    name, ours = entry.name, f"__purecap_{entry.served_by}"
    is_direct_when_checked = entry.how in ("", "native", "data") and not entry.has_generated_gate
    companion = [f"{name}.metadata {ours}.metadata"] if entry.how in _VARIABLES else []
    return {
        "layout": [f"{name} {ours if entry.how in ('adapter', 'copy') else name}"],
        "checked": [f"{name} {name if is_direct_when_checked else ours}", *companion],
        "c18n": [f"{name} {f'__c18n_trampoline.{name}' if entry.has_trampoline else name}"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="the folder for the generated code")
    parser.add_argument("bindings", type=Path, help="the folder for the bindings")
    parser.add_argument("--beside", type=Path, help="bindings to which a user's tables add")
    parser.add_argument("tables", type=Path, nargs="+", help="the first to list a name decides")
    args = parser.parse_intermixed_args()
    known = set(args.beside.read_text().split()) if args.beside else set()
    listed = [each for path in args.tables for each in read_table(path, is_users=bool(known))]
    by_name = {entry.name: entry for entry in reversed(listed) if entry.name not in known}
    imports = sorted(by_name.values(), key=lambda entry: entry.name)
    for name, header, pieces in (
        ("gates.c", "gates/generated.h", (gate(e) for e in imports if e.has_generated_gate)),
        ("variables.c", "checked/data.h", (bounds_of_data(e) for e in imports if e.how == "data")),
        (
            "trampolines.S",
            "c18n/trampoline.inc",
            (trampoline(e) for e in imports if e.has_trampoline),
        ),
    ):
        (args.sources / name).write_text("".join([f'#include "{header}"\n', *pieces]))
    args.bindings.mkdir(parents=True, exist_ok=True)
    for way in ("layout", "checked", "c18n"):
        lines = [f"{line}\n" for entry in imports for line in bindings(entry)[way]]
        (args.bindings / f"{way}.imports").write_text("".join(lines))


if __name__ == "__main__":
    main()
