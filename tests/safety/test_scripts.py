"""Scripts as people really save them, and scripts that print a great deal."""

import hashlib
import subprocess

import pytest

import cheriscope as api
from support.bench_runs import TIMING_ONLY, TWINS, bench, stored
from support.commands import CHERISCOPE, cheriscope
from support.profiles import script

MIB = 1 << 20
LINE = "x" * 1023 + "\n"


@pytest.fixture
def marked(tmp_path):
    """A script and the module that it imports, each with a byte order mark."""
    (tmp_path / "data.txt").write_text("read")
    script(tmp_path, "\ufeffWORD = 'imported'\r\n", "helper.py")
    return script(tmp_path, "\ufeffimport helper\r\nprint(helper.WORD, open('data.txt').read())")


@pytest.mark.slow
def test_run_skips_a_byte_order_mark(marked):
    assert cheriscope("run", "--mode=hybrid", marked, cwd=marked.parent).stdout == "imported read\n"


@pytest.mark.slow
def test_bench_runs_a_marked_script_in_its_place(marked):
    bench("run", marked, "--modes=hybrid", "--runs=1", *TIMING_ONLY, cwd=marked.parent)
    assert api.load_run(marked.parent / "run").output("script", "hybrid") == "imported read\n"


@pytest.mark.parametrize("command", ["run", "profile", "bench"])
def test_a_script_in_utf_16_is_refused_with_the_cause(tmp_path, command):
    (tmp_path / "wide.py").write_text("print(1)\n", encoding="utf-16")
    result = cheriscope(command, "wide.py", cwd=tmp_path, status=2)
    assert result.stderr.endswith("wide.py: is saved as UTF-16 or UTF-32; save it as UTF-8\n")


def printing(folder, mebibytes, stream="stdout", then=""):
    source = f"import sys\ntext = {LINE!r} * 64\nfor _ in range({16 * mebibytes}):\n"
    return script(folder, f"{source}    sys.{stream}.write(text)\n{then}")


def peak_memory(tmp_path, *arguments):
    timed = ["/usr/bin/time", "--format=%M", f"--output={tmp_path / 'peak'}", *CHERISCOPE]
    subprocess.run([*timed, *map(str, arguments)], check=False)
    return int((tmp_path / "peak").read_text().split()[-1]) * 1024


def disk_use(folder):
    return sum(
        {each.st_ino: each.st_size for each in (p.stat() for p in folder.rglob("*"))}.values()
    )


@pytest.mark.slow
def test_long_output_is_checked_without_being_held_and_is_stored_once(tmp_path):
    arguments = (printing(tmp_path, 200), *TWINS, *TIMING_ONLY, "--runs=2", "--no-charts")
    assert peak_memory(tmp_path, "bench", *arguments, "--out", tmp_path / "run") < 150 * MIB
    digest = hashlib.sha256(LINE.encode() * 200 * 1024).hexdigest()
    assert [each["outcome"]["answer"] for each in stored(tmp_path / "run")] == [
        f"sha256:{digest}"
    ] * 4
    assert 200 * MIB < disk_use(tmp_path / "run") < 202 * MIB
    assert len(api.load_run(tmp_path / "run").output("script", "hybrid@scaled")) == 200 * MIB


@pytest.mark.slow
def test_a_long_complaint_is_not_held_and_its_last_line_is_quoted(tmp_path):
    path = printing(tmp_path, 200, "stderr", "raise ValueError('the end')")
    arguments = (path, "--modes=hybrid", *TIMING_ONLY, "--runs=1", "--no-charts")
    assert peak_memory(tmp_path, "bench", *arguments, "--out", tmp_path / "run") < 150 * MIB
    (record,) = stored(tmp_path / "run")
    assert "ValueError: the end" in record["reason"]
    (log,) = (tmp_path / "run").rglob("failure.log")
    assert log.stat().st_size < MIB


@pytest.mark.slow
def test_the_counters_survive_a_long_standard_error(tmp_path):
    then = "for _ in range(7):\n    import gc\n    gc.collect()"
    flags = ("--modes=hybrid", "--out", tmp_path / "run")
    cheriscope("profile", printing(tmp_path, 3, "stderr", then), *flags)
    assert '"collections": 7' in (tmp_path / "run/summary.json").read_text()
    assert (tmp_path / "run/raw/hybrid/counters/stderr").stat().st_size < MIB
