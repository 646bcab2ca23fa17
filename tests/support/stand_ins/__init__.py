"""A stand-in for a board or a QEMU guest, behind a real OpenSSH server on loopback.

Its programs are in programs.sh. Scripts really run, in the host's hybrid interpreter; the counts
and samples are made up, and known.
"""

import getpass
import os
import shlex
import socket
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

from cheriscope.building.compilers import BOARD_PROBE
from support.commands import cheriscope
from support.elf_files import build_elf, functions_in_assembly
from support.hwpmc_logs import build_log_writer

FUNCTIONS = ("_start", "main", "mp_execute_bytecode", "gc_alloc")
EVENTS = (
    "INST_RETIRED CPU_CYCLES L1I_CACHE L1I_CACHE_REFILL L1D_CACHE L1D_CACHE_REFILL L2D_CACHE"
    " L2D_CACHE_REFILL"
)
_HERE = Path(__file__).parent
_PROGRAMS = "cc cpuset env kenv kldstat pmcstat procstat sysctl time uname"
_E_MACHINE, _RISCV = 18, b"\xf3"
# Cached builds are keyed by the compiler's version, so that must change when its stand-in does.
COMPILER_BUILD = zlib.crc32((_HERE / "programs.sh").read_bytes())
_SETTINGS = {
    "release": "24.05",
    "machine": "aarch64c",
    "qemu": "",  # Or "icount", or "plain".
    "peak_kib": 5120,
    "switches": 6001,
    "hybrid_count": 1_000_000,
    "panics": "",
    "kernel": "GENERIC-MORELLO-NODEBUG",
    "hwpmc": "loaded",
    "counters": 6,
    "known_events": EVENTS,
    "compiler": "sound",
    "compiler_build": COMPILER_BUILD,
    **dict.fromkeys(("stubborn_revoker", "dead_revoker", "lossy", "drop_at", "dear_crossings"), ""),
}
_INHERITED = ("HOME", "CHERISCOPE_CACHE", "XDG_CACHE_HOME", "MICROPYTHON_SRC")


def make_shared_files(folder):
    """What every stand-in board can share."""
    for abi, kind in (("hybrid", "executable"), ("purecap", "pie"), ("benchmark", "pie")):
        build_elf(folder / abi, functions_in_assembly(*FUNCTIONS), abi=abi, kind=kind)
        elf = (folder / abi).read_bytes()
        (folder / f"riscv-{abi}").write_bytes(elf[:_E_MACHINE] + _RISCV + elf[_E_MACHINE + 1 :])
    for source in (BOARD_PROBE, _HERE / "library.c"):
        made = folder / f"{source.stem}.so"
        subprocess.run(["clang-19", "-shared", "-fPIC", source, "-o", made], check=True)
    module = folder / "root/boot/kernel.OTHER/hwpmc.ko"
    build_elf(module, functions_in_assembly("pmc_hook_handler"), kind="library")
    libraries = {"lib/libc.so.7": "memcpy", "libexec/ld-elf.so.1": "_rtld"}
    for path, function in {**libraries, "libexec/ld-elf-c18n.so.1": "_rtld"}.items():
        build_elf(folder / "root" / path, functions_in_assembly(function), kind="library")
    build_log_writer(folder)
    return folder


