"""`import socket` on lwIP: within a process, and over the link between two."""

import errno
import shlex
import signal
import subprocess
import textwrap
import zlib
from contextlib import contextmanager

import pytest

from cheriscope.programs.micropython.upstream_tests import (
    matching,
    opens_socket,
    prepared_suite,
    script_names,
)
from support.c_programs import execute
from support.commands import cheriscope
from support.interpreters import interpreter, on_lwip
from support.upstream_runner import run_suite

pytestmark = pytest.mark.slow

PRELUDE = """
import errno, select, socket, sys, time
def at(host, port):
    return socket.getaddrinfo(host, port)[0][-1]
def listening(port=80):
    listener = socket.socket()
    listener.bind(at("0.0.0.0", port))
    listener.listen(4)
    return listener
def pair():
    listener, client = listening(), socket.socket()
    client.connect(at("127.0.0.1", 80))
    return client, listener.accept()[0]
def failure(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return errno.errorcode.get(error.errno, error.errno)
"""
BUILDS = [
    ("hybrid", "own"),
    *(
        pytest.param(mode, stack, marks=pytest.mark.full)
        for mode, stack in (
            ("c18n", "own"),
            ("c18n", "shared"),
            ("revoke", "shared"),
            ("checked", "shared"),
            ("checked-c18n", "shared"),
            ("checked-revoke", "own"),
        )
    ),
]


def command(script, build=("hybrid", "own")):
    return [on_lwip(*build), "-c", PRELUDE + textwrap.dedent(script)]


def on_link(folder, address):
    return {"cwd": folder, "env": {"LWIP_LINK": ".", "LWIP_ADDRESS": address}}


