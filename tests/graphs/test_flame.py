"""`cheriscope flame`, on the inputs that other tools draw wrongly."""

import gzip
import json
from xml.etree import ElementTree

import pytest

from support.commands import cheriscope
from support.graphs import GRAPH_PIXELS, SVG, by_path, drawn_boxes, heading

CLEAN = "main;f 30\nmain;g 10\n"


def draw(path, *flags):
    result = cheriscope("flame", path, *flags)
    assert result.stderr == ""
    return result.stdout


def counts(svg):
    return {path: box.count for path, box in by_path(drawn_boxes(svg)).items()}


def test_boxes_have_exact_counts_and_proportional_widths(folded):
    boxes = by_path(drawn_boxes(draw(folded("main;f 3000 / main;g 750 / main 250"))))
    assert {path: (box.tooltip, box.width / GRAPH_PIXELS) for path, box in boxes.items()} == {
        "all": ("all (4,000 samples, 100.00%; self 0)", 1),
        "main": ("main (4,000 samples, 100.00%; self 250)", 1),
        "main;f": ("f (3,000 samples, 75.00%; self 3,000)", 0.75),
        "main;g": ("g (750 samples, 18.75%; self 750)", 0.1875),
    }
    assert boxes["main;f"].x + boxes["main;f"].width == boxes["main;g"].x
    assert boxes["main;f"].y < boxes["main"].y


def test_a_function_is_one_box_whatever_sorts_between_its_stacks(folded):
    svg = draw(folded("main;f 100 / main;f.cold 100 / main;f2;h 1 / main;f;g 100"))
    assert counts(svg) == {
        "all": 301,
        "main": 301,
        "main;f": 200,
        "main;f;g": 100,
        "main;f.cold": 100,
        "main;f2": 1,
        "main;f2;h": 1,
    }


def test_names_that_end_in_numbers_are_not_taken_for_a_difference(folded):
    path = folded("main;worker 1 100 / main;worker 2 200")
    result = cheriscope("flame", path)
    assert counts(result.stdout) == {
        "all": 300,
        "main": 300,
        "main;worker 1": 100,
        "main;worker 2": 200,
    }
    assert "read as part of a name" in result.stderr
    assert draw(path, "--columns", "1") == result.stdout
    assert "3 → 300" in heading(draw(path, "--columns", "2"))


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(CLEAN.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\r").encode(), id="CR"),
        pytest.param(b"main;g 4\nmain;f 30\rmain;g 4\n\xef\xbb\xbfmain;g 2\n", id="joined files"),
        pytest.param(CLEAN.encode("utf-8-sig"), id="BOM"),
        pytest.param(CLEAN.encode("utf-16"), id="UTF-16"),
        pytest.param(CLEAN.replace("\n", " \n").encode(), id="space after the count"),
        pytest.param(CLEAN.replace(" ", "\t").encode(), id="tab before the count"),
        pytest.param(b"# made by hand 2024\n\nmain;f 30\n \n#\nmain;g 10", id="blanks, comments"),
        pytest.param(b"main;g 1e1\nmain;f 30.0\n", id="exponent"),
        pytest.param(b"main;f 20\nmain;g 10\nmain;h 0\nmain;f 10\n", id="repeats, zeros"),
        pytest.param(gzip.compress(CLEAN.encode(), mtime=0), id="gzip"),
    ],
)
def test_a_file_as_people_save_it_draws_like_a_clean_one(folded, saved):
    assert counts(draw(folded(saved))) == {"all": 40, "main": 40, "main;f": 30, "main;g": 10}


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (b"a\x1b[31m\x00b", r"a\x1b[31m\x00b"),
        (b"caf\xe9", r"caf\udce9"),
        (b'f<T> & "g"]]>', 'f<T> & "g"]]>'),
        ("naïve 関数\ufffe".encode(), r"naïve 関数\ufffe"),
        ("f<[u8\N{FULLWIDTH SEMICOLON} 4]>".encode(), "f<[u8\N{FULLWIDTH SEMICOLON} 4]>"),
    ],
)
def test_names_stay_text(folded, written, shown):
    box = by_path(drawn_boxes(draw(folded(b"main;" + written + b" 5\n"))))[f"main;{shown}"]
    assert box.label == shown


def test_a_semicolon_inside_a_rust_array_type_is_part_of_the_name(folded):
    name = "f<[u8\N{FULLWIDTH SEMICOLON} 4]>"
    svg = draw(folded("main;f<[u8; 4]>;g 5 / main;a[;b] 1"))
    assert set(counts(svg)) == {"all", "main", f"main;{name}", f"main;{name};g"} | {
        *("main;a[", "main;a[;b]")
    }


def test_titles_stay_text(folded):
    flags = ["--title", "A & B <b>", "--subtitle", "\x1b]]>", "--unit", "<i>\x07"]
    assert heading(draw(folded(CLEAN), *flags)) == r"A & B <b> \x1b]]> 40 <i>\x07"


def test_decimal_counts_add_up_exactly(folded):
    boxes = by_path(drawn_boxes(draw(folded("main;a 0.4 / main;b 0.9 / main;c 1.5"))))
    assert boxes["main"].tooltip == "main (2.8 counts, 100.00%; self 0)"
    assert boxes["main;a"].tooltip == "a (0.4 counts, 14.29%; self 0.4)"


