"""Each correctness patch is needed: without it, its witness draws a diagnostic, traps or fails."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

from support.c_programs import execute
from support.commands import CHECKOUT
from support.interpreters import interpreter

MISUSE = r"-Wcheri-capability-misuse"
IMPORTS = "import cheri, gc, io, marshal, struct, uctypes\n"
PROBE = "ports/unix/variants/cheri/stress"
PROBE_HEADERS = '#include <sys/wait.h>\n#include "py/gc.h"\n#include "py/runtime.h"\n'
# Tunables, a profiling hook, and a saving of system calls.
NOT_FOR_CORRECTNESS = {"0001", "0002", "0003"}
# From here on are hooks, the quarantine and optimisations, all of which are off by default.
FIRST_OPTIONAL = "0501"
LATE_CORRECTIONS = {"0603"}


@dataclass
class Witness:
    symptom: str
    script: str = "pass"
    probe: str = ""
    """C that defines `mp_stress_init`, which the interpreter calls as it starts."""
    prefixes: dict = field(default_factory=dict)
    """Text to put at the top of some files, to imitate another platform."""
    rebuild: tuple = ()
    """Besides the C files that the patch changes."""
    along_with: tuple = ()
    """Later patches that build on this one."""
    mode: str = "checked"
    tries: int = 1
    """A race need not show in every run."""


def trap(kind, function):
    return rf"CHERI fault: {kind}(?s:.*) {function} "


FINALISER = """
    static mp_obj_t finalise(mp_obj_t self) { _exit(cheri_length_get(self) > 64 ? 77 : 0); }
    static MP_DEFINE_CONST_FUN_OBJ_1(finalise_obj, finalise);
    static const mp_rom_map_elem_t table[] = {{MP_ROM_QSTR(MP_QSTR___del__), &finalise_obj}};
    static MP_DEFINE_CONST_DICT(methods, table);
    static MP_DEFINE_CONST_OBJ_TYPE(type, MP_QSTR_object, 0, locals_dict, &methods);
    void mp_stress_init(void) {
        mp_obj_malloc_with_finaliser(mp_obj_base_t, &type);
        gc_sweep_all();
        _exit(1);
    }
"""
POINTER_THREADS = """
    #include <pthread.h>
    #include <signal.h>
    #define pthread_t pthread_as_pointer
    typedef struct pthread *pthread_as_pointer;
    #define pthread_self() ((pthread_t)0)
    #define pthread_create(id, attributes, entry, argument) (*(id) = 0, 0)
    #define pthread_cancel(id) (void)(id)
    #define pthread_kill(id, signal) (void)(id)
"""

THREAD_STARTS_FIRST = """
    #include <pthread.h>
    #include <unistd.h>
    #define pthread_create(...) (pthread_create(__VA_ARGS__) + usleep(200000))
"""

# While memcpy fills the copy, only a register refers to the new list.
COPYING_THREAD = """
import _thread
items, lengths = [1] * 30000, []
def copy():
    older = items
    while True:
        newer = items[:]
        lengths.append(len(older))
        older = newer
_thread.start_new_thread(copy, ())
while len(lengths) < 3000:
    gc.collect()
    [[None] for _ in range(50)]
