"""Make a git repository of the port: MicroPython's release, tagged, then a commit for each patch.

Edit it, and measure it with `cheriscope review --source DIR`. `cheriscope export DIR` writes its
commits back as patch files. With --program, the repository holds that program's source instead.
"""

import argparse
import shlex
from pathlib import Path

from cheriscope.cli import source_flags
from cheriscope.errors import InputError, RunError
from cheriscope.files import remove, writing
from cheriscope.messages import note
from cheriscope.programs.c import trees
from cheriscope.programs.micropython import series, user_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    text = "start from this other version or fork, and stop at any conflict for git to resolve"
    parser.add_argument("--onto", type=Path, metavar="TREE", help=text)
    source_flags.add_program(parser)


def run(args: argparse.Namespace) -> int:
    folder, is_new = args.folder, not args.folder.exists()
    if not is_new and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: is not an empty folder; choose another")
    if args.onto and args.program:
        raise InputError("--onto is for MicroPython, and not for a C program")
    project = source_flags.project(args)
    if args.onto:
        user_source.version_of(args.onto, args.onto)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        conflicts = []
        if project:
            trees.check_out(project, folder)
        elif args.onto:
            conflicts = series.check_out_onto(folder, args.onto)
        else:
            series.check_out(folder)
    except BaseException:
        for path in [folder] if is_new else list(folder.iterdir()):
            remove(path)
        raise
    if conflicts:
        raise RunError(
            f"{folder}: resolve the conflict in {', '.join(conflicts)}, then `git add` it and"
            " `git cherry-pick --continue`, until that ends"
        )
    words = ["cheriscope", "review", *(project.words if project else ()), "--source", str(folder)]
    note(f"Edit it, then: {shlex.join(words)}")
    print(folder)
    return 0
