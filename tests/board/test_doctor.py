import json
from pathlib import Path

import pytest


def doctor(board, *arguments, **options):
    return json.loads(board.cheriscope("doctor", "--json", *arguments, **options).stdout)


def lacking(report):
    return {c["subject"]: c["remedy"] for c in report["checks"] if c["found"] is None}


def test_a_board_in_order_is_ready(board):
    report = doctor(board)
    assert (report["ready"], lacking(report)) == (True, {})


def test_each_fault_comes_with_the_command_that_mends_it(board):
    board.set(hwpmc="", kernel="GENERIC-MORELLO")
    (board.folder / "bin/cc").write_text("#!/bin/sh\nexit 127\n")
    (board.folder / "bin/ld-elf64cb.so.1").unlink()
    remedies = lacking(doctor(board, sdk=False, status=1))
    assert "kldload hwpmc" in remedies.pop("hwpmc")
    assert "pkg64 install llvm-base" in remedies.pop("a Morello compiler")
    assert "GENERIC-MORELLO-NODEBUG" in remedies.pop("a kernel without debugging checks")
    assert list(remedies) == ["the benchmark ABI"]


def test_a_board_that_refuses_the_connection_is_reported(board):
    ssh = board.environment()["CHERISCOPE_SSH"] + " -o PubkeyAuthentication=no"
    remedies = lacking(doctor(board, env={"CHERISCOPE_SSH": ssh}, status=1))
    assert "Permission denied" in remedies["a connection"]


@pytest.mark.slow
def test_the_ports_tests_are_run_there_and_judged_here(board):
    names = ("basics/list1.py", "extmod/vfs_rom.py", "extmod/btree1.py", "cmdline/repl_basic.py")
    names += ("micropython/emg_exc.py",)  # It prints part of its own path.
    verdicts = doctor(board, "--modes", "purecap", "--tests", *names)["tests"]["purecap"]
    assert verdicts["passed"] == ["basics/list1.py", "extmod/vfs_rom.py", "micropython/emg_exc.py"]
    assert verdicts["skipped"] == ["extmod/btree1.py"]
    assert verdicts["not_run"] == ["cmdline/repl_basic.py"]


@pytest.mark.parametrize("fault", ["echo 41", '"$real" "$@"; exit 162'])
@pytest.mark.slow
def test_wrong_output_or_a_crash_fails_a_test(board, fault):
    real = (board.folder / "bin/env").rename(board.folder / "bin/real-env")
    faulty = f'real={real}\ncase $* in *list1.py) {fault} ;; *) exec "$real" "$@" ;; esac\n'
    (board.folder / "bin/env").write_text(f"#!/bin/sh\n{faulty}")
    (board.folder / "bin/env").chmod(0o755)
    flags = ("--modes", "hybrid", "--tests", "basics/list1.py", "basics/dict1.py")
    verdicts = doctor(board, *flags, status=1)["tests"]["hybrid"]
    assert (verdicts["passed"], verdicts["failed"]) == (["basics/dict1.py"], ["basics/list1.py"])
    assert Path(verdicts["outputs"], "basics_list1.py.out").read_text()


@pytest.mark.full
def test_a_sound_interpreter_fails_none_of_the_tests(board):
    # Others may be using the fixed ports of the network tests.
    folders = ("basics", "float", "import", "io", "micropython", "misc", "stress", "unicode")
    folders += ("extmod/[!s]", "ports", "thread")
    report = doctor(board, "--modes", "hybrid", "--tests", *folders, status=None)
    verdicts = report["tests"]["hybrid"]
    assert verdicts["failed"] == []
    assert len(verdicts["passed"]) > 650
