"""The CHERI architectures that CheriBSD runs on, and what differs between them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from cheriscope.model.modes import Mode


@dataclass(frozen=True)
class Architecture:
    name: str
    """As in cheribuild's targets and configuration files, and in a manifest."""
    title: str
    machine: str
    """What `uname -p` prints on a hybrid system. A purecap one adds "c"."""
    default_sdk: str
    compiler_flags: tuple[str, ...]
    abis: Mapping[str, str]
    """Its value of -mabi for each of Morello's, by which the modes name their ABIs."""
    has_hwpmc: bool
    """Without it, libstatcounters counts, and nothing samples."""
    port_offset: int

    def abi_flag(self, mode: Mode) -> str:
        return f"-mabi={self.abis[str(mode.board_abi)]}"

    @property
    def guest_target(self) -> str:
        return f"qemu-{self.name}"

    @property
    def guest_port(self) -> int:
        """The port that cheribuild forwards to a purecap guest's sshd. Each user has their own."""
        return 9999 + (os.getuid() - 1000) % 10000 + self.port_offset

    @property
    def guest_command(self) -> str:
        """Starts a guest that counts instructions, first building whatever it needs."""
        target = f"run-{self.name}-purecap"
        return (
            f"./cheribuild.py {target} -d --{target}/extra-options='-icount shift=0'"
            f" --{target}/ssh-forwarding-port={self.guest_port}"
        )


MORELLO = Architecture(
    "morello",
    "Morello",
    "aarch64",
    "~/cheri/output/morello-sdk",
    ("-march=morello",),
    {abi: abi for abi in ("aapcs", "purecap", "purecap-benchmark")},
    has_hwpmc=True,
    port_offset=6,
)
RISCV = Architecture(
    "riscv64",
    "CHERI-RISC-V",
    "riscv64",
    "~/cheri/output/sdk",
    (),  # The name of the extension depends on its version, which the system's cc knows.
    {"aapcs": "lp64d", "purecap": "l64pc128d"},
    has_hwpmc=False,
    port_offset=0,
)
ARCHITECTURES = (MORELLO, RISCV)


def architecture_of(machine: str) -> Architecture | None:
    """From what `uname -p` prints."""
    return next((each for each in ARCHITECTURES if machine.removesuffix("c") == each.machine), None)
