"""`perf script` text, above all the inputs that other collapsers get wrong."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheriscope.formats import ReadOptions, read_profile
from support.folding import clean_fold, fold, refusal


def sample(*functions, process="app", image="/bin/app", period=1000, event="cycles:u", time=1.5):
    """`functions` run from the leaf to the root."""
    frames = "".join(f"\t{0x401000:16x} {name}+0x1a ({image})\n" for name in functions)
    return f"{process} {4242:5} {time:12.6f}: {period:10} {event}: \n{frames}\n"


@pytest.mark.parametrize(
    "name",
    [
        "(anonymous namespace)::step",
        "Box<(Kind)1>::get",
        "Ptr<T>::operator->",
        "std::function<void (int)>::operator()",
        "größe mit Raum",
        "caf\udce9",
        pytest.param("Nested<" * 10_000, id="very long"),
    ],
)
def test_function_names_stay_whole(name):
    assert clean_fold(sample(name, "main") * 3) == {f"app;main;{name}": 3}


@pytest.mark.parametrize("image", ["/my dir (2)/app", "/bin/app (deleted)"])
def test_odd_images_lose_no_frames(image):
    text = sample("f", "main", image=image)
    assert clean_fold(text + text.replace("0x1a", "0x2b")) == {"app;main;f": 2}
    assert clean_fold(text.replace("+0x1a", "")) == {"app;main;f": 1}


@pytest.mark.parametrize("names", [["a"], ["worker 1", "worker 2"], ["7"], ["kworker/0:1"], ["#x"]])
def test_process_names_stay_whole_and_apart(names):
    text = "".join(sample("f", process=name, time=time) for name in names for time in (1, 2))
    expected = {name.replace("#", "\N{FULLWIDTH NUMBER SIGN}") + ";f": 2 for name in names}
    assert clean_fold(sample("g") + text) == {"app;g": 1, **expected}


def test_a_semicolon_makes_no_frame():
    expected = "x\N{FULLWIDTH SEMICOLON}y;f<[u8\N{FULLWIDTH SEMICOLON} 4]>"
    assert clean_fold(sample("f<[u8; 4]>", process="x;y")) == {expected: 1}


def test_the_notice_about_two_events_names_the_one_kept():
    text = sample("f") + sample("g", event="cache-misses") * 2
    folded = fold(text)
    assert folded.stacks == {"app;f": 1}
    assert "reading cycles:u and leaving out cache-misses" in folded.warnings
    assert clean_fold(text, "--event", "cache-misses") == {"app;g": 2}
    assert clean_fold(text, "--event", "cycles") == {"app;f": 1}


FRAME = "  4011a0 f+0x1 (/bin/app)"
CHAIN = f"\n\t{FRAME}\n"


@pytest.mark.parametrize(
    ("lines", "stack"),
    [
        (f"        worker 1  42  1.500000:     250000 cpu-clock:{FRAME}", "worker 1;f"),
        (f"             app  42  1.500000:{FRAME}", "app;f"),
        (f"             app  42 cpu-clock:{FRAME}", "app;f"),
        (f"worker 1 41/42 [003] U  1.500000000: 7 cycles:ppp: {CHAIN}", "worker 1;f"),
        (f"app 42 [003] 1.500000: sched:sched_switch: prev_comm=app prev_pid=42{CHAIN}", "app;f"),
        (f"worker 1 32193 {CHAIN}", "worker 1;f"),
        (f"app 42 1.500000: 7 cycles: {CHAIN}  app.c:12\n", "app;f"),
        (
            f"app 42 1.500000: PERF_RECORD_COMM: app:42/42\napp 42 1.600000: 7 cycles: {CHAIN}",
            "app;f",
        ),
        (f"app 42 1.500000: 7 cycles: \n\t  4011a0 g+0x1 (inlined){CHAIN}", "app;f;g"),
        (CHAIN, "f"),
    ],
)
def test_other_choices_of_fields(lines, stack):
    assert clean_fold("# ========\n# captured on: a day\n#\n" + f"{lines}\n" * 3) == {stack: 3}


def test_samples_without_frames_or_symbols_are_counted():
    unknown = "app 42 1.500000: 1000 cycles:u: \n\t 7f12 [unknown] (/lib/libz.so)\n\n"
    folded = fold(sample() + unknown + sample("f"))
    assert folded.stacks == {"app": 1, "app;libz.so+0x7f12": 1, "app;f": 1}
    assert "no symbol for 2 of 3 samples" in folded.warnings


def test_varying_periods_are_weighed_and_the_total_stays_the_samples():
    folded = fold(sample("f", period=100) + sample("g", period=700))
    assert (folded.stacks, folded.header["period"]) == ({"app;f": 0.25, "app;g": 1.75}, 400)


def test_deep_stacks_are_whole_and_perfs_limit_is_marked():
    assert clean_fold(sample(*["f"] * 10_000)) == {"app" + ";f" * 10_000: 1}
    folded = fold(sample(*["f"] * 127))
    assert folded.stacks == {"app;[truncated]" + ";f" * 127: 1}
    assert "kernel.perf_event_max_stack" in folded.warnings


def test_losses_are_reported():
    whole = sample("f", "main") * 2
    lost = "app 42 1.600000: PERF_RECORD_LOST lost 31\n"
    folded = fold(whole + lost + "Processed 9 events\n" + sample("f", "main")[:-12])
    assert folded.stacks == {"app;main;f": 2, "app;[truncated];f": 1}
    for words in ("dropped samples once", "line 10: not understood", "line 13: cut off"):
        assert words in folded.warnings
    assert "losing a sample" in fold(whole + "app  42").warnings
    beheaded = fold(whole.partition("\n")[2])
    assert beheaded.stacks == {"app;main;f": 1}
    assert "1 sample without a heading" in beheaded.warnings


def test_one_process_can_be_chosen():
    text = sample("f") + sample("g", process="other")
    assert clean_fold(text, "--process", "other", "--no-process-frames") == {"g": 1}
    assert "it has app, other" in refusal(text, "--process", "none")
    assert "--inline has no effect on the perf format" in fold(text, "--inline").warnings


def test_addresses_are_those_of_the_elf_file(board, tmp_path):
    work, run = board.purecap.starts["work"], board.purecap.starts["_ZN2vm3runEi"]
    frames = [(work + 4, "work+0x4"), (work + 8, "work+0x8"), (run, "vm::run+0x0"), (5, "die+0x4")]
    (tmp_path / "perf").write_text(
        "".join(
            f"app 42 1.500000: 9 cycles: \n\t{0x555555554000 + address:x} {name} (/bin/purecap)\n\n"
            for address, name in frames * 2
        )
    )
    profile = read_profile(tmp_path / "perf", ReadOptions(root=board.root, addresses=True))
    assert profile.addresses == {"work": {work + 4: 2, work + 8: 2}, "vm::run": {run: 2}}
    assert "does not fit the recording" in profile.warnings[0]


NAMES = st.text("ab (+:)0x<>/.", min_size=1, max_size=8).map(lambda text: f"n{text}n")


@given(st.lists(st.tuples(NAMES, st.lists(NAMES, min_size=1, max_size=4)), min_size=1, max_size=6))
def test_any_names_survive(tmp_path, samples):
    expected = {}
    for process, functions in samples:
        stack = ";".join([process, *reversed(functions)])
        expected[stack] = expected.get(stack, 0) + 2
    (tmp_path / "perf").write_text("".join(sample(*f, process=p) for p, f in samples * 2))
    assert read_profile(tmp_path / "perf").stacks == expected
