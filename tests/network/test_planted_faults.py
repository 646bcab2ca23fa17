"""What a faulty network stack can read of the application's data."""

import json
from pathlib import Path

import pytest

from support.c_programs import SIGPROT, execute
from support.commands import cheriscope
from support.interpreters import on_lwip

pytestmark = pytest.mark.full

PLANTED = ("--patch", Path(__file__).with_name("planted.patch"))
SECRET = "the secret is 4f1c9e0b7d3a58e26c"
# It reads the secret from its input, so that the only copy is the one that it keeps.
APPLICATION = """
import socket, sys
address = socket.getaddrinfo("127.0.0.1", 80)[0][-1]
listener, client = socket.socket(), socket.socket()
listener.bind(address)
listener.listen(1)
client.connect(address)
server = listener.accept()[0]

first = sys.argv[1].encode()
if sys.argv[2] == "objects":
    message, secret = bytearray(first * 1024), bytearray(1024)
else:
    whole = memoryview(bytearray(first * 2048))
    message, secret = whole[:1024], whole[1024:]
sys.stdin.buffer.readinto(secret)
client.write(message)
client.close()
print(server.read())
"""


def run(mode, first_byte, layout="objects", stack="shared"):
    program = on_lwip(mode, stack, *PLANTED)
    return execute(program, "-c", APPLICATION, first_byte, layout, input=SECRET)


def assert_leaks(result):
    assert (result.returncode, result.stderr) == (0, "")
    assert SECRET in result.stdout


def assert_traps(result, kind):
    assert (result.returncode, result.stdout) == (-SIGPROT, "")
    assert result.stderr.startswith(f"CHERI fault: {kind}")
    assert "tcp_write" in result.stderr


@pytest.mark.parametrize("mode", ["hybrid", "checked", "checked-c18n"])
def test_other_writes_arrive_as_they_are(mode):
    result = run(mode, "x")
    assert (result.stdout, result.stderr) == (f"{b'x' * 1024}\n", "")


@pytest.mark.parametrize("layout", ["objects", "slices"])
def test_an_overrun_sends_the_secret_where_nothing_is_checked(layout):
    assert_leaks(run("hybrid", ">", layout))


@pytest.mark.parametrize("layout", ["objects", "slices"])
@pytest.mark.parametrize("mode", ["checked", "checked-c18n"])
def test_an_overrun_traps_at_the_end_of_what_was_written(mode, layout):
    result = run(mode, ">", layout)
    assert_traps(result, "bounds")
    assert "[r," in result.stderr and "length 1024\n" in result.stderr


@pytest.mark.parametrize(
    ("mode", "stack"), [("hybrid", "shared"), ("checked", "shared"), ("checked-c18n", "own")]
)
def test_a_stack_in_the_applications_compartment_can_search_its_heap(mode, stack):
    assert_leaks(run(mode, "?", stack=stack))


def test_a_stack_in_a_compartment_of_its_own_cannot():
    assert_traps(run("checked-c18n", "?"), "permission")


def test_a_run_keeps_the_patch_to_lwip_as_its_difference(tmp_path):
    (tmp_path / "idle.py").write_text("")
    flags = ("--modes=hybrid", "-D", "LWIP=shared", "--measure=time", "--runs=1", "--no-charts")
    ran = cheriscope("bench", "idle.py", *flags, *PLANTED, "--json", "--out=run", cwd=tmp_path)
    assert json.loads(ran.stdout)["source"]["changed_files"] == 1
    assert "+    len += 256;\n" in (tmp_path / "run/raw/source.diff").read_text()


def test_a_patch_to_lwip_is_refused_for_a_build_without_it():
    refused = cheriscope("build", *PLANTED, status=2)
    assert refused.stderr == "cheriscope: a patch changes lib/lwip, which needs -D LWIP=own\n"
