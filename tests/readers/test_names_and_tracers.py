"""Names that every reader tidies, and the stacks of DTrace and bpftrace."""

import json

import pytest

from support.commands import cheriscope
from support.folding import clean_fold, fold, refusal


def perf(*frames, period=1000):
    return f"app 3 1.000001: {period} cycles:\n" + "".join(f"\t{f}\n" for f in frames) + "\n"


@pytest.mark.parametrize(
    ("frame", "name"),
    [
        ("ffffffff81302010 write+0x1 (/usr/lib/debug/boot/vmlinux-6.1.0)", "write_[k]"),
        ("ffffffffc0102010 submit+0x1 (/lib/modules/6.1.0/disk.ko.xz)", "submit_[k]"),
        ("ffffffffc0102010 lookup+0x1 ([ext4])", "lookup_[k]"),
        ("7ffc0102010 clock+0x1 ([vdso])", "clock"),
        ("1210 blur+0x1 (/opt/kernels/app)", "blur"),
        ("1210 _$LT$a..B$u20$as$u20$a..C$GT$::f::h0123456789abcdef (/a)", "<a::B as a::C>::f"),
        ("1210 a::f::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef (/a)", "a::f::{{closure}}"),
        ("1210 _ZN1a1f17h0123456789abcdefE+0x1 (/a)", "a::f"),
        ("1210 La/B;::f->La/C;::g+0x1 (/tmp/perf-3.map)", "a/B::f;a/C::g"),
        ("1210 La/B$1;.<init>(La/C;)V (/tmp/perf-3.map)", "a/B$1::<init>"),
        ("1210 Ptr::operator->()+0x1 (/a)", "Ptr::operator->()"),
    ],
)
def test_a_frames_name(frame, name):
    assert clean_fold(perf(frame)) == {f"app;{name}": 1}


def test_source_lines_are_kept_when_asked():
    sample = perf(
        "12 f+0x1 (/a)\n  src/a.c:30", "11 g+0x2 (/a)\n  :0", "10 main+0x2 (/a)\n  a.c:12"
    )
    text = sample + sample.replace(":30", ":41")
    assert clean_fold(text) == {"app;main;g;f": 2}
    assert clean_fold(text, "--lines") == {f"app;main (a.c:12);g;f (a.c:{n})": 1 for n in (30, 41)}
    assert "has no source lines" in fold(perf("12 f+0x1 (/a)"), "--lines").warnings


def test_a_varying_period_gives_whole_numbers_of_events():
    text = perf("1 f (/a)", period=1001) + perf("2 g (/a)", period=3000)
    assert clean_fold(text, "--whole-numbers") == {"app;f": 1001, "app;g": 3000}


def test_perf_text_that_lost_its_indentation():
    assert clean_fold("app 3 cycles:\n12 f (/a)\n11 main (/a)\n") == {"app;main;f": 1}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("0x7f31a2c041d0", "0x7fe8553a91d0"),
        ("[unknown]+0x7f31a2c041d0", "[unknown]+0x7fe8553a91d0"),
        ("libc.so.6+0x7f31a2c041d0", "libc.so.6+0x7fe8553a91d0"),
        ("libc.so.7`0x7f31a2c041d0", "libc.so.7`0x7fe8553a91d0"),
        ("perf-31.map+0x7f31a2c041d0", "perf-47.map+0x7fe8553a91d0"),
        ("a::f::h0123456789abcdef", "a::f::hfedcba9876543210"),
        ("A$$Lambda$14/0x0000000800c03000.run", "A$$Lambda$15/0x0000000800c04440.run"),
    ],
)
def test_what_differs_by_chance_is_no_difference(tmp_path, before, after):
    (tmp_path / "a").write_text(f"main;{before} 500\nmain;lib.so+0x10 7\n")
    (tmp_path / "b").write_text(f"main;{after} 500\nmain;lib.so+0x20 7\n")
    found = json.loads(cheriscope("diff", tmp_path / "a", tmp_path / "b", "--json").stdout)
    changed = {each["name"] for each in found["functions"] if each["self"]["difference"]}
    assert changed == {"lib.so+0x10", "lib.so+0x20"}


def test_samples_under_a_mapping_symbol_are_counted_in_a_warning():
    graph = (
        "@ E [10 samples]\n\n60.00%  [6] $c.3 @ /a\n 100.0%  [6] main\n\n40.00%  [4] step @ /a\n"
    )
    assert "6 of 10 samples (60%) are under an Arm mapping symbol" in fold(graph).warnings


def test_a_negative_event_spoils_only_itself():
    text = "events: Time Memory\nfn=f\n8 30 -512\n"
    assert clean_fold(text, "--event", "Time") == {"f": 30}
    assert "Memory has negative costs" in fold(text).warnings
    assert "Memory has negative costs" in refusal(text, "--event", "Memory")


def test_dtrace():
    text = (
        "dtrace: description 'profile-997 ' matched 2 probes\n"
        "CPU     ID                    FUNCTION:NAME\n  0  51000        :tick-10s \n\n\n"
        "      kernel`copyout+0x10\n      zfs.ko`zfs_read+0x2\n\n      libc.so.7`read+0xa\n"
        "      app`main+0x20\n        3\n\n"
        "      app`0x2014a0\n      app`main+0x24\n        7\n\n      app`cut+0x1"
    )
    folded = fold(text)
    assert folded.stacks == {"main;read;zfs_read_[k];copyout_[k]": 3, "main;[app]": 7}
    assert "no symbol for 7 of 10 samples" in folded.warnings and "cut off" in folded.warnings


def test_bpftrace():
    text = (
        "Attaching 1 probe...\n^C\n\n"
        "@cpu[\n    copy+16\n    sys_read+3\n, \n    read+16\n    main+32\n, app]: 3\n"
        "@cpu[app, \n\t401136 draw(int, int)+16 (/opt/app)\n\t401100 main+36 (/opt/app)\n]: 7\n"
        "@cpu[]: 2\n@other[\n    main+1\n]: 5\n"
    )
    stacks = {"app;main;read;sys_read;copy": 3, "app;main;draw(int, int)": 7, "[unknown]": 2}
    assert fold(text, "--event", "cpu").stacks == stacks
    assert clean_fold(text, "--event", "other") == {"main": 5}