class StandInBoard:
    def __init__(self, folder, shared, server=None):
        self.folder, self._shared, self._server = folder, shared, server
        self.work = folder / 'it\'s a "work" $folder'
        self._settings = dict(_SETTINGS)
        for name in ("bin", "processes", "sdk/bin"):
            (folder / name).mkdir(parents=True)
        (folder / "root").symlink_to(shared / "root")
        (folder / "calls").touch()
        for name in _PROGRAMS.split():
            self._install(folder / "bin" / name, "wrapped_cc" if name == "cc" else name)
        for name in ("ld-elf64.so.1", "ld-elf64cb.so.1", "ld-elf-c18n.so.1"):
            (folder / "bin" / name).touch(0o755)
        self._install(folder / "sdk/bin/clang", "cc")
        for name in ("purecap", "hybrid-for-purecap-rootfs"):
            for architecture in ("morello", "riscv64"):
                settings = "--sysroot=<CFGDIR>/../../rootfs\n"
                (folder / f"sdk/bin/cheribsd-{architecture}-{name}.cfg").write_text(settings)
        self.version_header = folder / "rootfs/usr/include/sys/param.h"
        self.version_header.parent.mkdir(parents=True)
        self.version_header.write_text("#define __CheriBSD_version 20240617\n")
        self.set()

    def _install(self, path, function):
        board, programs = (shlex.quote(str(p)) for p in (self.folder, _HERE / "programs.sh"))
        path.write_text(f'#!/bin/sh\nboard={board}\n. {programs}\n{function} "$@"\n')
        path.chmod(0o755)

    def set(self, **settings):
        self._settings |= settings
        inherited = [f"{name}={os.environ[name]}" for name in _INHERITED if name in os.environ]
        helper = ["/usr/bin/env", *inherited, f"PYTHONPATH={_HERE.parents[1]}", sys.executable]
        helper += [str(_HERE / "helper.py"), str(self._shared)]
        values = {**self._settings, "shared": self._shared}
        lines = [f"{name}={shlex.quote(str(value))}" for name, value in values.items()]
        lines.append(f'helper() {{ {shlex.join(helper)} "$@"; }}')
        (self.folder / "settings").write_text("\n".join(lines) + "\n")

    @property
    def path(self):
        return f"{self.folder / 'bin'}:{os.environ['PATH']}"

    @property
    def target(self):
        return f"ssh://{getpass.getuser()}@127.0.0.1:{self._server.port}{self.work}"

    def environment(self, sdk=True):
        """For a command that is given `target`. Without the SDK, the board's compiler is used."""
        ssh = [*self._server.client, "-o", f'SetEnv=STAND_IN="{self.folder}"']
        return {"CHERISCOPE_SSH": shlex.join(ssh), "CHERI_SDK": f"{self.folder}/sdk" if sdk else ""}

    def cheriscope(self, command, *arguments, sdk=True, env=None, **options):
        settings = self.environment(sdk) | (env or {})
        return cheriscope(command, "--target", self.target, *arguments, env=settings, **options)

    def calls(self, program):
        lines = (self.folder / "calls").read_text().splitlines()
        return [line.partition(" ")[2] for line in lines if line.startswith(f"{program} ")]


class Server:
    def __init__(self, port, client):
        self.port, self.client = port, client


@contextmanager
def openssh_server(folder):
    """Lets in only the holder of a key made here, and puts the named board's programs first."""
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    login = 'echo Welcome; PATH="$STAND_IN/bin:$PATH" exec /bin/sh -c "$SSH_ORIGINAL_COMMAND"'
    (folder / "sshd_config").write_text(
        f'ListenAddress 127.0.0.1:{port}\nHostKey "{folder}/host"\nPidFile none\nUsePAM no\n'
        f'AuthorizedKeysFile "{folder}/user.pub"\nAuthenticationMethods publickey\n'
        f"StrictModes no\nAcceptEnv STAND_IN\nForceCommand {login}\n"
    )
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f'IdentityFile "{folder}/user"\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n'
        f'UserKnownHostsFile "{folder}/known_hosts"\nKexAlgorithms curve25519-sha256\n'
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(0o755, exist_ok=True)  # Its service makes this, where one runs.
    log = folder / "sshd.log"
    command = ["/usr/sbin/sshd", "-D", "-f", folder / "sshd_config", "-E", log]
    with subprocess.Popen(command) as server:
        try:
            while not (log.exists() and "Server listening" in log.read_text()):
                assert server.poll() is None, log.read_text()
                time.sleep(0.02)
            yield Server(port, ["ssh", "-F", str(folder / "ssh_config")])
        finally:
            server.terminate()
