"""pmcstat's call graphs, dumps and counts, and the report of `time -l`."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheriscope.errors import InputError
from cheriscope.formats import read_profile
from cheriscope.formats.totals import read_counts, read_resource_usage
from support.folding import clean_fold, fold, refusal


def node(depth, count, name):
    return f"{' ' * depth}50.00% {f' [{count}] ':<12}{' ' * depth}{name}\n"


def graph(total, *nodes, event="INST_RETIRED"):
    return f"@ {event} [{total} samples]\n\n" + "".join(node(*fields) for fields in nodes) + "\n"


def test_chains_that_end_early_are_kept():
    text = graph(10, (0, 10, "leaf @ /bin/a"), (1, 6, "caller"), (2, 5, "main"))
    assert clean_fold(text) == {"leaf": 4, "caller;leaf": 1, "main;caller;leaf": 5}


def test_sections_of_one_event_merge_and_other_events_never_do():
    text = "".join(
        graph(count, (0, count, "f @ /bin/a"), event=event)
        for event, count in (("CPU_CYCLES", 3), ("L1D_CACHE_REFILL", 50), ("CPU_CYCLES", 4))
    )
    folded = fold(text)
    assert folded.stacks == {"f": 7}
    assert "reading CPU_CYCLES and leaving out L1D_CACHE_REFILL" in folded.warnings
    assert clean_fold(text, "--event", "L1D_CACHE_REFILL") == {"f": 50}


@pytest.mark.parametrize(("total", "verdict"), [(12, "2 samples missing"), (8, "damaged")])
def test_the_heading_is_checked_against_the_body(total, verdict):
    folded = fold(graph(total, (0, 10, "f @ /bin/a")))
    assert sum(folded.stacks.values()) == 10
    assert verdict in folded.warnings


def test_a_cut_graph_marks_the_chains_that_lost_their_callers():
    text = graph(20, (0, 10, "f @ /bin/a"), (1, 6, "g"), (1, 4, "a_long_name"))
    folded = fold(text[: text.index("name")])
    assert folded.stacks == {"[truncated];g;f": 6, "[truncated];f": 4}
    assert "cut off, with 10 samples missing" in folded.warnings


def test_namesakes_follow_the_image_of_the_line_above():
    text = graph(
        5,
        (0, 5, "f @ /lib/liba.so"),
        (1, 3, "init"),
        (2, 3, "start @ /lib/libb.so"),
        (1, 2, "init"),
    )
    assert clean_fold(text) == {"start;liba.so`init;f": 3, "libb.so`init;f": 2}


def test_a_stray_namesake_leaves_the_main_one_its_name():
    text = graph(100, (0, 99, "memcpy @ /lib/libc.so.7"), (0, 1, "memcpy @ /libexec/ld-elf.so.1"))
    assert clean_fold(text) == {"memcpy": 99, "ld-elf.so.1`memcpy": 1}


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("operator new(unsigned long)", "operator new(unsigned long)"),
        ("_Znwm", "operator new(unsigned long)"),
        ("a;b", "a\N{FULLWIDTH SEMICOLON}b"),
        ("größe", "größe"),
    ],
)
def test_names_stay_whole(name, frame):
    text = graph(1, (0, 1, f"{name} @ /my lib/a.so"), (1, 1, name))
    assert clean_fold(text) == {f"{frame};{frame}": 1}


def test_an_address_is_labelled_with_its_image():
    folded = fold(graph(2, (0, 2, "0x602d0 @ /bin/micropython"), (1, 2, "main")))
    assert folded.stacks == {"main;micropython+0x602d0": 2}
    assert "no symbol for 2 of 2 samples" in folded.warnings


def test_deep_graphs_are_read_and_pmcstats_default_depth_is_pointed_out():
    def chain(depth):
        return graph(1, (0, 1, "f @ /a"), *((level, 1, "f") for level in range(1, depth)))

    assert clean_fold(chain(3000)) == {";".join(["f"] * 3000): 1}
    assert "-z 128" in fold(chain(16)).warnings


def test_impossible_trees_are_refused_with_their_line():
    assert "line 4: callers count more" in refusal(graph(2, (0, 2, "f @ /a"), (1, 3, "g")))
    assert "line 4: its indentation" in refusal(graph(2, (0, 2, "f @ /a"), (2, 2, "g")))


@given(st.dictionaries(st.text("abc", min_size=1, max_size=6), st.integers(1, 99), min_size=1))
def test_any_stacks_survive_being_drawn_as_a_graph(tmp_path, stacks):
    inclusive = Counter()
    for stack, count in stacks.items():
        for length in range(1, len(stack) + 1):
            inclusive[stack[::-1][:length]] += count
    nodes = [(len(chain) - 1, n, f"{chain[-1]} @ /a") for chain, n in sorted(inclusive.items())]
    (tmp_path / "graph").write_text(graph(sum(stacks.values()), *nodes))
    profile = read_profile(tmp_path / "graph")
    assert (profile.stacks, profile.warnings) == ({";".join(s): n for s, n in stacks.items()}, [])


def dump(board, version):
    def chain(pid, counter, *addresses):
        lines = "".join(f"...       {address:#x}\n" for address in addresses)
        return f"callchain {pid} {counter} 2 {len(addresses)} u\n{lines}"

    main = 0x100000 + board.purecap.starts["main"] + 8
    memcpy = 0x40200000 + board.libc.starts["memcpy"]
    bases = f"{0x40100000 + board.linker.entry:#x}" if version == 9 else "0x40100000 0x100000"
    return (
        f'initlog   {version << 24:#x} "ARMv8 Rainier"\n'
        'allocate  0xfff31100 "inst_retired" 0x80\nallocate  0xfff31101 "cpu_cycles" 0x80\n'
        'attach    0xfff31100 9 "/usr/sbin/pmcstat"\n'
        f'exec      0xfff31100 9 {bases} "/bin/purecap"\n'
        f'map-in    9 {0x40200000 + board.libc.code_page:#x} "/lib/libc.so.7"\n'
        'unknown event (type 18).\nthr-create 100 9 4 "purecap"\nfork      9 10\n'
        + chain(10, "0xfff31100", memcpy, main) * 2
        + chain(9, "0xfff31101", main)
        + "exit      10\n"
        + chain(9, "0xfff31100", main)
    )


@pytest.mark.parametrize("version", [9, 10])
def test_a_dump_folds_like_its_log(board, version):
    flags = ("--root", board.root, "--event", "INST_RETIRED")
    assert clean_fold(dump(board, version), *flags) == {"main;memcpy": 2, "main": 1}


def test_a_dump_reports_drops_and_cut_chains(board):
    text = dump(board, 10) + "drop      \ncallchain 9 0xfff31100 2 3 u\n...       0x110000\n"
    folded = fold(text, "--root", board.root)
    assert folded.stacks == {"main;memcpy": 2, "main": 1}
    assert "line 22: a call chain is cut off" in folded.warnings
    assert "dropped samples once" in folded.warnings


def counts_file(folder, columns, *rows):
    text = "# " + "".join(f"{column:>20} " for column in columns)
    text += "".join("\n  " + "".join(f"{value:>20} " for value in row) for row in rows)
    (folder / "counts").write_text(text)
    return folder / "counts"


def test_counts_add_intervals_or_take_the_last(tmp_path):
    path = counts_file(tmp_path, ["p/INST_RETIRED", "p/CPU_CYCLES"], [10, 20], [2**63, 25])
    assert read_counts(path, cumulative=True).totals == {"INST_RETIRED": 2**63, "CPU_CYCLES": 25}
    path.write_text(path.read_text() + "\n" + path.read_text())
    assert read_counts(path, cumulative=False).totals["CPU_CYCLES"] == 90
    with pytest.raises(InputError, match="line 5: a count falls"):
        read_counts(path, cumulative=True)
    assert "pmcstat's totals" in refusal(path)


def test_counts_of_several_processors_are_summed(tmp_path):
    path = counts_file(tmp_path, ["s/00/cycles", "s/01/cycles"], [5, 7])
    assert read_counts(path, cumulative=False).totals == {"cycles": 12}


@pytest.mark.parametrize("lost", [3, 21, 45])
def test_a_cut_row_of_counts_is_never_taken_for_a_total(tmp_path, lost):
    path = counts_file(tmp_path, ["p/A", "p/B"], [123456, 654321])
    path.write_text(path.read_text()[:-lost])
    with pytest.raises(InputError, match=r"cut off|no row"):
        read_counts(path, cumulative=True)


@pytest.mark.parametrize("point", ".,")
def test_time_reports_are_read_among_the_programs_messages(tmp_path, point):
    times = "       12.30 real        11.05 user         0.20 sys\n".replace(".", point)
    rows = "      5120  maximum resident set size\n         7  page faults\n"
    path = tmp_path / "time"
    path.write_text(f"3 apples\ntime: command terminated abnormally\n{times}{rows}")
    usage = read_resource_usage(path)
    assert (usage.real_seconds, usage.user_seconds, usage.system_seconds) == (12.3, 11.05, 0.2)
    assert usage.resources == {"maximum resident set size": 5120, "page faults": 7}
    assert usage.peak_memory_bytes == 5 << 20
    path.write_text(times)
    with pytest.raises(InputError, match="line 2: expected the maximum resident"):
        read_resource_usage(path)
