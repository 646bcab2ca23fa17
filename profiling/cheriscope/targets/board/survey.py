"""What a board said about itself, and what follows from that."""

from dataclasses import dataclass
from typing import Any

from cheriscope.errors import InputError, RunError
from cheriscope.model import revoker
from cheriscope.model.architectures import MORELLO, Architecture, architecture_of
from cheriscope.model.modes import Mode
from cheriscope.model.platform import Platform, board_platform
from cheriscope.runs.board_files import C18N_LINKER, C18N_SYSCTL, REVOCATION_SYSCTL
from cheriscope.targets.board.script import ENVIRONMENT
from cheriscope.targets.interface import Check

_NO_DRIVER = "69"
_LOAD_DRIVER = "as root: kldload hwpmc (and `sysrc kld_list+=hwpmc` for later boots)"
_UPGRADE = "install CheriBSD 23.11 or later"
_BASE_TOOLS = ("cpuset", "procstat", "timeout")


@dataclass(frozen=True)
class Survey:
    facts: dict[str, str]

    @property
    def architecture(self) -> Architecture:
        """Morello for a system that is no board at all, which `require_ready` refuses."""
        return architecture_of(self.facts.get("architecture", "")) or MORELLO

    @property
    def emulator(self) -> str | None:
        return self.facts.get("emulator")

    @property
    def platform(self) -> Platform:
        architecture = self.architecture
        if self.emulator:
            label = f"{architecture.title} emulated by {self.emulator}"
            return board_platform(label, architecture, emulated=True)
        guest = self.facts.get("kern.vm_guest", "none")
        virtual = "" if guest == "none" else " (a virtual machine)"
        model = self.facts.get("hw.model", f"an unnamed {architecture.title} board")
        return board_platform(f"measured on {model}{virtual}", architecture)

    @property
    def restart_guest(self) -> str:
        return f"QEMU needs `-icount shift=0`; start it with: {self.architecture.guest_command}"

    @property
    def system(self) -> str:
        return " ".join(self.facts.get(k, "?") for k in ("system", "release", "architecture"))

    @property
    def cores(self) -> int | None:
        return self.number("hw.ncpu")

    def number(self, name: str) -> int | None:
        value = self.facts.get(name, "")
        return int(value) if value.isdecimal() else None

    @property
    def c18n_method(self) -> str | None:
        if C18N_SYSCTL in self.facts:
            return "LD_COMPARTMENT_ENABLE"
        return C18N_LINKER if C18N_LINKER in self.facts else None

    @property
    def debug_kernel(self) -> bool:
        name = self.facts.get("kernel", "")
        features = (self.facts.get(f"kern.features.{f}") for f in ("invariants", "witness"))
        return "1" in features or (name.startswith("GENERIC-MORELLO") and "NODEBUG" not in name)

    @property
    def _boot_nodebug(self) -> str:
        return f"as root: nextboot -k kernel.{self.facts.get('kernel')}-NODEBUG && reboot"

    def warnings(self) -> list[str]:
        if not self.debug_kernel:
            return []
        return [
            f"the board runs a debug kernel ({self.facts.get('kernel')}), whose checks add to times"
            f" and counts; {self._boot_nodebug}"
        ]

    def machine(self) -> dict[str, Any]:
        return {
            "system": f"{self.system}, kernel {self.facts.get('kernel')}",
            "processor": self.facts.get("hw.model"),
            **({"emulator": self.emulator} if self.emulator else {}),
            "kernel": self.facts.get("kernel"),
            "kernel_version": self.facts.get("kernel_version"),
            "debug_kernel": self.debug_kernel,
            "cores": self.cores,
            "memory_bytes": self.number("hw.physmem"),
            "load_average": self.facts.get("vm.loadavg", "").strip("{} ") or None,
            "c18n_method": self.c18n_method,
            **{key: self.facts.get(key) for key in (C18N_SYSCTL, REVOCATION_SYSCTL)},
            **{key: self.facts.get(key) for key in revoker.SYSCTLS},
            "launcher_instructions": self.number("launcher_instructions"),
            "environment": ENVIRONMENT,
            "warnings": self.warnings() or None,
        }

    def _mode_checks(self) -> dict[str, Check]:
        """What each ABI and each protection needs of the board, beyond the essentials."""
        purecap_system = self.facts.get("architecture", "").endswith("c")
        native = "the system's own ABI"
        hybrid = self.facts.get("ld-elf64.so.1") if purecap_system else native
        purecap = native if purecap_system else self.facts.get("ld-elf64c.so.1")
        has_revoker = REVOCATION_SYSCTL in self.facts
        revocation = f"on in mode revoke only: {revoker.describe(self.facts, {})}"
        found = {
            "aapcs": ("hybrid programs", hybrid, "install CheriBSD's lib64 distribution set"),
            "purecap": ("purecap programs", purecap, "install CheriBSD's purecap system"),
            "purecap-benchmark": ("the benchmark ABI", self.facts.get("ld-elf64cb.so.1"), _UPGRADE),
            "c18n": ("c18n", self.c18n_method, _UPGRADE),
            "revoke": ("revocation", revocation if has_revoker else None, _UPGRADE),
        }
        if "purecap-benchmark" not in self.architecture.abis:
            del found["purecap-benchmark"]
        return {key: Check(*check, required=False) for key, check in found.items()}

    def _system_checks(self) -> list[Check]:
        known = architecture_of(self.facts.get("architecture", ""))
        is_board = self.facts.get("system") == "FreeBSD" and known is not None
        system = Check(
            f"CheriBSD on {self.architecture.title}",
            self.system + f", emulated by {self.emulator}" * bool(self.emulator)
            if is_board
            else None,
            f"this is {self.system}; name a board with --target ssh://HOST",
        )
        return [system, *map(self._tool_check, _BASE_TOOLS if is_board else ())]

    def _tool_check(self, tool: str) -> Check:
        return Check(tool, self.facts.get(tool), "reinstall CheriBSD's base system, which has it")

    def _counter_checks(self) -> list[Check]:
        if not self.architecture.has_hwpmc:
            counts = "instructions" in self.facts.get("statcounters", "").split(",")
            found = "counts instructions; nothing here can sample stacks" if counts else None
            return [Check("libstatcounters", found, _UPGRADE)]
        status = self.facts.get("pmcstat_status")
        complaint = f"pmcstat said: {self.facts.get('pmcstat_message')}"
        remedy = _LOAD_DRIVER if status == _NO_DRIVER else complaint
        checks = [
            self._tool_check("pmcstat"),
            Check("hwpmc", "counts events" if status == "0" else None, remedy),
        ]
        if status == "0":
            counted = self.number("launcher_instructions")
            found = f"{counted:,} to start a shell" if counted else None
            remedy = self.restart_guest if self.emulator else "hwpmc counted none for a shell"
            checks.append(Check("a count of instructions", found, remedy))
        return checks

    def checks(self) -> list[Check]:
        essential = self._system_checks()
        if essential[0].found is None:
            return essential
        kernel = None if self.debug_kernel else self.facts.get("kernel")
        return [
            *essential,
            *self._counter_checks(),
            *self._mode_checks().values(),
            Check("a kernel without debugging checks", kernel, self._boot_nodebug, required=False),
        ]

    def require_ready(self, place: str, *, counters: bool) -> None:
        for check in [*self._system_checks(), *(self._counter_checks() if counters else ())]:
            require(place, check)

    def require_mode(self, place: str, mode: Mode) -> None:
        if mode.board_abi not in self.architecture.abis:
            raise InputError(
                f"{self.architecture.title} has no mode {mode.name}, whose ABI is Morello's alone"
            )
        checks = self._mode_checks()
        needed = {str(mode.board_abi): True, "c18n": mode.c18n, "revoke": mode.revoke}
        for key in filter(needed.get, needed):
            require(f"{place}, for mode {mode.name},", checks[key])


def require(place: str, check: Check) -> None:
    if check.found is None:
        raise RunError(f"{place} lacks {check.subject}; {check.remedy}")
