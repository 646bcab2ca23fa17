"""The modules that need other libraries, and what an import says of those that are off."""

import hashlib
import subprocess

import pytest

from support.c_programs import execute
from support.commands import cheriscope
from support.interpreters import interpreter

pytestmark = pytest.mark.slow

MODES = ["hybrid", "purecap", "c18n", "checked"]


def printed(mode, script, **options):
    result = execute(interpreter(mode), "-c", script, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.mark.parametrize("mode", MODES)
def test_hashes_and_aes_give_the_known_answers(mode):
    script = """
import cryptolib, hashlib
for kind in (hashlib.md5, hashlib.sha1, hashlib.sha256):
    print(kind(b"abc" * 99).digest().hex())
print(cryptolib.aes(bytes(range(16)), 1).encrypt(bytes(range(0, 256, 17))).hex())
"""
    digests = [hashlib.new(name, b"abc" * 99).hexdigest() for name in ("md5", "sha1", "sha256")]
    fips_197 = "69c4e0d86a7b0430d8cdb78070b4c55a"
    assert printed(mode, script) == [*digests, fips_197]


@pytest.mark.parametrize("mode", ["c18n", "checked-revoke"])
def test_the_https_workload_gives_its_answer(mode):
    from cheriscope.programs.micropython.catalogue import resolve

    (script,) = resolve("https", size="small").files.values()
    result = subprocess.run([interpreter(mode)], input=script, capture_output=True, check=False)
    assert b'"answer": "337880"' in result.stdout, result.stderr


@pytest.mark.parametrize("mode", MODES)
def test_ffi_passes_pointers_both_ways(mode):
    script = """
import ffi
libc = ffi.open(None)
block = libc.func("p", "malloc", "L")(8)
libc.func("p", "strcpy", "ps")(block, "hello")
print(libc.func("s", "strchr", "pi")(block + 1, ord("l")), ffi.as_bytearray(block, 2).decode())
print(libc.func("i", "abs", "i")(-7), libc.func("i", "close", "i")(-1))
libc.func("v", "free", "p")(block)
"""
    assert printed(mode, script) == ["llo", "he", "7", "-1"]


def test_an_overrun_through_ffi_traps():
    script = "import ffi; ffi.open(None).func('p', 'strcpy', 'ps')(bytearray(4), 'hello')"
    assert "CHERI fault: bounds" in execute(interpreter("checked"), "-c", script).stderr


@pytest.mark.parametrize(
    ("stage", "script", "reason"),
    [
        ("tuned", "import btree", "no module named 'btree': Debian's source"),
        ("tuned", "import requests", "micropython-lib; put that on MICROPYPATH"),
        ("tuned", "import ffi; ffi.open('libz.so.1')", "libz.so.1: the host's libraries have 8-"),
        ("tuned", "import ffi; ffi.open(None).addr('mmap')", "mmap: not among the host model's"),
        ("block", "import ssl", "no module named 'ssl': only the stage `tuned` has it"),
    ],
)
def test_what_is_off_says_why(stage, script, reason):
    assert reason in execute(interpreter("purecap", stage), "-c", script).stderr.replace("\\", "")


def test_a_module_on_the_path_is_found_beside_the_frozen_ones(tmp_path):
    (tmp_path / "greeting.py").write_text("import ssl\nWORD = 'hello'\n")
    path = {"MICROPYPATH": f".frozen:{tmp_path}"}
    ran = cheriscope("run", "--", "-c", "import greeting; print(greeting.WORD)", env=path)
    assert ran.stdout == "hello\n"


def test_an_archive_that_is_not_mbed_tls_is_refused(tmp_path):
    (tmp_path / "other.tar").write_bytes(b"other")
    settings = {"MBEDTLS_SRC": str(tmp_path / "other.tar"), "CHERISCOPE_CACHE": str(tmp_path / "c")}
    refused = cheriscope("build", "--mode", "hybrid", env=settings, status=2)
    assert "MBEDTLS_SRC" in refused.stderr
    assert "its SHA-256 is not the one given" in refused.stderr


@pytest.mark.full
def test_mbed_tls_is_a_compartment_in_checked_c18n():
    script = "import hashlib; hashlib.md5(b'abc').digest()"
    listed = cheriscope("crossings", "--", interpreter("checked-c18n"), "-c", script).stdout
    assert "Calls from main to mbedtls" in listed
