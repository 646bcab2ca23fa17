"""What holds for every format: detection, ways of saving, and damage."""

import bz2
import codecs
import gzip
import lzma
import random
import subprocess
import sys

import pytest

from cheriscope.errors import InputError
from cheriscope.formats import ReadOptions, read_events, read_profile
from cheriscope.formats.totals import read_counts, read_resource_usage
from support.commands import CHECKOUT, cheriscope
from support.folding import clean_fold, fold, refusal, sum_lines

STACKS = {"main;work": 2, "main": 1}
PERF_SAMPLE = "app 9 1.500000: 7 cycles: \n{}\t 4010 main+0x8 (/bin/purecap)\n\n"
TEXTS = {
    "graph": "@ E [3 samples]\n\n66.67%  [2]  work @ /a\n 100.0%  [2]   main\n\n"
    "33.33%  [1]  main @ /a\n",
    "perf": PERF_SAMPLE.format("\t 4020 work+0x8 (/bin/purecap)\n") * 2 + PERF_SAMPLE.format(""),
    "callgrind": "# callgrind format\ncreator: callgrind-3.19.0\npositions: instr\nevents: Ir\n"
    "fn=(1) main\n0x10 1\njcnd=1/2 +4\n*\n"
    "cfn=(2) work'main\ncalls=1 0x20\n* 2\nfn=(2)\n+16 2\ntotals: 3\n",
    "folded": "main;work 2\nmain 1\n",
}
SAVED = {
    "plain": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-32": lambda data: data.decode().encode("utf-32"),
    "blank first line": lambda data: b"\n" + data,
    "double spaced": lambda data: data.replace(b"\n", b"\n\n"),
    "no final newline": bytes.rstrip,
    "trailing spaces": lambda data: data.replace(b"\n", b"  \n"),
    "tabs expanded": bytes.expandtabs,
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "bzip2 -1": lambda data: bz2.compress(data, 1),
    "utf-16 in gzip": lambda data: gzip.compress(data.decode().encode("utf-16")),
}


@pytest.fixture(scope="module")
def recordings(board, new_log):
    work, main = (0x100008 + board.purecap.starts[name] for name in ("work", "main"))
    dump = 'initlog 0xa000000 "ARMv8 Rainier"\nallocate 0xfff31100 "E" 0x80\n'
    dump += 'exec 0xfff31100 9 0x40100000 0x100000 "/bin/purecap"\n'
    dump += f"callchain 9 0xfff31100 0 2 u\n... {work:#x}\n... {main:#x}\n" * 2
    dump += f"callchain 9 0xfff31100 0 1 u\n... {main:#x}\n"
    log = new_log().allocate().add("exec", 9, 0x40100000, 0x100000, "/bin/purecap")
    log.add("map-in", 9, 0x40200000, "/lib/libc.so.7").add("map-out", 9, 0x40200000, 0x40300000)
    log.add("fork", 9, 10).sample(9, work, main, times=2).sample(10, main)
    texts = {kind: text.encode() for kind, text in {**TEXTS, "dump": dump}.items()}
    return {**texts, "log": log.data()}


@pytest.mark.parametrize("kind", [*TEXTS, "dump"])
@pytest.mark.parametrize("way", SAVED)
def test_text_reads_alike_however_it_was_saved(recordings, board, tmp_path, kind, way):
    (tmp_path / "file").write_bytes(SAVED[way](recordings[kind]))
    profile = read_profile(tmp_path / "file", ReadOptions(root=board.root))
    assert {stack.removeprefix("app;"): n for stack, n in profile.stacks.items()} == STACKS
    assert profile.warnings == []


@pytest.mark.parametrize("kind", [*TEXTS, "dump", "log"])
def test_gzip_on_standard_input_is_detected(recordings, board, kind):
    stacks = clean_fold(gzip.compress(recordings[kind]), "--root", board.root)
    assert {stack.removeprefix("app;"): n for stack, n in stacks.items()} == STACKS


@pytest.mark.parametrize("way", ["gzip", "xz", "bzip2"])
def test_a_cut_archive_gives_what_it_holds(way):
    folded = fold(SAVED[way](TEXTS["graph"].encode())[:-6])
    assert folded.stacks == STACKS
    assert "the compressed file is cut off" in folded.warnings


@pytest.mark.parametrize("way", ["plain", "bom", "xz"])
def test_names_keep_their_bytes_whatever_the_extension_claims(tmp_path, way):
    (tmp_path / "file.gz").write_bytes(SAVED[way](b"\xe9t\xe9;f 1\n"))
    assert read_profile(tmp_path / "file.gz").stacks == {"\udce9t\udce9;f": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"Dear reader,\nthis is prose.\n", "not a recording in a known format"),
        (b"PERFILE2\x68\0\0\0", "perf script"),
        (b"\x7fELF\2\1", "an ELF file"),
        (b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 20, "compressed data is damaged"),
    ],
)
def test_other_files_are_refused_with_the_cause(content, cause):
    assert cause in refusal(content)


