"""Runs the real command line."""

import os
import subprocess
import sys
from pathlib import Path

from support import command_server

CHECKOUT = Path(__file__).resolve().parents[2]
CHERISCOPE = [sys.executable, "-m", "cheriscope"]


def cheriscope(*arguments, status=0, stdin=None, env=None, cwd=None, timeout=1500):
    """Run a command that must end with `status` (None for any), and never with a traceback."""
    words, merged = list(map(str, arguments)), {**os.environ, **(env or {})}
    environment = {name: value for name, value in merged.items() if value is not None}
    if not isinstance(stdin, bytes):
        stdin = (stdin or "").encode("utf-8", "surrogateescape")
    if any(name.startswith(("PYTHON", "LC_", "LANG")) for name in env or ()):
        # Python reads these as it starts.
        options = {"env": environment, "cwd": cwd, "timeout": timeout, "capture_output": True}
        done = subprocess.run([*CHERISCOPE, *words], input=stdin, check=False, **options)
        ended, *outputs = done.returncode, done.stdout, done.stderr
    else:
        ended, *outputs = command_server.run(words, stdin, environment, cwd, timeout)
    stdout, stderr = (output.decode("utf-8", "surrogateescape") for output in outputs)
    assert str(Path("cheriscope", "cli", "__init__.py")) not in stderr, stderr
    assert status is None or ended == status, stderr + stdout[-2000:]
    return subprocess.CompletedProcess(words, ended, stdout, stderr)
