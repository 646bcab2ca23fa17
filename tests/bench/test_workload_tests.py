"""The Python API, used as docs/python-api.md shows."""

import pytest

import cheriscope
from support.profiles import profile, script

pytestmark = pytest.mark.slow


def test_a_script_prints_the_same_in_every_mode_at_little_extra_cost(tmp_path):
    path = script(tmp_path, "import sys\nprint(sum(range(int(sys.argv[1]))))", "app.py")
    run = cheriscope.measure(path, arguments=["20000"])
    outputs = {name: run.output("app", name) for name in ("hybrid", "purecap", "c18n")}
    assert set(outputs.values()) == {"199990000\n"}
    assert 0.95 <= run.ratio("app", "instructions", "purecap").value <= 1.05
    assert run.heap_bytes("purecap") == 2 * run.heap_bytes("hybrid")
    folder = run.folder
    del run
    assert not folder.exists()


def test_a_crash_is_an_error_that_names_its_log(tmp_path):
    with pytest.raises(cheriscope.CheriscopeError, match=r"ZeroDivisionError.*; see raw/script/"):
        cheriscope.measure(script(tmp_path, "1 / 0"), modes=["hybrid"], out=tmp_path / "run")


def test_a_profile_loads_as_arrays(tmp_path):
    profile(tmp_path, "import_mpy_single", "--modes", "hybrid")
    stacks = cheriscope.load_profile(tmp_path)["hybrid"]
    lines = (tmp_path / "hybrid.folded").read_text().splitlines()[1:]
    assert stacks.costs.sum() == sum(int(line.rpartition(" ")[2]) for line in lines)
    assert (stacks.stacks.shape, stacks.label) == ((len(lines),), "host model")