def test_a_format_can_be_forced_and_the_wrong_one_is_an_error():
    assert "no samples" in refusal(TEXTS["graph"], "--input-format", "perf")


def test_missing_files_and_folders_are_named(tmp_path):
    assert "absent: cannot read" in refusal(tmp_path / "absent")
    assert "no such folder" in refusal(TEXTS["folded"], "--root", tmp_path / "absent")


def test_output_is_sorted_and_a_refusal_spares_the_earlier_file(tmp_path):
    output = tmp_path / "out"
    cheriscope("fold", "-", "-o", output, "--no-header", stdin=TEXTS["graph"])
    refusal(b"", "-o", output)
    assert output.read_text() == "main 1\nmain;work 2\n"


def test_two_columns_stay_two():
    result = cheriscope("fold", "-", "--no-header", stdin="a;b 1 2\nc 0 5\nd 7 7\n")
    assert result.stdout == "a;b 1 2\nc 0 5\nd 7 7\n"


def test_generated_recordings_fold_to_their_known_answer(tmp_path):
    """They are several blocks long, so samples straddle the places where reading pauses."""
    generator = CHECKOUT / "benchmarks/tools/generate_recordings.py"
    subprocess.run(
        [sys.executable, generator, tmp_path, "--samples=3000", "--stacks=500"], check=True
    )
    expected = sum_lines((tmp_path / "expected.folded").read_text())
    assert sum(expected.values()) == 3000
    assert clean_fold(tmp_path / "perf.txt", "--no-process-frames") == expected
    assert clean_fold(tmp_path / "pmcstat.graph") == expected
    assert clean_fold(tmp_path / "hwpmc.log", "--root", tmp_path / "root") == expected


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 4, 8, 40, len(data)])
        elsewhere = data[rng.randrange(len(data) + 1) :][:30]
        noise = rng.randbytes(min(end - start, 40))
        data[start:end] = rng.choice(
            [b"", noise, noise, b"\xff" * len(noise), b"9" * 30, elsewhere]
        )
    return bytes(data)


@pytest.mark.parametrize("kind", [*TEXTS, "dump", "log"])
@pytest.mark.parametrize("trials", [150, pytest.param(3000, marks=pytest.mark.full)])
@pytest.mark.slow
def test_random_damage_gives_an_error_or_a_profile(recordings, board, tmp_path, kind, trials):
    rng, path, outcomes = random.Random(kind), tmp_path / "file", set()
    for trial in range(trials):
        data = recordings[kind] if trial % 10 else gzip.compress(recordings[kind], mtime=0)
        path.write_bytes(damaged(data, rng))
        try:
            *_, profiles = read_events(path, ReadOptions(root=board.root, addresses=True))
        except InputError as error:
            assert str(error).startswith(str(path))
            outcomes.add("refused")
        else:
            assert all(count > 0 for profile in profiles for count in profile.stacks.values())
            outcomes.add("read")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("kind", ["graph", "callgrind", "log"])
def test_a_cut_that_the_format_can_reveal_is_never_silent(recordings, board, tmp_path, kind):
    data, path = recordings[kind], tmp_path / "file"
    for size in range(1, len(data)):
        if kind == "log" and size % 4 == 0:  # It may be between two records.
            continue
        path.write_bytes(data[:size])
        try:
            profile = read_profile(path, ReadOptions(root=board.root))
        except InputError:
            continue
        assert profile.total == 3 or "cut off" in " ".join(profile.warnings), size


@pytest.mark.parametrize("trials", [100, pytest.param(3000, marks=pytest.mark.full)])
def test_a_damaged_elf_file_loses_no_sample(recordings, board, tmp_path, trials):
    rng, whole = random.Random(1), board.purecap.path.read_bytes()
    (tmp_path / "log").write_bytes(recordings["log"])
    for _ in range(trials):
        data = bytearray(whole)
        for _ in range(8):  # The headers and tables are at both ends.
            data[rng.randrange(-2500, 800)] = rng.choice([0, 255, rng.randrange(256)])
        (tmp_path / "purecap").write_bytes(data)
        assert read_profile(tmp_path / "log", ReadOptions(root=tmp_path)).total == 3


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (
            lambda path: read_counts(path, cumulative=True),
            b"#  p/A  p/B \n   12   34 \n   56   78 ",
        ),
        (read_resource_usage, b" 1.00 real 2.00 user 3.00 sys\n 4  maximum resident set size\n"),
    ],
)
def test_random_damage_to_totals_gives_an_error_or_a_result(tmp_path, read, text):
    rng, refused = random.Random(1), 0
    for _ in range(300):
        (tmp_path / "file").write_bytes(damaged(text, rng))
        try:
            read(tmp_path / "file")
        except InputError:
            refused += 1
    assert 0 < refused < 300
