"""Compile C with 16-byte pointers: purecap-cc, a drop-in for clang.

cheriscope cc [--checked | --c18n] CLANG_ARGUMENTS...

  --checked   enforce tags, bounds and permissions; give it to every compilation and to the link
  --c18n      when linking, send each call into the C library through a trampoline
  --imports=FILE  when linking, let the program call what this header or table declares
  --path      print the compiler's path; with --checked, that of a compiler which needs no flag
"""

import argparse

from cheriscope.building.compilers import purecap_cc
from cheriscope.cli.hand_over import hand_over

TAKES_RAW_ARGUMENTS = True

_ONE_WORD_FLAGS = ("--checked", "--c18n", "--count")


def run(args: argparse.Namespace) -> int:
    if args.passed_on in (["-h"], ["--help"]):
        print(__doc__)
    elif args.passed_on == ["--path"]:
        print(purecap_cc())
    elif sorted(args.passed_on) in ([flag, "--path"] for flag in _ONE_WORD_FLAGS):
        print(f"{purecap_cc()}{min(args.passed_on)[1:]}")
    else:
        hand_over(purecap_cc(), args.passed_on)
    return 0
