"""Compile C with 16-byte pointers: purecap-cc, a drop-in for clang.

cheriscope cc [--checked] [--c18n] [--revoke[=HOW]] CLANG_ARGUMENTS...

  --checked   enforce tags, bounds and permissions; give it to every compilation and to the link
  --revoke    with --checked, when linking: revoke freed memory by stop, concurrent or barrier
  --c18n      with --checked, everywhere: make each static library a compartment that isolates;
              alone, when linking: send each call into the C library through a trampoline
  --policy=FILE   with both, when linking: group the libraries, and limit what they import
  --imports=FILE  when linking, let the program call what this header or table declares
  --path      print the compiler's path; with any of the first three, that of one which has them
"""

import argparse
from pathlib import Path

from cheriscope.building.compilers import purecap_cc
from cheriscope.cli.hand_over import hand_over
from cheriscope.errors import InputError
from cheriscope.model.modes import MODES

TAKES_RAW_ARGUMENTS = True

# What each flag adds to the name of a compiler that has it, in the order of those names.
_ONE_WORD_FLAGS = {
    **{f"--{name}": name for name in ("checked", "c18n", "count")},
    **{f"--revoke={mode.revoker}": mode.revoker for mode in MODES.values() if mode.revoker},
    "--revoke": "barrier",
}


def run(args: argparse.Namespace) -> int:
    if args.passed_on in (["-h"], ["--help"]):
        print(__doc__)
    elif "--path" in args.passed_on:
        print(_compiler_with([flag for flag in args.passed_on if flag != "--path"]))
    else:
        hand_over(purecap_cc(), args.passed_on)
    return 0


def _compiler_with(flags: list[str]) -> Path:
    words = [word for flag, word in _ONE_WORD_FLAGS.items() if flag in flags]
    compiler = Path("-".join([str(purecap_cc()), *words]))
    if len(words) != len(flags) or not compiler.exists():
        raise InputError(f"--path: there is no compiler with {' '.join(flags)}")
    return compiler
