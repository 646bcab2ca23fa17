"""Takes a script to a board, runs it, and brings its results back: over ssh, or in place."""

import io
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import threading
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

from cheriscope.errors import InputError, RunError
from cheriscope.files import writing
from cheriscope.targets import LOCAL
from cheriscope.targets.board.script import RESULTS, RUN_SCRIPT, Files, Script, content_of

_SSH_VARIABLE = "CHERISCOPE_SSH"
_ADDRESS = re.compile(
    r"ssh://(?:(?P<user>\w[\w.@-]*)@)?(?:(?P<host>\w[\w.-]*)|\[(?P<ipv6>[\w:.%]+)\])"
    r"(?::(?P<port>\d{1,5}))?(?P<folder>/.*)?"
)
# The login shell may be csh, which quotes otherwise. It sees only this, and the rest is input.
_SHELL = ("/bin/sh", "-c", 'IFS= read -r line; eval "$line"')
_SSH_OPTIONS = (
    "ConnectTimeout=20",
    "ServerAliveInterval=10",  # A board that has panicked closes no connection.
    "ServerAliveCountMax=3",
    "ControlMaster=auto",
    "ControlPersist=600",
    "RemoteCommand=none",
)
_SSH_FAILED = 255
_MARKER = "cheriscope-results"  # A login script may print anything before this.
_PATIENCE_SECONDS = 10


class BoardLost(RunError):
    """The board could not be reached, or stopped answering."""


class Link:
    """Works in a temporary folder on the board, which lasts until `close`."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._ssh, self._host, self._parent = _parse(address)
        self.scratch = Path(tempfile.mkdtemp(prefix="cheriscope-"))
        """A folder on this machine, which lasts as long."""
        self._home = f"cheriscope-{os.urandom(6).hex()}"
        self._sent: set[str] = set()
        self._lock = threading.Lock()
        self._running: subprocess.Popen[bytes] | None = None
        self._reached = self._closed = False
        self.lost = False

    def execute(self, script: Script, destination: Path) -> None:
        """Run `script`, and unpack what it left in its results folder."""
        whole = Script(["serve", *script.lines, f"reply {_MARKER}"])
        with self._lock, tempfile.TemporaryFile() as reply:
            if self._closed:
                raise RunError("the run was stopped")
            files = whole.own_files()
            for part in script.parts.keys() - self._sent:
                files |= {f"{part}/{name}": file for name, file in script.parts[part].items()}
            archive = _packed(files)
            home = f"{self._parent}/{self._home}"
            enter = f"cd {home}" if self._reached else f"mkdir -p -m 700 {home} && cd {home}"
            unpack = f"head -c {len(archive)} | tar -xzmof -"
            status, complaint = self._converse(
                f"{enter} && {unpack} && exec sh ./{RUN_SCRIPT}", archive, reply
            )
            if status != 0 or not _unpacked(reply, destination):
                raise self._failure(status, complaint)
            self._reached = True
            self._sent |= script.parts.keys()

    def _command(self, *options: str) -> list[str]:
        socket = str(self.scratch / "ssh").replace("%", "%%")
        # A socket's path must be short, and without one each step logs in afresh.
        sharing = ["-S", socket if len(socket) < 80 else "none"]
        settings = [word for option in _SSH_OPTIONS for word in ("-o", option)]
        return [*self._ssh, "-T", *sharing, *settings, *options, "--", self._host]

    def _converse(
        self, line: str, archive: bytes, reply: IO[bytes] | None, timeout: float | None = None
    ) -> tuple[int, str]:
        """Its input stays open until it ends: that is how the board knows that we are here."""
        command = [*self._command(), shlex.join(_SHELL)] if self._ssh else list(_SHELL)
        with tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=reply or subprocess.DEVNULL,
                    stderr=errors,
                )
            except OSError as error:
                raise RunError(f"cannot run {command[0]}: {error.strerror}") from error
            self._running = process
            try:
                unsent = memoryview(os.fsencode(line) + b"\n" + archive)
                with suppress(BrokenPipeError, ValueError):
                    while unsent and process.stdin:
                        unsent = unsent[process.stdin.write(unsent) :]
                with suppress(subprocess.TimeoutExpired):
                    process.wait(timeout)
            finally:
                _hang_up(process)
                self._running = None
            errors.seek(0)
            last_line = errors.read().strip().rpartition(b"\n")[2]
        return process.returncode, last_line.decode(errors="replace").strip()

    def _failure(self, status: int, complaint: str) -> RunError:
        cause = f" ({complaint})" if complaint else ""
        if self._closed:
            return RunError("the run was stopped")
        if not self._ssh or status != _SSH_FAILED:
            return RunError(f"{self._address}: its script ended with status {status}{cause}")
        self.lost = True
        if not self._reached:
            return BoardLost(f"cannot reach {self._address}{cause}")
        return BoardLost(
            f"lost the connection to {self._address}{cause}; finished runs are kept, so once the"
            " board is back, the same command goes on from them"
        )

    def close(self) -> None:
        """End the script that is running, from any thread, and remove the board's folder."""
        self._closed = True
        if running := self._running:
            _hang_up(running)
        with self._lock:
            if self._reached and not self.lost:
                self._reached = False
                removal = f"rm -rf {self._parent}/{self._home}"
                self._converse(removal, b"", None, _PATIENCE_SECONDS)
            if (self.scratch / "ssh").exists():
                subprocess.run(self._command("-O", "exit"), capture_output=True, check=False)
            shutil.rmtree(self.scratch, ignore_errors=True)


