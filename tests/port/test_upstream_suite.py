"""Upstream's own tests give the same results in every mode."""

from collections import Counter

import pytest

from cheriscope.programs.micropython.upstream_tests import (
    pointer_size_tests,
    script_names,
)
from support.interpreters import interpreter
from support.upstream_runner import run_suite

pytestmark = pytest.mark.slow

WIDE_MODES = ("purecap", "c18n", "checked")
ONLY_AT_TUNED = (
    "extmod/cryptolib_aes256_cbc.py",
    "extmod/hashlib_md5.py",
    "extmod/hashlib_sha1.py",
    "extmod/ssl_basic.py",
    "multi_net/asyncio_tls_server_client.py",
    "multi_net/ssl_cert_rsa.py",
    "multi_net/sslcontext_verify_error.py",
    "ports/unix/ffi_callback.py",
    "ports/unix/ffi_float.py",
)
CASES = [
    pytest.param("tuned", ("hybrid", "purecap", "c18n", "checked-revoke"), id="tuned"),
    *(
        pytest.param("tuned", (mode,), id=mode, marks=pytest.mark.full)
        for mode in ("revoke", "checked", "checked-c18n")
    ),
    *(
        pytest.param(stage, WIDE_MODES, id=stage, marks=pytest.mark.full)
        for stage in ("ported", "block", "frame", "scaled")
    ),
]


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return run_suite(interpreter("hybrid", "ported"), tmp_path_factory.mktemp("stock"))


# One test for all the modes, since the runs cannot overlap and should share one baseline.
@pytest.mark.parametrize(("stage", "modes"), CASES)
def test_every_mode_agrees_with_stock_hybrid(baseline, tmp_path, stage, modes):
    assert [name for name, verdict in baseline.items() if verdict == "FAIL"] == []
    assert sum(verdict == "pass" for verdict in baseline.values()) > 900
    for name in ("extmod/vfs_rom.py", "thread/thread_gc1.py", "multi_net/tcp_data.py"):
        assert baseline[name] == "pass"

    listed = pointer_size_tests()
    for mode in modes:
        expected = [] if mode == "hybrid" else [*listed["wide"]]
        if mode.startswith("checked"):
            expected += listed["capabilities"]
        verdicts = run_suite(interpreter(mode, stage), tmp_path / mode)
        different = {
            name: verdict
            for name, verdict in verdicts.items()
            if verdict not in (baseline[name], "pass")
        }
        if stage == "tuned":
            assert {name: verdicts[name] for name in ONLY_AT_TUNED} == dict.fromkeys(
                ONLY_AT_TUNED, "pass"
            )
        print(mode, Counter(verdicts.values()))
        if stage in ("block", "frame"):
            expected += [name for name in listed["half_the_blocks"] if name in different]
        assert different == dict.fromkeys(expected, "FAIL"), f"see {tmp_path / mode}"


@pytest.mark.parametrize("mode", ["checked", pytest.param("c18n", marks=pytest.mark.full)])
def test_basics_pass_with_a_collection_at_every_allocation(tmp_path, mode):
    basics = [name for name in script_names() if name.startswith("basics/")]
    verdicts = run_suite(interpreter(mode), tmp_path, basics, {"MICROPY_COLLECT_ALWAYS": "1"})
    assert [name for name, verdict in verdicts.items() if verdict == "FAIL"] == []
    assert sum(verdict == "pass" for verdict in verdicts.values()) > 500
