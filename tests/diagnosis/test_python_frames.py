"""`profile --python-frames`."""

import pytest

from support.profiles import callgrind_totals, profile, script, stacks

pytestmark = pytest.mark.full  # No other test needs this build.

CALLS = """\
def spin(n):
    while n:
        n -= 1
def numbers():
    for i in range(5):
        spin(TURNS)
        yield i
class Box:
    def fail(self):
        spin(TURNS)
        raise ValueError
def main():
    sum(numbers())
    try:
        Box().fail()
    except ValueError:
        spin(3 * TURNS)
main()
"""
MODULE, MAIN, SPIN = "py::<module>:a b.py:1", "py::main:a b.py:13", "py::spin:a b.py:2"
SPINNING = {
    (MODULE, MAIN, "py::numbers:a b.py:5", SPIN): 5 / 9,
    (MODULE, MAIN, "py::fail:a b.py:10", SPIN): 1 / 9,
    (MODULE, MAIN, SPIN): 3 / 9,
}


def python_stacks(folder):
    costs = {}
    for stack, cost in stacks(folder, "purecap").items():
        python = tuple(frame for frame in stack if frame.startswith("py::"))
        costs[python] = costs.get(python, 0) + cost
    return costs


def with_frames(folder, source, *arguments):
    path = script(folder, source, "a b.py")
    return profile(folder / "run", path, "--modes=purecap", "--python-frames", *arguments)


def spinning_shares(folder):
    costs = {stack: n for stack, n in python_stacks(folder / "run").items() if SPIN in stack}
    return {stack: cost / sum(costs.values()) for stack, cost in costs.items()}


def test_frames_follow_calls_generators_and_exceptions(tmp_path):
    summary = with_frames(tmp_path, CALLS.replace("TURNS", "1000"))
    assert spinning_shares(tmp_path) == pytest.approx(SPINNING, abs=0.005)
    folded = stacks(tmp_path / "run", "purecap")
    adapters = summary["modes"][0]["adapter_instructions"]
    assert sum(folded.values()) + adapters == callgrind_totals(tmp_path / "run", "purecap")[2]["Ir"]
    assert any(stack[-3:] == ("fun_bc_call", SPIN, "mp_execute_bytecode") for stack in folded)
    assert next(iter(summary["python_functions"]["purecap"]["functions"])) == SPIN
    assert summary["allocator"]["purecap"]["python_calls"] == 11


@pytest.mark.usefixtures("perf")
def test_a_sampler_sees_them_too(tmp_path):
    with_frames(tmp_path, CALLS.replace("TURNS", "1000000"), "--sampler=perf")
    assert spinning_shares(tmp_path) == pytest.approx(SPINNING, abs=0.15)


def test_collected_functions_do_not_lend_their_names_and_the_pool_may_fill(tmp_path):
    source = """\
import gc
for n in range(1100):
    exec("def f%d():\\n    return [0] * %d\\nf%d()" % (n, 2000 if n == 500 else 1, n), {})
    if n > 490 and n < 510:
        gc.collect()
"""
    summary = with_frames(tmp_path, source, "--no-counters", "--depth=12")
    costs = summary["python_functions"]["purecap"]["functions"]
    named = {name: cost for name, cost in costs.items() if name.startswith("py::f")}
    assert max(named, key=named.get) == "py::f500:<string>:2"
    assert {f"py::f{n}:<string>:2" for n in range(1000)} <= named.keys()
    assert "py::[other functions]" in costs
    assert any("first 1,023 Python functions" in warning for warning in summary["warnings"])


def test_a_frozen_modules_functions_have_their_own_lines(tmp_path):
    source = "import asyncio\nasync def idle():\n    await asyncio.sleep(0)\nasyncio.run(idle())\n"
    with_frames(tmp_path, source)
    names = {frame for stack in python_stacks(tmp_path / "run") for frame in stack}
    # The first statements of these functions, in MicroPython 1.25.0's extmod/asyncio/core.py.
    assert {"py::sleep:core.py:63", "py::run:core.py:236"} <= names
