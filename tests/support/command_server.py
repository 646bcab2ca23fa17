"""Runs the command line in a fresh fork of a process that has already imported it.

Importing takes longer than most commands do, so this saves most of the quick tests' time.
"""

import functools
import importlib
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

_LIBRARIES = (
    "bs4.dammit capstone elftools.elf.elffile filelock jinja2 matplotlib.backends.backend_pdf"
    " matplotlib.backends.backend_svg matplotlib.figure matplotlib.style platformdirs xopen"
)
_MESSAGE_BYTES = 1 << 17


def run(arguments, stdin, environment, cwd, timeout):
    """The exit status, standard output and standard error of `cheriscope ARGUMENTS`."""
    (child_in, to_in), (from_out, child_out), (from_err, child_err) = (os.pipe() for _ in range(3))
    request = json.dumps([arguments, environment, os.path.abspath(cwd or "."), timeout])  # noqa: PTH100
    socket.send_fds(_server(), [request.encode()], [child_in, child_out, child_err])
    for descriptor in (child_in, child_out, child_err):
        os.close(descriptor)
    with ThreadPoolExecutor() as pool:
        pool.submit(_write_all, to_in, stdin)
        outputs = list(pool.map(_read_all, (from_out, from_err)))
    return int(_server().recv(_MESSAGE_BYTES)), *outputs


def _write_all(descriptor, data):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(data)


def _read_all(descriptor):
    with os.fdopen(descriptor, "rb") as pipe:
        return pipe.read()


@functools.cache
def _server():
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-m", __name__]
        subprocess.Popen(command, stdin=theirs, cwd=Path(__file__).parents[1])
    return ours


def _serve():
    import cheriscope

    own = (module.name for module in pkgutil.walk_packages(cheriscope.__path__, "cheriscope."))
    for name in (*_LIBRARIES.split(), *(name for name in own if not name.endswith("__main__"))):
        importlib.import_module(name)
    tests = socket.socket(fileno=os.dup(0))
    while (received := socket.recv_fds(tests, _MESSAGE_BYTES, 3))[0]:
        request, descriptors, *_ = received
        if not (child := os.fork()):
            tests.close()
            os._exit(_be_the_command(descriptors, *json.loads(request)))
        for descriptor in descriptors:
            os.close(descriptor)
        tests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _be_the_command(descriptors, arguments, environment, cwd, timeout):
    from cheriscope.building import machine_lock
    from cheriscope.cli import main

    # No test needs a quiet machine, and waiting for one another's builds would take minutes. The
    # tests of the lock itself start processes of their own.
    machine_lock._held[machine_lock.HOST] = 1
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    signal.alarm(timeout)
    sys.argv, tempfile.tempdir = ["cheriscope", *arguments], None
    try:
        return main()
    except SystemExit as leaving:
        return leaving.code
    except BaseException:
        traceback.print_exc()
        return 1


if __name__ == "__main__":
    _serve()
