"""Obtaining the source, and the cache under interruption and concurrent use."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

from cheriscope.building.cache import cache_root
from cheriscope.building.machine_lock import machine
from cheriscope.programs.micropython.source import pristine_source
from support.commands import CHERISCOPE, cheriscope
from support.interpreters import interpreter

OBTAIN = "from cheriscope.programs.micropython import source; print(source.pristine_source())"


@pytest.fixture
def tree(tmp_path):
    """Like a release's: with more than we use, and with what an earlier build left."""
    copy = shutil.copytree(pristine_source(), tmp_path / "micropython-1.25.0")
    for extra in ("ports/esp32/main.c", "ports/unix/build-standard/main.o"):
        (copy / extra).parent.mkdir()
        (copy / extra).write_text("not ours")
    return copy


@pytest.mark.parametrize("form", ["tree", "archive"])
@pytest.mark.slow
def test_the_source_can_be_given(tmp_path, tree, form):
    given = tree
    if form == "archive":
        given = tmp_path / "source.tar.gz"
        with tarfile.open(given, "w:gz", compresslevel=1) as archive:
            archive.add(tree, tree.name)
    settings = {"MICROPYTHON_SRC": str(given), "CHERISCOPE_CACHE": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", OBTAIN], env=os.environ | settings, check=True)
    (gc_source,) = (tmp_path / "cache").glob("source-*/py/gc.c")
    assert gc_source.read_bytes() == (tree / "py/gc.c").read_bytes()


def test_other_sources_are_refused_and_not_kept(tmp_path, tree):
    (tree / "py/gc.c").write_text("changed")
    (tmp_path / "cut.tar.gz").write_bytes(b"\x1f\x8b\x08")
    causes = {
        tree: "not MicroPython 1.25.0: py differs from the release",
        tmp_path / "cut.tar.gz": "not a whole tar or zip archive",
        tmp_path / "absent": "no such file or folder",
    }
    for given, cause in causes.items():
        settings = {"MICROPYTHON_SRC": str(given), "CHERISCOPE_CACHE": str(tmp_path / "cache")}
        result = cheriscope("build", "--mode", "hybrid", env=settings, status=2)
        assert result.stderr.endswith(f"{given}: {cause}\n")
    assert [path for path in (tmp_path / "cache").iterdir() if path.is_dir()] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mode", "purcap"], "unknown mode 'purcap'; did you mean purecap?"),
        (["--mode", "benchmark"], "the host has no benchmark mode"),
        (["--stage", "blocks"], "unknown stage 'blocks'; did you mean block?"),
        (["--mode", "hybrid", "-D", "A=$(date)"], "is not of the form MACRO=NUMBER"),
    ],
)
def test_bad_choices_are_named(arguments, message):
    assert message in cheriscope("build", *arguments, status=2).stderr


@pytest.mark.slow
def test_run_passes_arguments_input_and_status_on():
    script = "import sys; print(sys.argv[1:], input()); sys.exit(7)"
    result = cheriscope("run", "--", "-c", script, "a b", "--mode", stdin="typed\n", status=7)
    assert result.stdout.endswith("['a b', '--mode'] typed\n")


@pytest.mark.slow
def test_a_failed_build_names_its_cause_and_its_log():
    result = cheriscope("build", "--mode", "hybrid", "-DMICROPY_BYTES_PER_GC_BLOCK=24", status=1)
    assert "must be a power of two" in result.stderr
    assert Path(result.stderr.split("its log is ")[1].strip()).is_file()


@pytest.fixture
def cache(tmp_path):
    """A cache with everything that a hybrid build needs, but no interpreter."""
    interpreter("hybrid")
    folder = tmp_path / "a cache's folder"
    folder.mkdir()
    for entry in cache_root().iterdir():
        if entry.is_dir() and entry.name.startswith(("source-", "mpy-cross-", "ccache")):
            (folder / entry.name).symlink_to(entry)
    return folder


def start_build(cache):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    settings = os.environ | {"CHERISCOPE_CACHE": str(cache)}
    command = [*CHERISCOPE, "build", "--mode", "hybrid"]
    # A shell has its background jobs ignore Ctrl-C, and the tests may be one.
    heeding = ["env", "--default-signal=INT"]
    return subprocess.Popen([*heeding, *command], env=settings, text=True, **pipes)


@pytest.mark.slow
def test_a_build_waits_while_something_is_being_timed(cache, monkeypatch):
    monkeypatch.setenv("CHERISCOPE_CACHE", str(cache))
    with machine("host", shared=False), start_build(cache) as build:
        first_line = build.stderr.readline()
        build.send_signal(signal.SIGINT)
    assert first_line == "Waiting for another cheriscope process to finish with host\n"


@pytest.mark.slow
def test_an_interrupted_build_leaves_a_cache_that_two_more_can_share(cache):
    first = start_build(cache)
    while not list(cache.glob("micropython-*/src/ports/unix/build/genhdr")):
        assert first.poll() is None
        time.sleep(0.05)
    first.send_signal(signal.SIGINT)
    assert first.communicate()[1].endswith("cheriscope: interrupted\n")
    assert first.returncode == 130
    assert not list(cache.glob("micropython-*/micropython"))

    outputs = [process.communicate() for process in [start_build(cache), start_build(cache)]]
    assert sum("Building MicroPython" in progress for _, progress in outputs) == 1
    (built,) = cache.glob("micropython-*/micropython")
    assert {path for path, _ in outputs} == {f"{built}\n"}
    assert built.read_bytes() == interpreter("hybrid").read_bytes()


@pytest.mark.full
@pytest.mark.parametrize("mode", ["hybrid", "purecap"])
def test_shared_objects_give_the_binary_that_a_plain_build_does(tmp_path, mode):
    first, second = interpreter(mode, "ported"), interpreter(mode, "frame")
    port = shutil.copytree(second.parent / "src", tmp_path / "src") / "ports/unix"
    shutil.rmtree(port / "build")
    remake = ["./remake", "-j2", f"PYTHON={sys.executable}"]  # The cache may outlive a checkout.
    subprocess.run(remake, cwd=port, capture_output=True, check=True)
    assert (port / "build/micropython").read_bytes() == second.read_bytes()
    assert (first.read_bytes() == second.read_bytes()) == (mode == "hybrid")


@pytest.mark.full
@pytest.mark.parametrize("macro", ["VM_FLOAT", "TAGGED_FLOATS", "STR_SCAN", "VM_NAMES"])
def test_turning_an_optimisation_off_turns_off_the_later_ones_that_need_it(macro):
    flags = ("--mode", "hybrid", "-D", f"MICROPY_OPT_{macro}=0")
    script = "print(sum({str(n): n / 2 for n in range(99)}.values()))"
    assert cheriscope("run", *flags, "--", "-c", script).stdout == "2425.5\n"
