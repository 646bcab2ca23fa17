import json
import subprocess
import sys
from collections import Counter

import pytest

from cheriscope.errors import InputError
from cheriscope.model.workload import WrongAnswer
from cheriscope.programs.micropython.catalogue import catalogue, resolve, resolve_all
from cheriscope.programs.micropython.published import (
    figures,
    nearest_published_ratios,
    published_ratios,
)
from support.commands import CHECKOUT, cheriscope
from support.interpreters import outcome_of

ANSWERS = json.loads((CHECKOUT / "benchmarks/answers.json").read_text())


def test_the_list_has_upstreams_18_and_our_9_with_a_third_held_out():
    rows = json.loads(cheriscope("list", "--json").stdout)
    counts = Counter(group for row in rows for group in row["groups"].split())
    sizes = [counts[name] for name in ("upstream", "applications", "tuning", "held-out")]
    assert sizes == [18, 9, 18, 9]
    assert len(resolve_all(["all"])) == 27


def test_modes_and_stages_are_listed():
    assert "purecap" in cheriscope("list", "modes").stdout
    stages = [row["stage"] for row in json.loads(cheriscope("list", "stages", "--json").stdout)]
    assert stages[:4] == ["ported", "block", "frame", "scaled"]


def test_the_stored_answers_are_the_ones_that_cpython_gives():
    tool = CHECKOUT / "benchmarks/tools/reference_answers.py"
    assert json.loads(subprocess.check_output([sys.executable, tool])) == ANSWERS


def test_answers_agree_with_figures_known_from_elsewhere():
    assert ANSWERS["nqueens"] == {"small": "4", "full": "40"}
    assert ANSWERS["fannkuch"] == {"small": "10", "full": "22"}
    assert ANSWERS["pidigits"]["full"].startswith("314159265358979323846")
    # AES-256 of a block of zeros, under a key of zeros.
    assert ANSWERS["aes"]["full"] == "dc95c078a2408989ad48a21492842087"
    # Dhrystone's rule: Arr_2_Glob[8][7] is the number of runs plus 10.
    assert "(8, 7, 4010)" in ANSWERS["pystone"]["full"]


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("pystone", b"IntLoc = IntParI1 + 2", b"IntLoc = IntParI1 + 3"),
        ("mandel", b"abs(z) > 100", b"abs(z) > 50"),
        ("raytrace", b"Vec(0, 8, 0)", b"Vec(0, 7, 0)"),
        ("chaos", b"(y - 0.5) * self.thickness", b"(y - 0.1) * self.thickness"),
        ("aes", b"self.nr = 14", b"self.nr = 13"),
        ("qstr", b"for _ in r:", b"for _ in r[1:]:"),
    ],
)
@pytest.mark.slow
def test_a_fault_that_upstream_would_miss_is_a_wrong_answer(tmp_path, name, right, wrong):
    workload = resolve(name, size="small")
    program = workload.files[workload.script]
    assert right in program

    def output(source):
        (tmp_path / "program.py").write_bytes(source)
        return cheriscope("run", "--mode", "hybrid", "--", tmp_path / "program.py").stdout.encode()

    assert outcome_of(workload, output(program)).answer == ANSWERS[name]["small"]
    with pytest.raises(WrongAnswer, match=f"{name} gave a wrong answer"):
        outcome_of(workload, output(program.replace(right, wrong)))


@pytest.mark.parametrize("printed", [b"", b"SKIP\n", b'cheriscope-result {"answer": "22"'])
def test_no_answer_is_a_wrong_answer(printed):
    with pytest.raises(WrongAnswer, match="ended without an answer"):
        outcome_of(resolve("fannkuch"), printed)


def test_a_mistyped_name_suggests_the_near_ones():
    assert "did you mean pidigits" in cheriscope("bench", "pydigits", status=2).stderr


def test_upstreams_file_names_work_too():
    assert resolve("misc_pystone") == resolve("pystone")


def test_a_script_travels_with_its_modules_and_the_files_that_it_is_given(tmp_path, monkeypatch):
    files = {
        "app/main.py": "import json, helper",
        "app/helper.py": "def f():\n    from tools.text import wrap",
        "app/tools/text.py": "",
        "app/unused.py": "",
        "data/in.txt": "1",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    arguments = ["--input=data/in.txt", "x" * 5000]
    workload = resolve("app/main.py", arguments)
    assert set(workload.files) == {"main.py", "helper.py", "tools/text.py", "data/in.txt"}
    (tmp_path / "app/tools/text.py").write_text("# changed")
    assert resolve("app/main.py", arguments).digest != workload.digest
    assert [each.name for each in resolve_all(["app"])] == ["main", "unused"]


def test_two_workloads_cannot_share_a_name(tmp_path):
    (tmp_path / "pystone.py").write_text("print(1)")
    with pytest.raises(InputError, match="also called 'pystone'"):
        resolve_all(["pystone", str(tmp_path / "pystone.py")])


def test_a_published_figure_is_the_benchmarks_own_or_the_range_that_covers_it():
    def texts(found):
        return {figure.metric: figure.text for figure in found}

    assert texts(published_ratios("fannkuch", "ported")) == {"time": "135.7x"}
    assert texts(published_ratios("fannkuch", "block")) == {"time": "1.5x to 2.1x"}
    assert texts(nearest_published_ratios("pystone", "scaled"))["instructions"] == "1.8x"
    assert published_ratios("wordcount", "block") == []


def test_published_figures_name_known_benchmarks():
    summaries = {"others", "best", "worst", "geometric mean"}
    assert {figure.benchmark for figure in figures()} <= {*catalogue(), *summaries}
