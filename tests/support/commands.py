"""Runs the real command line."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CHERISCOPE = [sys.executable, "-m", "cheriscope"]


def cheriscope(*arguments, status=0, stdin=None, env=None, cwd=None, timeout=1500):
    """Run a command that must end with `status` (None for any), and never with a traceback."""
    if isinstance(stdin, bytes):
        stdin = stdin.decode("utf-8", "surrogateescape")
    result = subprocess.run(
        [*CHERISCOPE, *map(str, arguments)],
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
        check=False,
    )
    assert str(Path("cheriscope", "cli", "__init__.py")) not in result.stderr, result.stderr
    assert status is None or result.returncode == status, result.stderr + result.stdout[-2000:]
    return result