def _parse(address: str) -> tuple[list[str], str, str]:
    """The ssh command (empty for this machine), the host, and the folder as a word for sh."""
    temporary = '"${TMPDIR:-/tmp}"'
    if address == LOCAL:
        return [], "", temporary
    parts = _ADDRESS.fullmatch(address)
    folder = unquote(parts["folder"] or "").rstrip("/") if parts else ""
    if not parts or not folder.isprintable():
        raise InputError(f"target {address!r} is not of the form ssh://[USER@]HOST[:PORT][/FOLDER]")
    try:
        ssh = shlex.split(os.environ.get(_SSH_VARIABLE, "")) or ["ssh"]
    except ValueError as error:
        raise InputError(f"{_SSH_VARIABLE}: {str(error).lower()}") from error
    for flag, value in (("-l", parts["user"]), ("-p", parts["port"])):
        ssh += [flag, value] if value else []
    if folder == "/~" or folder.startswith("/~/"):
        word = '"$HOME"' + shlex.quote(folder.removeprefix("/~"))
    else:
        word = shlex.quote(folder) if folder else temporary
    return ssh, parts["host"] or parts["ipv6"], word


def _hang_up(process: subprocess.Popen[bytes]) -> None:
    if process.stdin:
        process.stdin.close()
    try:
        process.wait(_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _packed(files: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, file in files.items():
            entry, data = tarfile.TarInfo(name), content_of(file)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def _unpacked(reply: IO[bytes], destination: Path) -> bool:
    """Whether the reply was whole. Only plain files inside the results folder are taken."""
    reply.seek(0)
    if not any(line.endswith(f"{_MARKER}\n".encode()) for line in iter(reply.readline, b"")):
        return False
    destination.mkdir(parents=True, exist_ok=True)
    try:
        with tarfile.open(fileobj=reply, mode="r|gz") as archive:
            for entry in archive:
                top, *inner = PurePosixPath(entry.name).parts
                wanted = entry.isfile() and top == RESULTS and inner and ".." not in inner
                if wanted and (content := archive.extractfile(entry)):
                    path = destination.joinpath(*inner)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with writing(path), path.open("wb") as file:
                        shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError, zlib.error):
        return False
    return True
