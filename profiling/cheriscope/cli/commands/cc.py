"""Compile C with 16-byte pointers: purecap-cc, a drop-in for clang.

cheriscope cc [--checked | --c18n] CLANG_ARGUMENTS...

  --checked   enforce tags, bounds and permissions; give it to every compilation and to the link
  --c18n      when linking, send each call into the C library through a trampoline
  --path      print where the compiler is, for build systems that want one word
"""

import argparse

from cheriscope.building.compilers import purecap_cc
from cheriscope.cli.hand_over import hand_over

TAKES_RAW_ARGUMENTS = True


def run(args: argparse.Namespace) -> int:
    if args.passed_on in (["-h"], ["--help"]):
        print(__doc__)
    elif args.passed_on == ["--path"]:
        print(purecap_cc())
    else:
        hand_over(purecap_cc(), args.passed_on)
    return 0
