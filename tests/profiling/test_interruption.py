import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.commands import CHERISCOPE, cheriscope
from support.profiles import profile, script, snapshot

pytestmark = pytest.mark.slow

ENDLESS = """
import sys
if len(sys.argv) > 1:
    with open("pid", "w") as file:
        file.write(open("/proc/self/stat").read().split()[0] + "\\n")
    while True:
        pass
"""


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_a_run_ends_the_workload_and_keeps_the_earlier_results(tmp_path, stop):
    out, pid_file = tmp_path / "out", tmp_path / "pid"
    arguments = [str(script(tmp_path, ENDLESS)), "--modes", "hybrid"]
    profile(out, *arguments)
    before = snapshot(out)
    with subprocess.Popen(
        [*CHERISCOPE, "profile", "--out", out, *arguments, "--", "for ever"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
            refusal = cheriscope("profile", "--out", out, *arguments, status=2)
        finally:
            process.send_signal(stop)
        complaint = process.communicate(timeout=300)[1]
    assert "another cheriscope process is writing here" in refusal.stderr
    wait_until(lambda: not is_running(int(pid_file.read_text())))
    if stop == signal.SIGKILL:
        assert snapshot(out).items() >= before.items()
        profile(out, *arguments)
        assert snapshot(out).keys() == before.keys()
    else:
        assert (process.returncode, complaint.splitlines()[-1]) == (130, "cheriscope: interrupted")
        assert snapshot(out) == before
        assert not list(tmp_path.glob("cheriscope-*"))
