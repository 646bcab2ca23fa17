"""Edits to a MicroPython tree, whose effects can be worked out by hand."""

import re
import subprocess

APPENDS = "items = []\nfor n in range(2000):\n    items.append(n)\nprint(len(items))\n"


def git(folder, *words):
    identity = ["-c", "user.name=A test", "-c", "user.email=test@example.org"]
    command = ["git", "-C", folder, *identity, *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def insert(tree, file, function, line):
    """Add a line at the top of a function, and return its number."""
    text = (tree / file).read_text()
    end = re.search(rf"^\w.*\b{function}\(.*\) \{{\n", text, re.MULTILINE).end()
    (tree / file).write_text(f"{text[:end]}    {line}\n{text[end:]}")
    return text[:end].count("\n") + 1


def idling(instructions):
    """A statement that runs exactly this many instructions."""
    return f'__asm__ volatile(".rept {instructions}; nop; .endr");'


def as_patch(tree, path):
    path.write_text(git(tree, "diff"))
    return path
