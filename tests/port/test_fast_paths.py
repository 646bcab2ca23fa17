"""The optimisations of the stage `tuned` change nothing that a program can see.

Each script in fast_paths/ prints a transcript. That of the stage `ported`, which has none of the
optimisations, is the reference; where the language fixes the answers, so is CPython's. Where
stock falls short of the language, or takes minutes, CPython's is the only one.
"""

import functools
import re
import sys
from pathlib import Path

import pytest

from support.c_programs import execute
from support.interpreters import interpreter

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).parent / "fast_paths"
BEYOND_STOCK = ["large_maps", "long_text", "sorting"]
SUBJECTS = sorted({path.stem for path in SCRIPTS.glob("*.py")} - {"transcript", *BEYOND_STOCK})
SAME_IN_CPYTHON = ["big_ints", "floats", "json_text", "sequences", "small_ints", "strings"]
MODES = ["hybrid", "purecap", "checked", "checked-revoke"]
HEAP = ["-X", "heapsize=32M"]


def lines_from(*command, cwd=SCRIPTS):
    result = execute(*command, cwd=cwd, encoding="utf-8", errors="backslashreplace")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout[-500:]
    assert result.stdout
    return result.stdout.split("\n")


@functools.cache
def stock_lines(subject):
    return lines_from(interpreter("hybrid", "ported"), *HEAP, f"{subject}.py")


def assert_same(lines, expected):
    """Names the first line that differs. pytest would take minutes to compare the whole."""
    for number, (line, expected_line) in enumerate(zip(lines, expected, strict=False), start=1):
        assert line == expected_line, f"line {number}"
    assert len(lines) == len(expected)


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.parametrize("mode", MODES)
def test_tuned_prints_what_the_stock_interpreter_prints(mode, subject):
    assert_same(lines_from(interpreter(mode), *HEAP, f"{subject}.py"), stock_lines(subject))


@pytest.mark.parametrize("subject", SAME_IN_CPYTHON)
def test_the_reference_agrees_with_cpython(subject):
    cpython = lines_from(sys.executable, "-B", "-X", "utf8", f"{subject}.py")
    assert_same(stock_lines(subject), cpython)


# These take minutes in a checked mode, so `make test` has only one of the two.
@pytest.mark.parametrize("subject", BEYOND_STOCK)
@pytest.mark.parametrize(
    "mode", ["hybrid", "purecap", pytest.param("checked", marks=pytest.mark.full), "checked-revoke"]
)
def test_tuned_prints_what_cpython_prints(mode, subject, tmp_path):
    script = SCRIPTS / f"{subject}.py"
    cpython = lines_from(sys.executable, "-B", "-X", "utf8", script, cwd=tmp_path)
    assert_same(lines_from(interpreter(mode), *HEAP, script, cwd=tmp_path), cpython)


FREE_MEMORY = """
import gc, micropython, random
random.seed(1)
kept = [None] * 50
for step in range(300):
    for _ in range(random.randrange(200)):
        place, size = random.randrange(50), random.choice((1, 30, 100, 3000, 20000))
        if kept[place] and step % 2:
            kept[place].extend(range(size // 50)) if size % 3 else kept[place].clear()
        else:
            kept[place] = [bytes(size)]
    print("counted:", gc.mem_alloc(), gc.mem_free())
    micropython.mem_info()
"""


@pytest.mark.parametrize("mode", MODES)
def test_the_running_count_of_free_memory_is_what_a_walk_of_the_heap_finds(mode):
    printed = "\n".join(lines_from(interpreter(mode), "-c", FREE_MEMORY))
    counted = re.findall(r"counted: (\d+) (\d+)", printed)
    assert len(set(counted)) > 200
    assert counted == re.findall(r"used: (\d+), free: (\d+)", printed)


@pytest.mark.parametrize(
    ("store", "load"),
    [
        ("struct.pack_into('O', held, 4096, [7] * 9)", "struct.unpack_from('O', held, 4096)[0]"),
        ("held = array.array('O', [[7] * 9 for _ in range(500)])", "held[400]"),
    ],
)
def test_a_large_buffer_keeps_the_objects_in_it_alive(store, load):
    script = (
        f"import array, gc, struct\nheld = bytearray(8192)\n{store}\n"
        f"for _ in range(9): gc.collect(); litter = [[0] * 9 for _ in range(2000)]\nprint({load})"
    )
    assert lines_from(interpreter("checked"), "-c", script) == [str([7] * 9), ""]


def test_no_search_goes_wrong_in_the_reference():
    assert stock_lines("races") == ["0", ""]
    assert stock_lines("half_stored") == ["0", "0", "0", "0", ""]


@pytest.mark.parametrize("mode", MODES)
def test_a_compiled_module_is_read_across_the_ends_of_buffers(mode, tmp_path):
    texts = [
        "".join(chr(97 + (n * n + size) % 26) for n in range(size)) for size in range(1, 600, 7)
    ]
    (tmp_path / "texts.py").write_text("".join(f"print({text!r})\n" for text in texts))
    compiler = interpreter("hybrid").parent / "src/ports/unix/mpy-cross"
    assert execute(compiler, "texts.py", "-o", "compiled.mpy", cwd=tmp_path).returncode == 0
    assert_same(lines_from(interpreter(mode), "-c", "import compiled", cwd=tmp_path), [*texts, ""])
