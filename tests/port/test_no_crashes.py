"""Plain Python raises an exception, or works. It never ends the interpreter."""

import pytest

from port.generated_calls.generate import HERE, search
from support.c_programs import execute
from support.interpreters import interpreter

pytestmark = pytest.mark.slow

# Each of these crashes or hangs the stock interpreter, or reads memory that is not its own.
RIGHT_ANSWERS = {
    "pow(2, 3, 0)": "ValueError",
    "'a'.center(-1)": "'a'",
    "(1,) + sub(tuple, (2, 3))": "(1, 2, 3)",
    "cyclic([]) == cyclic([])": "RuntimeError",
    "cyclic({}) == cyclic({})": "RuntimeError",
    "hash(nested(tuple))": "RuntimeError",
    "eval('-' * 50000 + 'sys')": "RuntimeError",
    "re.compile('(' * 200000)": "RuntimeError",
    "re.compile('[a-')": "ValueError",
    "type('T', (), {'__len__': len})().__len__(Liar(3))": "3",
    "len(type('T', (), {'__len__': len})())": "RuntimeError",
    "[0, 0] * 2**61": "MemoryError",
    "(0, 0) * 2**62": "MemoryError",
    "'abcd' * 2**62": "MemoryError",
    "deque((), 2**61)": "MemoryError",
    "'a,b'.rsplit(',', 2**61)": "['a', 'b']",
    "'abc'.count('', 2, 1)": "0",
    "len(Liar(-1))": "ValueError",
    "bytearray(Liar(2))": "bytearray(b'\\x01\\x02\\x03\\x04\\x05')",
    "(lambda *a: a)(*Liar(1), *(6, 7))": "(1, 2, 3, 4, 5, 6, 7)",
    "struct.unpack('4611686018427387904i', b'')": "ValueError",
    "range(0, 9, 2**32)[::2**32]": "OverflowError",
    "0 <= random.randrange(2**32) < 2**32 < max(random.randrange(2**40) for _ in range(9))": "True",
    "closed(io.StringIO()).seek(0, 2)": "ValueError",
    "print('a', file=Stream(10**6))": "OSError",
    "(lambda out: print(1, file=out) or out.getvalue())(sub(io.StringIO))": "'1\\n'",
    "list(bare(list))": "TypeError",
    "exec('raise x', {'x': bare(OSError)})": "Bare",
    "super(OSError, OSError()).args": "TypeError",
    "(lambda items: store(items, slices[1:2], items))([1, 2, 3, 4])": "[1, 1, 2, 3, 4, 3, 4]",
    "held([Meddler(), 1, 2]).count(0)": "0",
    "held([1, 2, 3])[Meddler()]": "RuntimeError",
    "held([Meddler(), Meddler(), Meddler()]).sort()": "ValueError",
    "heapq.heapify(held([Meddler(), Meddler(), Meddler()]))": "RuntimeError",
    "held({1: 2}).setdefault(Meddler(), 5)": "5",
    "(lambda view: meddle(1) or len(bytes(view)))(memoryview(held(bytearray(9))))": "9",
    "(lambda m: re.sub('.', lambda each: m.append(each) or '', 'ab') or m[0].group(0))([])": "'a'",
}
ANSWER = """
from evaluate import *
globals().update({name: __import__(name) for name in MODULES}, slices=Slices())
try:
    print(repr(eval(sys.argv[1])))
except BaseException as error:
    print(type(error).__name__)
"""


@pytest.mark.parametrize("expression", RIGHT_ANSWERS)
@pytest.mark.parametrize("mode", ["hybrid", "checked-revoke"])
def test_what_crashes_stock_has_its_right_answer(mode, expression):
    result = execute(interpreter(mode), "-X", "heapsize=64M", "-c", ANSWER, expression, cwd=HERE)
    assert (result.stdout.strip(), result.stderr) == (RIGHT_ANSWERS[expression], "")


def test_a_long_argument_reaches_the_script():
    result = execute(interpreter("purecap"), "-c", "import sys; print(len(sys.argv[1]))", "x" * 999)
    assert result.stdout == "999\n"


def test_code_is_refused_once_its_names_would_be_confused_with_others():
    script = "for n in range(70000): hasattr(0, 'name%d' % n)\nexec('fresh_name = 1')"
    result = execute(interpreter("purecap"), "-X", "heapsize=64M", "-c", script)
    assert "RuntimeError: too many names" in result.stderr


@pytest.mark.parametrize(
    ("seed", "tries"), [(1, 20), *(pytest.param(n, 700, marks=pytest.mark.full) for n in (2, 3))]
)
def test_no_generated_call_traps(tmp_path, seed, tries):
    forms, crashes = search(interpreter("checked-revoke"), tmp_path, seed, tries)
    assert forms > 500
    assert crashes == {}