assert set(lengths) == {30000}
"""
BLOCKING_CALLERS = (
    *("py/reader", "py/runtime", "py/modthread", "py/scheduler", "extmod/modselect"),
    *("extmod/vfs_posix", "extmod/vfs_posix_file", "extmod/modos", "extmod/modtime"),
    *("main", "unix_mphal", "variants/cheri/modprocess"),
)

WITNESSES = {
    "0004": Witness(
        "status -11",
        "import _thread, time\n_thread.start_new_thread(time.sleep, (5,))\n"
        "time.sleep(0.5)\ngc.collect()",
        along_with=("0023",),
        mode="c18n",
    ),
    "0005": Witness(
        trap("(bounds|alignment)", r"\w+"), "constants = 1.5, b'x'", rebuild=("py/compile",)
    ),
    "0006": Witness("AssertionError", "assert int(2.0**70) == 2**70"),
    "0007": Witness("AssertionError", "assert struct.unpack('>P', struct.pack('>P', 5)) == (5,)"),
    "0008": Witness(
        "mp_int_t is narrow",
        probe='_Static_assert(sizeof(mp_int_t) == 8, "mp_int_t is narrow");'
        "void mp_stress_init(void) {}",
        prefixes={f"{PROBE}.c": "#include <unistd.h>\n#undef __LP64__\n"},
    ),
    "0009": Witness("MP_CAP_BOUND", rebuild=("py/qstr",)),
    "0010": Witness(MISUSE, rebuild=("py/objlist",)),
    "0011": Witness(MISUSE),
    "0012": Witness(trap("tag", "stringio_ioctl"), "io.BytesIO(b'abc').seek(1)"),
    "0013": Witness(MISUSE),
    "0014": Witness(
        trap("bounds", "mp_vprintf"),
        probe='void mp_stress_init(void) { mp_printf(&mp_plat_print, "%.1s", (char[]){32}); }',
    ),
    "0015": Witness(
        trap("bounds", "uctypes_struct_agg_size"),
        "try: uctypes.sizeof((uctypes.ARRAY,))\nexcept TypeError: pass",
    ),
    "0016": Witness(trap("(bounds|tag)", r"\w+"), "exec('x = [a + 1 for a in ()]\\n' * 50)"),
    "0017": Witness("AssertionError", "assert cheri.length(uctypes.addressof('interned')) == 9"),
    "0018": Witness(
        "AssertionError",
        "def inside(): return uctypes.addressof(bytearray(500000)) + 640\n"
        "kept = inside()\n[str(n) for n in range(99)]\ngc.collect()\n"
        "assert gc.mem_alloc() > 500000",
    ),
    "0019": Witness(
        "AssertionError",
        "assert cheri.length(uctypes.addressof(bytearray(5))) == 5",
        along_with=("0020", "0022"),
    ),
    "0020": Witness(
        "status 77",
        probe="""
            void mp_stress_init(void) {
                void *untagged = cheri_tag_clear(gc_alloc(8, 0));
                if (!fork())
                    _exit(cheri_tag_get(gc_realloc(untagged, 16, true)) * 77);
                int status;
                wait(&status);
                _exit(WIFSIGNALED(status) && WTERMSIG(status) == 34 ? 0 : WEXITSTATUS(status));
            }
        """,
    ),
    "0021": Witness("status 77", probe=FINALISER),
    "0022": Witness(
        trap("bounds", "mp_raw_code_save_fun_to_bytes"), "marshal.dumps((lambda: 1).__code__)"
    ),
    "0023": Witness(trap("bounds", "gc_collect_root"), "gc.collect()"),
    "0024": Witness(
        "array size is negative|negative size",
        prefixes={"ports/unix/mpthreadport.c": POINTER_THREADS},
    ),
    "0025": Witness("'mp_obj_new_int_from_ptr' is neither defined"),
    "0026": Witness(trap("tag", r"\w+"), "uctypes.bytes_at(uctypes.addressof(b'abc'), 3)"),
    "0027": Witness(MISUSE),
    "0028": Witness("-Wcheri-provenance", rebuild=("extmod/modmachine",)),
    "0029": Witness(
        "status -11",
        "import _thread\ndone = []\ndef dive(): dive()\n"
        "def entry():\n try: dive()\n except RuntimeError: done.append(1)\n"
        "_thread.start_new_thread(entry, ())\nwhile not done: pass",
        prefixes={"ports/unix/mpthreadport.c": THREAD_STARTS_FIRST},
        mode="hybrid",
    ),
    "0030": Witness("NameError", r"exec(b'\xef\xbb\xbfprint(1)')", mode="hybrid"),
    "0603": Witness(
        "AssertionError|status -11|it hangs",
        COPYING_THREAD,
        rebuild=BLOCKING_CALLERS,
        mode="c18n",
        tries=5,
    ),
}


def patch_numbered(number):
    (path,) = (CHECKOUT / "patches").glob(f"{number}-*.patch")
    return path


def test_every_patch_is_accounted_for():
    numbers = {path.name[:4] for path in (CHECKOUT / "patches").glob("*.patch")}
    required = {number for number in numbers if number < FIRST_OPTIONAL} | LATE_CORRECTIONS
    assert required == WITNESSES.keys() | NOT_FOR_CORRECTNESS


class ScratchBuild:
    """A copy of a finished build, in which only chosen files are compiled again."""

    def __init__(self, folder, mode):
        self.tree = folder / "src"
        self.port = self.tree / "ports/unix"
        # c18n has no tree of its own: it is purecap's object code, linked again.
        built = interpreter("purecap" if mode == "c18n" else mode, "scaled")
        shutil.copytree(built.parent / "src", self.tree)
        if mode == "c18n":
            compiler = self.port / "cc"
            compiler.write_text(compiler.read_text().removesuffix("\n") + " --c18n\n")
        # The Python that made the cached build may be gone.
        (self.port / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')

    def discard_object(self, stem):
        (self.port / f"build/{stem.removeprefix('ports/unix/')}.o").unlink(missing_ok=True)

    @contextmanager
    def changing(self, *names):
        """Keeps the files' times, or make would generate the headers and compile it all again."""
        times = {name: (self.tree / name).stat() for name in names}
        yield
        for name, before in times.items():
            (self.tree / name).touch()  # One that a patch had created stays, empty.
            os.utime(self.tree / name, ns=(before.st_atime_ns, before.st_mtime_ns))
            self.discard_object(name.removesuffix(".c"))

    def write(self, name, text):
        with self.changing(name):
            (self.tree / name).write_text(text)

    def take_out(self, number):
        patch = patch_numbered(number)
        with self.changing(*re.findall(r"^\+\+\+ b/(\S+)", patch.read_text(), re.MULTILINE)):
            result = execute("patch", "-p1", "-R", "--force", "-i", patch, cwd=self.tree)
        assert result.returncode == 0, result.stdout

    def complaint(self, script):
        """What goes wrong in building and running, if anything."""
        result = execute("./remake", cwd=self.port, env={"PATH": os.environ["PATH"]})
        if result.returncode == 0:
            command = (self.port / "build/micropython", "-c", IMPORTS + script)
            try:
                result = execute(*command, timeout=60)
            except subprocess.TimeoutExpired:
                return "it hangs"
        return f"{result.stderr}status {result.returncode}" if result.returncode else None


@pytest.mark.full
@pytest.mark.parametrize("number", WITNESSES)
def test_without_the_patch_its_witness_fails(tmp_path, number):
    witness = WITNESSES[number]
    build = ScratchBuild(tmp_path, witness.mode)
    for later in reversed(witness.along_with):
        build.take_out(later)
    if witness.probe:
        build.write(f"{PROBE}.c", PROBE_HEADERS + witness.probe)
    for name, text in witness.prefixes.items():
        build.write(name, text + (build.tree / name).read_text())
    assert build.complaint(witness.script) is None

    build.take_out(number)
    for stem in (*witness.rebuild, PROBE):
        build.discard_object(stem)
    complaints = filter(None, (build.complaint(witness.script) for _ in range(witness.tries)))
    assert re.search(witness.symptom, next(complaints, "nothing went wrong"))
    shutil.rmtree(build.tree)
