"""Find wasteful code in a Morello purecap file, and patch it out.

Finds constants and integers built from the null capability, comparisons and bit tests that go
through a capability, unpaired loads and stores, and tagging with ORR and SCVALUE. With --patch, a
copy is written in which each site whose side conditions are proven is rewritten.
"""

import argparse
import difflib
import json
import sys
from pathlib import Path

from cheriscope.cli import idle_flags, outputs, reading, values
from cheriscope.codegen import findings, loading, patching, report, side_by_side
from cheriscope.codegen.code import Binary
from cheriscope.codegen.findings import Analysis
from cheriscope.codegen.side_by_side import Parts
from cheriscope.errors import InputError, unknown_name
from cheriscope.messages import note
from cheriscope.model.profile import Profile
from cheriscope.render import tables

_TABLE_ROWS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("binary", metavar="BINARY", type=Path, help="an ELF file, or its listing by objdump -d")
    flag("--profile", metavar="RECORDING", help="rank the sites by their cost in this recording")
    flag("--image", metavar="NAME", help="BINARY's file name in the recording, if it was another")
    flag("--baseline", metavar="HYBRID_BINARY", type=Path, help="show its A64 code alongside")
    flag(
        "--function",
        metavar="NAME",
        action="append",
        default=[],
        help="report only this function or opcode handler, and list it whole (repeatable)",
    )
    flag(
        "--top",
        metavar="N",
        type=values.number_from(0, 10**9),
        help=f"the rows of each ranking, or 0 for all (default: {_TABLE_ROWS}; all in JSON)",
    )
    flag("--json", action="store_true", help="print JSON")
    flag("--patch", action="store_true", help="write a patched copy to OUT")
    flag("-o", "--output", metavar="OUT", type=Path, help="the patched copy")
    reading.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    _check_arguments(args)
    program = loading.load_purecap(args.binary)
    if args.patch:
        patching.check_patchable(program)
        outputs.require_replaceable(args.output)
    baseline = loading.load_baseline(args.baseline) if args.baseline else None
    analysis = findings.analyse(program, _read_profile(args, program), args.image)
    if analysis.profile and not analysis.costs:
        images = ", ".join(
            name for name, _ in findings.unnamed_images(analysis.profile).most_common(3)
        )
        hint = f"; if it was recorded under another name ({images}), give --image" if images else ""
        raise InputError(f"{args.profile}: none of its samples lie in {args.binary}{hint}")
    parts = side_by_side.parts_of(program, analysis.owners)
    for name in args.function:
        if name not in parts.functions and name not in parts.handlers:
            raise unknown_name("function or handler", name, _few(name, parts))
    if args.patch:
        patching.write_patched(analysis, args.output)
        outputs.note_written(args.output)
    _report(args, analysis, parts, side_by_side.baseline_parts(baseline) if baseline else None)
    return 0


def _check_arguments(args: argparse.Namespace) -> None:
    if args.patch != (args.output is not None):
        raise InputError("--patch and -o OUT go together: the input is never changed")
    if args.patch and args.function:
        raise InputError("--function only narrows a report; --patch works on the whole file")
    if args.patch and str(args.output) == outputs.STANDARD_STREAM:
        raise InputError("-o must name a file: the report goes to standard output")
    outputs.check_outputs(args, [args.output], args.binary, args.profile, args.baseline)
    if args.profile is None:
        for_recordings = {"image", *idle_flags.flags_of(reading.add_reading_arguments)}
        idle_flags.warn_idle(args, for_recordings, "without --profile")


def _few(name: str, parts: Parts) -> list[str]:
    """A file has too many functions to offer them all."""
    names = [*parts.handlers, *parts.functions]
    return difflib.get_close_matches(name, names, n=5, cutoff=0)


def _read_profile(args: argparse.Namespace, program: Binary) -> Profile | None:
    if args.profile is None:
        return None
    elf = program.elf
    if args.executable is None and elf and (elf.interpreter or elf.kind == "ET_EXEC"):
        args.executable = args.binary
    profile = reading.read_profile(args.profile, args)
    if not profile.addresses:
        raise InputError(
            f"{args.profile}: has no instruction addresses; give a hwpmc log or perf script text"
        )
    return profile


def _report(
    args: argparse.Namespace, analysis: Analysis, parts: Parts, baseline: Parts | None
) -> None:
    wanted = set(args.function)
    found = [f for f in analysis.findings if not wanted or wanted & {f.function, f.handler}]
    top = (None if args.json else _TABLE_ROWS) if args.top is None else args.top or None
    listed = args.function or (report.dearest_parts(found, top) if baseline else [])
    if args.json:
        document = {"file": str(args.binary), "output": args.output and str(args.output)}
        document |= report.record(analysis, found)
        for ranking in ("functions", "handlers", *(() if args.patch else ("sites",))):
            document[ranking] = document[ranking][:top]
        document["listings"] = [report.listing_record(name, parts, baseline) for name in listed]
        print(json.dumps(document, indent=2))
    else:
        blocks = [report.idiom_table(analysis, found)] if found else []
        blocks += report.group_tables(analysis, found, top)
        if args.patch:
            blocks += report.reason_tables(found, with_shortfalls=top is None)
        elif found:
            blocks.append(report.site_table(analysis, found, top))
            blocks += report.reason_tables(found, with_shortfalls=True) if wanted else []
        blocks += [
            report.listing_table(analysis, name, parts, baseline, whole=bool(wanted))
            for name in listed
        ]
        print(tables.wrap(f"{args.binary}: {report.headline(analysis, found)}"))
        sys.stdout.writelines(f"\n{tables.to_terminal(table)}" for table in blocks)
    if args.patch:
        sys.stdout.flush()
        note(f"Wrote {args.output}. {report.NOT_RUN_ON_HARDWARE}")