def test_counts_past_a_float_stay_exact(folded):
    svg = draw(folded(f"a {2**63} / a;b 1 / a;c {2**63}"))
    assert f"a ({2**64 + 1:,} samples" in svg


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("main;f 5 / main;g -5", "line 2: count '-5' is negative"),
        ("main;f 5 /  / main;g", "line 3: expected a stack, a space and a count"),
        ("main;f 1,5", "line 1: expected a stack, a space and a count, but it ends in '1,5'"),
        ("main;f nan", "line 1: expected a stack"),
        ("main;f 1e99", "line 1: count '1e99' needs more than 30 digits"),
        ("main;f 0", "holds no cost"),
        (b"", "the file is empty"),
        ('# cheriscope {"exact":3} 0 / f 1', "line 1: the cheriscope header has a bad exact"),
        (
            '# cheriscope {"event":"A"} 0 / f 1 / # cheriscope {"event":"B"} 0 / f 1',
            "line 3: event 'B' cannot be mixed with the earlier 'A'",
        ),
    ],
)
def test_bad_input_is_named_and_leaves_the_earlier_picture(folded, tmp_path, content, cause):
    path, picture = folded(content), tmp_path / "out.svg"
    picture.write_text("earlier")
    (line,) = cheriscope("flame", path, "-o", picture, status=2).stderr.splitlines()
    assert line.startswith(f"cheriscope: {path}: {cause}")
    assert picture.read_text() == "earlier"


def test_a_stack_skipped_as_a_comment_is_reported(folded):
    result = cheriscope("flame", folded("main;f 5 / #main;g 7"))
    assert "line 2: skipped as a comment" in result.stderr


def test_the_input_is_never_written_over(folded):
    path = folded(CLEAN)
    assert "already named as an input" in cheriscope("flame", path, "-o", path, status=2).stderr
    assert path.read_text().startswith(CLEAN)


def test_a_very_deep_stack_gives_a_picture_of_bounded_size(folded):
    stack = ";".join(f"f{depth}" for depth in range(100_000))
    path = folded(f"{stack} 7 / {stack};leaf 3 / f0;other 5")
    svg = draw(path)
    top = min(drawn_boxes(svg), key=lambda box: box.y)
    assert (top.name, top.count) == ("[deeper frames]", 10)
    assert int(ElementTree.fromstring(svg).get("height")) < 6000
    assert len(svg) < 300_000
    assert counts(draw(path, "--leaves"))["leaf"] == 3


def test_mutual_recursion_folds(folded):
    path = folded("main;vm;call;vm;call;vm 5 / main;vm;call;vm 2 / main;f;f;f 1")
    assert counts(draw(path, "--fold-recursion")) == {
        "all": 8,
        "main": 8,
        "main;f": 1,
        "main;vm": 7,
        "main;vm;call": 7,
        "main;vm;call;vm": 7,
    }


def test_the_view_from_the_leaves_gathers_a_function_from_all_its_callers(folded):
    svg = draw(folded("main;a;alloc 5 / main;b;alloc 3 / main 2"), "--leaves")
    assert counts(svg) == {
        "all": 10,
        "main": 2,
        "alloc": 8,
        "alloc;a": 5,
        "alloc;a;main": 5,
        "alloc;b": 3,
        "alloc;b;main": 3,
    }


def test_frames_too_narrow_to_draw_do_not_pass_for_self_cost(folded):
    path = folded("main;big 900 / " + " / ".join(f"main;small{n} 1" for n in range(100)))
    assert counts(draw(path, "--min-width", "1")) == {
        "all": 1000,
        "main": 1000,
        "main;big": 900,
        "main;[narrow frames]": 100,
    }


def test_the_same_stacks_give_the_same_bytes(folded):
    lines = [f"main;{name};py::{name} {size}" for size, name in enumerate("qwertyuiop", 1)]
    pictures = {
        cheriscope("flame", "-", stdin="\n".join(order), env={"PYTHONHASHSEED": seed}).stdout
        for order, seed in ((lines, "1"), (lines[::-1], "2"))
    }
    assert len(pictures) == 1


def test_the_label_and_the_event_travel_in_the_picture(folded):
    header = '# cheriscope {"event":"model.INST_RETIRED","exact":true,"label":"host model"} 0'
    svg = draw(folded(f"{header} / main;f 1234"))
    assert "1,234 model.INST_RETIRED · counted exactly · host model" in heading(svg)
    data = json.loads(ElementTree.fromstring(svg).findtext(f"{SVG}metadata"))
    assert (data["label"], data["event"]) == ("host model", "model.INST_RETIRED")


def test_kinds_of_frame_have_their_own_colours_and_a_legend(folded):
    svg = draw(folded("[truncated];vm;py::main;__c18n_trampoline.memset;memset 5"))
    colours = {box.name: box.colour for box in drawn_boxes(svg)}
    assert colours["vm"] == colours["memset"]
    assert len(set(colours.values())) == 4
    assert "truncated stack Python c18n trampoline other code" in heading(svg)


def test_labels_fit_their_boxes(folded):
    boxes = drawn_boxes(draw(folded(f"{'a' * 50} 1 / {'関' * 50} 1 / rest 10")))
    assert [box.label for box in boxes] == ["all", "a" * 12 + "…", "rest", "関" * 6 + "…"]
