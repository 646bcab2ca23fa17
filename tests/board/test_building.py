"""Which compiler is used, and the check of what it made."""

import json

import pytest

from support.profiles import script, stacks


def profile(board, tmp_path, **options):
    flags = ("--modes", "purecap", "--no-counters", "--out", tmp_path / "out")
    return board.cheriscope("profile", script(tmp_path, "print(1)\n"), *flags, **options)


@pytest.mark.slow
def test_the_board_compiles_with_neither_python_nor_make(board, tmp_path):
    for absent in ("python3", "python", "gmake", "make"):
        (board.folder / "bin" / absent).write_text("#!/bin/sh\nexit 127\n")
        (board.folder / "bin" / absent).chmod(0o755)
    profile(board, tmp_path, sdk=False)
    built = json.loads((tmp_path / "out/manifest.json").read_text())["details"]["modes"]["purecap"]
    assert built["compiler"] == "clang version 17.0.0 (stand-in 1)"
    assert built["flags"][:2] == ["-march=morello", "-mabi=purecap"]
    compiled_with = (tmp_path / "out/raw/purecap/micropython").read_bytes().splitlines()[-1].split()
    assert {b"-mabi=purecap", b"-O3", b"-fno-omit-frame-pointer"} <= {*compiled_with}
    assert not [flag for flag in compiled_with if b"__CHERI" in flag or b"__SIZEOF" in flag]
    assert stacks(tmp_path / "out", "purecap").total() == 720


@pytest.mark.parametrize(
    ("compiler", "message"),
    [
        ("deaf", "built for the hybrid ABI, where mode purecap needs Morello's purecap ABI"),
        ("broken", "on the board failed (gc.c:1:1: error: stand-in fault); its log is "),
    ],
)
@pytest.mark.slow
def test_a_faulty_compiler_on_the_board_stops_the_run(board, tmp_path, compiler, message):
    board.set(compiler=compiler, compiler_build=compiler)
    assert message in profile(board, tmp_path, sdk=False, status=1).stderr
    assert board.calls("start") == []


@pytest.mark.full
def test_an_sdk_that_makes_the_wrong_abi_stops_the_run(board, tmp_path):
    board.set(compiler="deaf", compiler_build="deaf")
    assert "did not obey -mabi=purecap" in profile(board, tmp_path, status=1).stderr


def test_a_folder_that_is_no_sdk_is_refused(board, tmp_path):
    result = profile(board, tmp_path, env={"CHERI_SDK": str(tmp_path)}, status=2)
    assert f"CHERI_SDK: {tmp_path}: not a Morello SDK" in result.stderr
