"""Which compiler is used, and the check of what it made."""

import json

import pytest

from support.profiles import script, stacks
from support.stand_ins import COMPILER_BUILD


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
    assert built["compiler"] == f"clang version 17.0.0 (stand-in {COMPILER_BUILD})"
    assert built["flags"][:2] == ["-march=morello", "-mabi=purecap"]
    compiled_with = (tmp_path / "out/raw/purecap/micropython").read_bytes().splitlines()[-1].split()
    assert {b"-mabi=purecap", b"-O3", b"-fno-omit-frame-pointer"} <= {*compiled_with}
    zeroing = [flag for flag in compiled_with if flag.startswith(b"-ftrivial-auto-var-init=")]
    assert [flag.partition(b"=")[2] for flag in zeroing] == [b"zero", b"uninitialized"]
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


def compiler_found(board, **options):
    checks = json.loads(board.cheriscope("doctor", "--json", **options).stdout)["checks"]
    return next(check["found"] for check in checks if check["subject"] == "a Morello compiler")


def test_an_sdk_without_its_sysroot_gives_way_to_the_boards_compiler(board, tmp_path):
    (tmp_path / "cheri/output").mkdir(parents=True)
    (tmp_path / "cheri/output/morello-sdk").symlink_to(board.folder / "sdk")
    found_by_default = {"HOME": str(tmp_path), "CHERI_SDK": None}
    assert compiler_found(board, env=found_by_default).endswith("morello-sdk/bin")
    board.version_header.unlink()
    assert compiler_found(board, env=found_by_default).endswith("on the board")
    stderr = board.cheriscope("doctor", status=2).stderr
    assert f"its sysroot, {board.folder.resolve()}/rootfs, has no headers" in stderr


@pytest.mark.slow
def test_a_changed_sysroot_gives_a_new_build(board, tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")

    def build_key():
        flags = ("--modes", "purecap", "--no-counters", "--out", tmp_path / "out")
        board.cheriscope("profile", tmp_path / "main.c", *flags)
        manifest = json.loads((tmp_path / "out/manifest.json").read_text())
        return manifest["details"]["modes"]["purecap"]["key"]

    first = build_key()
    assert build_key() == first
    board.version_header.write_text("#define __CheriBSD_version 20250301\n")
    assert build_key() != first
