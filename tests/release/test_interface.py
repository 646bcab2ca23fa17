"""The flags, make variables, Python names and default folders that programs may rely on."""

import inspect
import re

import pytest

import cheriscope as api
from support.commands import CHECKOUT, cheriscope
from support.expected import EXPECTED

FLAGS = dict(line.split(":") for line in (EXPECTED / "flags.txt").read_text().splitlines())
MEMBERS = {
    "Estimate": "value exact low high",
    "Run": "values latencies series pauses ratio geometric_mean output heap_bytes",
    "Stacks": "stacks costs event label",
}


@pytest.mark.parametrize("command", FLAGS)
def test_every_released_flag_is_still_offered(command):
    offered = re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", cheriscope(command, "--help").stdout)
    assert set(FLAGS[command].split()) - set(offered) == set()


def test_every_released_make_target_and_variable_is_still_there():
    makefile = (CHECKOUT / "Makefile").read_text()
    targets = "help setup profile bench sweep reproduce doctor test test-full lint"
    variables = "BENCH ARGS FLAGS VARY MODE MODES STAGE STAGES TARGET SAMPLER SIZE RUNS OUT"
    assert {*targets.split()} <= {*re.findall(r"(?m)^([\w-]+):", makefile)}
    assert {*variables.split()} <= {*re.search(r"VARIABLES := (.*)", makefile)[1].split()}


@pytest.mark.parametrize("line", (EXPECTED / "python-names.txt").read_text().splitlines())
def test_every_released_function_takes_its_parameters_with_their_defaults(line):
    name, _, released = line.partition(":")
    function = api
    for part in name.split("."):
        function = getattr(function, part)
    parameters = inspect.signature(function).parameters.values()
    now = [f"{each.kind.name[0]}{each.replace(annotation=each.empty)}" for each in parameters]
    # Each starts with P if it can be given by position, and K if only by keyword.
    before = released.strip().split(" | ")
    assert set(before) <= set(now)
    positional = [each for each in before if each[0] == "P"]
    assert now[: len(positional)] == positional


def test_every_released_class_has_its_members(released, tmp_path):
    assert issubclass(api.NotMeasured, api.CheriscopeError)
    for name, members in MEMBERS.items():
        kind = getattr(api, name)
        assert {*members.split()} <= {*dir(kind), *inspect.get_annotations(kind)}
    run, swept = api.Run(released("board-bench", "sweep")), api.Sweep(tmp_path / "sweep")
    members = "folder label benchmarks configurations metrics failures"
    assert {*members.split()} <= {*dir(run)}
    members = "folder label recommended defaults_win reasons points cliffs results warnings"
    assert {*members.split()} <= {*dir(swept)}


@pytest.mark.parametrize("line", (EXPECTED / "folders.txt").read_text().splitlines())
def test_a_command_keeps_its_default_folder_and_so_resumes(tmp_path, line):
    folder, *arguments = line.split()
    (tmp_path / "flamegraphs").touch()  # So that the command stops, and names the folder.
    refusal = cheriscope(*arguments, cwd=tmp_path, status=2).stderr.splitlines()[-1]
    assert refusal.startswith(f"cheriscope: flamegraphs/{folder}: ")