@contextmanager
def started(script, folder, address, build=("hybrid", "own")):
    """A process on the link, once it has printed its first line."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command(script, build), **pipes, **on_link(folder, address)) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def printed(script, build=("hybrid", "own"), **options):
    result = execute(*command(script, build), **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.mark.parametrize(("mode", "stack"), BUILDS)
def test_every_byte_crosses_the_link_though_the_sender_exits_at_once(tmp_path, mode, stack):
    receiver = """
        import binascii
        listener = listening()
        listener.settimeout(100)
        print("ready")
        connection, sender = listener.accept()
        buffer, total, checksum = memoryview(bytearray(50_001))[1:], 0, 0
        while length := connection.readinto(buffer):
            total, checksum = total + length, binascii.crc32(buffer[:length], checksum)
        print(socket.inet_ntop(socket.AF_INET, socket.sockaddr(sender)[1]), total, checksum)
    """
    sender = """
        connection, block = socket.socket(), memoryview(bytes(range(251)) * 400)
        connection.connect(at("10.0.0.7", 80))
        for start in range(30):
            connection.write(block[start:])
    """
    data = b"".join((bytes(range(251)) * 400)[start:] for start in range(30))
    with started(receiver, tmp_path, "10.0.0.7", (mode, stack)) as process:
        printed(sender, (mode, stack), **on_link(tmp_path, "10.0.0.8"))
        received = process.communicate(timeout=100)[0].split()
    assert received == ["10.0.0.8", str(len(data)), str(zlib.crc32(data))]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("mode", "stack"), BUILDS)
def test_threads_share_the_stack_while_the_collector_runs(mode, stack):
    script = """
        import _thread, gc
        listener, done = listening(), []
        def converse(number):
            client = socket.socket()
            client.connect(at("127.0.0.1", 80))
            right = 0
            for turn in range(200):
                line = b"%d %d\\n" % (number, turn) * 20
                client.write(line)
                right += client.read(len(line)) == line
            done.append(right)
        def echo(connection):
            while data := connection.recv(100):
                connection.write(data)
        for number in range(3):
            _thread.start_new_thread(converse, (number,))
            _thread.start_new_thread(echo, (listener.accept()[0],))
        while len(done) < 3:
            gc.collect()
            time.sleep_ms(1)
        print(*done)
    """
    assert printed(script, (mode, stack)) == ["200"] * 3


def test_the_kernel_sees_none_of_its_ports():
    script = """
        listener = listening(0xC123)
        print(":C123 " in open("/proc/net/tcp").read())
    """
    assert printed(script) == ["False"]


def test_failures_have_their_usual_names(tmp_path):
    script = """
        client, server = pair()
        print(failure(socket.socket().connect, at("127.0.0.1", 81)))
        print(failure(socket.socket().connect, at("10.0.0.9", 80)))
        print(failure(listening))
        print(failure(socket.socket().recv, 1))
        client.settimeout(0.01)
        print(failure(client.read, 1))
        client.setblocking(False)
        print(failure(client.recv, 1))
        client.write("unread")
        server.close()
        print(failure(client.recv, 1), failure(server.recv, 1))
    """
    expected = "ECONNREFUSED EHOSTUNREACH EADDRINUSE ENOTCONN ETIMEDOUT EAGAIN ECONNRESET EBADF"
    assert printed(script, **on_link(tmp_path, "10.0.0.1")) == expected.split()


def test_what_the_stack_lacks_is_refused():
    script = """
        print(failure(socket.socket, socket.AF_INET6))
        print(failure(socket.socket().setsockopt, socket.SOL_SOCKET, socket.SO_BROADCAST, 1))
        datagrams = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        print(datagrams.sendto(bytes(1472), at("127.0.0.1", 9)))
        print(failure(datagrams.sendto, bytes(1473), at("127.0.0.1", 9)))
    """
    expected = [errno.EAFNOSUPPORT, errno.ENOPROTOOPT, 1472, errno.EMSGSIZE]
    assert printed(script) == list(map(str, expected))


def test_one_poll_watches_a_socket_and_a_file():
    script = """
        client, server = pair()
        poller = select.poll()
        poller.register(server, select.POLLIN)
        poller.register(sys.stdout, select.POLLOUT)
        print(len(poller.poll(0)))
        client.write("x")
        print(len(poller.poll()))
    """
    assert printed(script) == ["1", "2"]


@pytest.mark.parametrize("waiting", ["listener.accept()", "while True: pass"])
def test_ctrl_c_ends_a_wait(tmp_path, waiting):
    script = f"listener = listening()\nprint('ready')\n{waiting}"
    with started(script, tmp_path, "10.0.0.1") as process:
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[0]


def test_an_address_is_refused_while_it_is_in_use_and_free_after_a_kill(tmp_path):
    settings = on_link(tmp_path, "10.0.0.1")
    with started("listening(); print('ready'); time.sleep(100)", tmp_path, "10.0.0.1"):
        refused = execute(*command("socket.socket()"), **settings)
    assert refused.stderr.endswith("LWIP_ADDRESS=10.0.0.1: already in use on this link\n")
    assert printed("listening(); print('joined')", **settings) == ["joined"]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("LWIP_LINK", "absent", "No such file or directory"),
        ("LWIP_LINK", "long" * 30, "File name too long"),
        ("LWIP_ADDRESS", "10.0.0", "not an address like 10.0.0.1"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, name, value, cause):
    refused = execute(*command("socket.socket()"), cwd=tmp_path, env={name: value})
    assert refused.stderr.endswith(f"OSError: {name}={value}: {cause}\n")


def test_an_unknown_arrangement_is_refused():
    refused = cheriscope("build", "-D", "LWIP=1", status=2)
    assert refused.stderr == "cheriscope: unknown value of LWIP, '1'; choose from own, shared\n"


def test_the_usual_interpreter_has_none_of_it():
    assert b"lwip_init" in on_lwip("hybrid", "own").read_bytes()
    assert b"lwip_init" not in interpreter("hybrid").read_bytes()


@pytest.mark.full
@pytest.mark.parametrize("mode", ["hybrid", "c18n", "checked-c18n"])
def test_upstreams_socket_tests_pass_as_on_the_kernels_stack(tmp_path, mode):
    names = [name for name in script_names() if opens_socket(prepared_suite() / name)]
    names += matching(["multi_net/*.py"])
    # The second process of a pair finds the first one's address taken.
    wrapper = tmp_path / "micropython"
    wrapper.write_text(
        '#!/bin/sh\n[ ! -e "$LWIP_LINK/$LWIP_ADDRESS" ] || LWIP_ADDRESS=10.0.0.2\n'
        f'exec {shlex.quote(str(on_lwip(mode, "shared")))} "$@"\n'
    )
    wrapper.chmod(0o755)
    settings = {"LWIP_LINK": str(tmp_path), "LWIP_ADDRESS": "10.0.0.1", "MEET_ON_LINK": "10.0.0.1"}
    usual = run_suite(interpreter("hybrid"), tmp_path / "kernel", names)
    verdicts = run_suite(wrapper, tmp_path / "lwip", names, settings)
    print(list(verdicts.values()).count("pass"), "of", len(names))
    assert verdicts == usual, f"see {tmp_path / 'lwip'}"
    assert list(verdicts.values()).count("pass") > 30
