"""The optimisations of the stage `tuned` change nothing that a program can see.

Each script in fast_paths/ prints a transcript. That of the stage `ported`, which has none of the
optimisations, is the reference; where the language fixes the answers, so is CPython's.
"""

import functools
import sys
from pathlib import Path

import pytest

from support.c_programs import execute
from support.interpreters import interpreter

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).parent / "fast_paths"
SUBJECTS = sorted(path.stem for path in SCRIPTS.glob("*.py") if path.stem != "transcript")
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


def test_no_search_goes_wrong_in_the_reference():
    assert stock_lines("races") == ["0", ""]
    assert stock_lines("half_stored") == ["0", "0", "0", "0", ""]


@pytest.mark.parametrize("mode", MODES)
def test_a_compiled_module_is_read_across_the_ends_of_buffers(mode, tmp_path):
    texts = [
        "".join(chr(97 + (n * n + size) % 26) for n in range(size)) for size in range(1, 600, 7)
    ]
    (tmp_path / "texts.py").write_text("".join(f"print({text!r})\n" for text in texts))
    compiler = interpreter(mode).parent / "src/ports/unix/mpy-cross"
    assert execute(compiler, "texts.py", "-o", "compiled.mpy", cwd=tmp_path).returncode == 0
    assert_same(lines_from(interpreter(mode), "-c", "import compiled", cwd=tmp_path), [*texts, ""])
