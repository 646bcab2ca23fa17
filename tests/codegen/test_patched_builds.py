"""`--patch-codegen`, and the code-generation section of a board's profile."""

import shutil

import pytest

from cheriscope.building.patched_code import patched_if_asked
from cheriscope.building.program import Build
from cheriscope.model.configuration import Configuration
from cheriscope.model.manifest import Manifest
from cheriscope.model.measurement import Measurement, Recording, Sampling
from cheriscope.model.modes import DEFAULT_STAGE, find_mode
from cheriscope.model.platform import HOST_PLATFORM, board_platform
from cheriscope.model.profile import Profile
from cheriscope.model.profile_run import (
    ModeRun,
    ProfiledBuild,
    ProfiledWorkload,
    ProfilePlan,
    ProfileRun,
)
from cheriscope.render import tables
from cheriscope.reports.profile.codegen import code_generation
from support.codegen import scan
from support.commands import cheriscope


@pytest.mark.parametrize("command", ["profile", "bench"])
@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [([], "needs a board"), (["--target", "local", "--modes", "hybrid"], "nothing to do")],
)
def test_is_refused_where_there_is_no_c64_code(tmp_path, command, arguments, complaint):
    result = cheriscope(command, "pystone", "--patch-codegen", *arguments, status=2, cwd=tmp_path)
    assert complaint in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_patched_build_is_another_file_under_another_key(
    tmp_path, monkeypatch, interpreter, hybrid_interpreter
):
    monkeypatch.setenv("CHERISCOPE_CACHE", str(tmp_path / "cache"))
    asked = {
        name: Configuration(find_mode(name), DEFAULT_STAGE, patch_codegen=True)
        for name in ("hybrid", "purecap")
    }
    hybrid = Build(None, asked["hybrid"], hybrid_interpreter.path, "h", "cc", ())
    plain = Build(None, asked["purecap"], interpreter.path, "p", "cc", ("-O2",))
    assert patched_if_asked(hybrid) == hybrid
    patched = patched_if_asked(plain)
    assert patched == patched_if_asked(plain)
    assert (patched.flags, patched.path.name) == (("-O2", "--patch-codegen"), "micropython")
    assert patched.key != plain.key
    assert scan(plain.path, "--patch", "-o", tmp_path / "by hand")["totals"]["rewritten"] == 25
    assert patched.path.read_bytes() == (tmp_path / "by hand").read_bytes()
    assert patched.path.stat().st_mode & 0o100


def made_up_profile(folder, interpreters, costs, target="ssh://board"):
    profile = Profile({"mp_execute_bytecode": 200}, "INST_RETIRED", exact=False)
    profile.addresses = {"mp_execute_bytecode": costs}
    modes = []
    for name, binary in interpreters.items():
        (folder / name).mkdir(exist_ok=True)
        shutil.copy(binary.path, folder / name / "micropython")
        modes.append(ModeRun(name, folder / name, {}, Recording(profile, Measurement())))
    builds = dict.fromkeys(interpreters, ProfiledBuild("key", "cc", [], {}))
    workload = ProfiledWorkload("w", None, (), "digest", None)
    plan = ProfilePlan(workload, "scaled", {}, {}, builds, Sampling("any"))
    platform = HOST_PLATFORM if target == "host" else board_platform("made up")
    return ProfileRun(folder, Manifest(target, platform, plan), tuple(modes))


def test_a_boards_profile_ranks_the_sites(tmp_path, interpreter, hybrid_interpreter):
    sites = {site["handlers"][0]: site for site in scan(interpreter.path)["sites"]}
    costs = dict.fromkeys(sites["LOAD_CONST_TRUE"]["addresses"], 10)
    interpreters = {"hybrid": hybrid_interpreter, "purecap": interpreter}
    run = made_up_profile(tmp_path, interpreters, costs)
    section = code_generation(run)
    assert "patching saves an estimated 5.00%" in section.summary[0]
    dearest = section.data["purecap"]["handlers"][0]
    assert (dearest["handler"], dearest["cost"], dearest["saving"]) == ("LOAD_CONST_TRUE", 20, 10)
    text = "".join(tables.to_terminal(block) for block in section.blocks[1:])
    assert "LOAD_CONST_TRUE: 10 instructions in C64, 9 in A64" in text

    (tmp_path / "purecap" / "micropython").unlink()
    assert "micropython: cannot read" in code_generation(run).summary[0]
    assert code_generation(made_up_profile(tmp_path, interpreters, costs, "host")) is None
