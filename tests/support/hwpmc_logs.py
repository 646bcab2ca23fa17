"""hwpmc logs, written by a C program through FreeBSD's own sys/pmclog.h."""

import subprocess
from pathlib import Path

import ziglang

MORELLO, AMD64 = 0x6FF, 0x01
KERNEL = 0xFFFFFFFF
COUNTER = 0xFFF31100
INST_RETIRED, CPU_CYCLES = 0x14108, 0x14111
FROM_TABLE = 0x200


def build_log_writer(folder):
    headers = Path(ziglang.__file__).parent / "lib/libc/include"
    includes = [f"-isystem{headers / name}" for name in ("x86_64-freebsd-none", "generic-freebsd")]
    source, writer = Path(__file__).with_name("pmclog_writer.c"), folder / "pmclog_writer"
    subprocess.run(["clang-19", "-nostdlibinc", *includes, source, "-o", writer], check=True)
    return writer


class Log:
    """Records in the order of the calls. Each is a tick later than the last, unless `at` says."""

    def __init__(self, writer, version=10, cpu=MORELLO):
        self._writer, self._lines, self.now = writer, [], 1 << 40
        self.add("initialize", {9: 0x09030000}.get(version, version << 24), cpu)

    def add(self, kind, *fields, at=None):
        self.now += 10
        self._lines.append(" ".join(map(str, (kind, at or self.now, *fields))))
        return self

    def allocate(self, counter=COUNTER, event=INST_RETIRED, flags=0x80, period=65536):
        return self.add("allocate", counter, event, flags, period)

    def sample(self, pid, *chain, times=1, counter=COUNTER, at=None, flags=None):
        """`chain` runs from the sampled address to the outermost return address."""
        flags = int(bool(chain) and chain[0] < 1 << 63) if flags is None else flags
        for _ in range(times):
            self.add("callchain", pid, counter, flags, len(chain), *chain, at=at)
        return self

    def data(self):
        script = "\n".join(self._lines).encode()
        return subprocess.run([self._writer], input=script, capture_output=True, check=True).stdout

    def write(self, path):
        path.write_bytes(self.data())
        return path
