"""Workload tests of a user's own change, in Python and through the pytest plug-in."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import cheriscope
from support.profiles import script
from support.trees import APPENDS, as_patch, idling, insert

pytestmark = pytest.mark.slow
LIST, APPEND = "py/objlist.c", "mp_obj_list_append"


def test_a_function_has_its_own_and_total_cost_by_name(tree, tmp_path):
    insert(tree, LIST, APPEND, idling(50))
    program = script(tmp_path, APPENDS)
    reviewed = cheriscope.review(program, source=tree, modes=["purecap"])
    own = reviewed.own(APPEND, "purecap")
    assert own.difference == pytest.approx(50 * 2000, rel=0.1)
    assert reviewed.total(APPEND, "purecap").after > own.after

    profiled = cheriscope.profile(program, source=tree, modes=["purecap"])
    assert profiled.own(APPEND, "purecap") == own.after
    assert profiled.cost("purecap") == pytest.approx(reviewed.cost("purecap").after, rel=0.001)
    assert sum(profiled.own(n, "purecap") for n in profiled.functions("purecap")) == profiled.cost(
        "purecap"
    )
    with pytest.raises(cheriscope.CheriscopeError, match=f"did you mean {APPEND}"):
        profiled.total(APPEND[:-1], "purecap")


def test_a_checked_mode_gives_answers_and_no_figures(tmp_path):
    program = script(tmp_path, "import os\nprint(os.getenv('WHO'))")
    run = cheriscope.measure(program, modes=["hybrid", "checked"], env={"WHO": "me"})
    assert run.output("script", "checked") == run.output("script", "hybrid") == "me\n"
    with pytest.raises(cheriscope.NotMeasured, match="for tests"):
        run.values("script", "time", "checked")


def test_a_fault_carries_its_kind_line_and_backtrace(tree, tmp_path):
    overrun = "if (arg == MP_OBJ_NEW_SMALL_INT(7)) { (void)((volatile char *)self_in)[4096]; }"
    number = insert(tree, LIST, APPEND, overrun)
    patches = [as_patch(tree, tmp_path / "overrun.patch")]
    with pytest.raises(cheriscope.CapabilityFault) as raised:
        cheriscope.measure(script(tmp_path, APPENDS), modes=["checked"], patches=patches)
    fault = raised.value
    assert (fault.kind, fault.file, fault.line) == ("bounds", LIST, number)
    assert "mp_execute_bytecode" in [frame.function for frame in fault.backtrace]


def test_a_budget_holds_a_script_to_its_stored_baseline(tmp_path):
    def run_pytest(*flags):
        command = [sys.executable, "-m", "pytest", "--basetemp", tmp_path / "scratch", *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout

    script(tmp_path, APPENDS, "app.py")
    test = "def test_app(budget):\n    budget.check('app.py', percent=2, modes=['purecap'])\n"
    script(tmp_path, test, "test_costs.py")
    status, printed = run_pytest()
    assert status == 1 and "no baseline yet; run pytest with --update-baselines" in printed
    assert run_pytest("--update-baselines")[0] == 0
    assert (tmp_path / "baselines/test_costs/test_app/app-purecap.folded").is_file()
    assert run_pytest()[0] == 0

    script(tmp_path, APPENDS + "items.reverse()\nitems.sort()\n", "app.py")
    status, printed = run_pytest()
    assert status == 1 and "above the limit of 2%" in printed and "stable_sort" in printed
    assert Path(re.search(r"The differential graph: (.*)", printed)[1]).is_file()
