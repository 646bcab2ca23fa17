import csv
import io
import json
import math
from statistics import fmean, geometric_mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cheriscope.errors import InputError
from cheriscope.formats.results import Choices, read_results
from support.commands import cheriscope

CLEAN = "benchmark,run,time (ms)\nparse,1,1500.5\nparse,2,2.25\nsort,1,0.5\n"
CLEAN_VALUES = {("parse", "time"): [1.5005, 0.00225], ("sort", "time"): [0.0005]}


def write(folder, first, second):
    paths = [folder / "a.csv", folder / "b.csv"]
    for path, content in zip(paths, (first, second), strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return paths


def read(folder, text, reference=None, **choices):
    side = read_results(write(folder, reference or text, text), Choices(**choices))[1]
    return {key: pytest.approx(list(series.values)) for key, series in side.series.items()}


def results(*arguments):
    rows = json.loads(cheriscope("compare", "--json", *arguments).stdout)["results"]
    return {(row["row"], row["benchmark"], row["metric"]): row for row in rows}


def test_the_whole_output(tmp_path):
    write(tmp_path, "name,seconds\nx,1\ny,4\n", "name,seconds\nx,2\ny,32\n")
    result = cheriscope("compare", "a.csv", "b.csv", "--verbose", cwd=tmp_path)
    assert result.stdout == (
        "b.csv has 4.00x the seconds of a.csv, over 2 benchmarks; there is no interval for seconds"
        "\n\n"
        "Columns: name (benchmark); seconds (measured); each row is taken for a process.\n\n"
        "b.csv against a.csv: measured elsewhere\n"
        "benchmark       baseline seconds  seconds\n"
        "--------------  ----------------  -------\n"
        "x                            1 s    2.00x\n"
        "y                            4 s    8.00x\n"
        "geometric mean                      4.00x\n"
        "\n"
        "Over all benchmarks\n"
        "metric   best     worst    geometric mean\n"
        "-------  -------  -------  --------------\n"
        "seconds  2.00x x  8.00x y  4.00x\n"
        "\n"
        "Ratios are of geometric means. Runs a side: 1.\n"
    )
    assert result.stderr == (
        "cheriscope: warning: too few runs (1) of x, y: an interval needs 3 a side, and a"
        " trustworthy one 5\n"
    )


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-32"),
        f"R\xe9sultats\n{CLEAN}".replace("1500.5", "1\u2019500.5").encode("cp1252"),
        CLEAN.replace("sort", "\x1b[1msort\x1b[0m").replace("time (ms)", "Time (M S)"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1500", "1.500"),
        CLEAN.replace("1500.5", '"1,500.5"').replace("\n", ",,\n"),
        CLEAN.replace("2.25", "2.25E+00").replace("time (ms)", "TIME_MS"),
        f"Nightly timings\nBuild,1234\n\n{CLEAN}Total,,1503.25\n\nDone in 3 seconds",
        "# " + CLEAN + "# one more remark, with a comma\n",
        CLEAN.replace("sort", "benchmark,run,time (ms)\nsort"),
        "benchmark,run,time\n,-,ms\nparse,1,1500.5\nparse,2,2.25\nsort,1,0.5\n",
        "benchmark,run,time\nparse,1,1.5005 s\nparse,2,2.25ms\nsort,1,500 µs\n",
        "time [us],date,benchmark\n1500500,2024-05-01,parse\n2250,2024-05-02,parse\n500,,sort\n",
        "benchmark run time_ms\nparse  1   1500.5\nparse  2   2.25\nsort   1   0.5\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert read(tmp_path, saved, CLEAN) == CLEAN_VALUES


@pytest.mark.parametrize("text", ["1.5\n2.5\n", "value\n1,5\n2,5\n"])
def test_one_column_needs_no_names(tmp_path, text):
    assert read(tmp_path, text) == {("all rows", "value"): [1.5, 2.5]}


def test_rows_of_one_process_are_one_sample(tmp_path):
    text = "pid,iteration,time\n7,1,1\n7,2,3\n9,1,5\n9,2,9\n"
    assert read(tmp_path, text) == {("all rows", "time"): [2, 7]}


def test_columns_can_be_named(tmp_path):
    text = "k,vm,x,y\n1,7,1,10\n1,7,3,20\n2,8,5,30\n"
    found = read(tmp_path, text, by=["k"], values=["x"], process="vm")
    assert found == {("k 1", "x"): [2], ("k 2", "x"): [5]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,time_per_iter,iters\nx,5,70\n", {("x", "time_per_iter"): [5]}),
        ("name,elapsed\nx,1:01.5\nx,1:00:00\nx,2m3.5s\n", {("x", "elapsed"): [61.5, 3600, 123.5]}),
        ("time,cycles\n12:30:01,7\n", {("all rows", "cycles"): [7]}),
        ("start_time,end_time,rss\n5,9,7\n", {("all rows", "rss"): [7]}),
        (
            "time,rss\n1700000001,7\n1700000002,8\n1700000003,9\n",
            {("all rows", "rss"): [7, 8, 9]},
        ),
        ("name,mean_ms,stddev_ms\nx,5,1\n", {("x", "mean"): [0.005]}),
        ("name,time,unit\nx,5,ms\nx,7,us\n", {("x", "time"): [0.005, 7e-6]}),
        ("name,time/ms\nx,5\n", {("x", "time"): [0.005]}),
        ("name,ns/op\nx,5\n", {("x", "ns_op"): [5e-9]}),
        ("name,speed\nx,2 MB/s\n", {("x", "speed"): [2 << 20]}),
        ("name,jobs per min\nx,120\n", {("x", "jobs_per_min"): [2]}),
        (
            "name,metric,value,unit\nx,wall,5,ms\nx,heap,2,kB\n",
            {("x", "wall"): [0.005], ("x", "heap"): [2048]},
        ),
        ("name,time\nSum,1\nSum,2\nx,3\n", {("Sum", "time"): [1, 2], ("x", "time"): [3]}),
        ("name,time\nMax,1\nx,3\nTotal,4\n", {("Max", "time"): [1], ("x", "time"): [3]}),
        (
            "v,time\n1.10,1\n1.10,2\n1.1,3\n1.1,4\n",
            {("v 1.10", "time"): [1, 2], ("v 1.1", "time"): [3, 4]},
        ),
    ],
)
def test_each_kind_of_column_is_told_from_a_measurement(tmp_path, text, expected):
    assert read(tmp_path, text) == expected


def test_how_every_column_was_read_is_printed(tmp_path):
    text = "Nightly\nname,pid,iteration,date,time_ms,stddev,notes\nx,7,1,2024-05-01,3,1,fine\n"
    paths = write(tmp_path, text, text.replace("notes", "rss").replace("fine", "9"))
    printed = " ".join(cheriscope("compare", *paths, "--verbose").stdout.split())
    assert (
        "Columns: name (benchmark); pid (process); iteration (left out: counter); date (left out:"
        " clock); time_ms (measured); stddev (left out: spread); notes (left out: no measurement);"
        " rss (left out: in one file only)."
    ) in printed
    assert "lines above the figures (1)" in printed


@pytest.mark.parametrize(("after", "status"), [(200, 0), (50, 1)])
@pytest.mark.parametrize("heading", ["requests_per_s", "ops/s", "throughput", "MB/s"])
def test_a_rate_is_better_when_it_is_higher(tmp_path, heading, after, status):
    paths = write(tmp_path, f"name,{heading}\nx,100\n", f"name,{heading}\nx,{after}\n")
    cheriscope("compare", *paths, "--fail-above", 5, status=status)


@pytest.mark.parametrize(
    ("first", "second", "flag"),
    [
        ("name;time\nx;907\n", "name;time\nx;1.814\n", "--decimal"),
        ("name;time\nx;907,5\n", "name;time\nx;1.814\n", "--decimal"),
        ("k,time\n5,1\n5,2\n7,1\n7,2\n", "k,time\n6,1\n6,2\n8,1\n8,2\n", "--by or --values"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_flag_that_settles_it(tmp_path, first, second, flag):
    assert flag in cheriscope("compare", *write(tmp_path, first, second), status=2).stderr


def test_three_decimals_alone_are_no_thousands(tmp_path):
    assert read(tmp_path, "name,time\nx,1.814\n") == {("x", "time"): [1.814]}


def test_a_column_that_only_names_the_file_does_not_keep_the_rows_apart(tmp_path):
    found = results(*write(tmp_path, "abi,time\nhybrid,2\n", "abi,time\npurecap,3\n"))
    assert found["benchmark", "all rows", "time"]["ratio"] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "b.csv: found no line of column names"),
        ("benchmark,time\n", "b.csv: found no line of column names"),
        (b"PK\x03\x04\0\0", "b.csv: not a text file"),
        (CLEAN.replace("2.25", "fast"), "b.csv:3: time (ms) is 'fast', which is not a number"),
        (CLEAN.replace("2.25", "-1"), "b.csv:3: time (ms) is '-1', which is negative"),
        (CLEAN.replace("2.25", "1e999"), "b.csv:3: time (ms) is '1e999', which is negative or out"),
        (CLEAN.replace("2.25", "2,25"), "b.csv:3: has 4 cells under 3 column names"),
        ('benchmark,time\nparse,"1,500"\n', "b.csv: 1,500 may have a decimal comma"),
        ("benchmark,time,Time\nparse,1,2\n", "b.csv: two columns are called 'Time'"),
        ("benchmark,cycles\nparse,1\n", "no column of measurements is in both files"),
        ("benchmark,time\nother,1\n", "no benchmark is in both files"),
        ("time\n1\n", "a.csv: 'benchmark' seems to tell benchmarks apart"),
    ],
)
def test_bad_input_names_the_file_the_place_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError) as error:
        read_results(write(tmp_path, CLEAN, text), Choices())
    assert message in str(error.value)


def test_bad_input_is_one_line_and_status_2(tmp_path):
    result = cheriscope("compare", *write(tmp_path, CLEAN, CLEAN), "--values", "tiem", status=2)
    assert result.stderr.count("\n") == 1
    assert "unknown column of both files 'tiem'" in result.stderr


def test_what_is_missing_is_counted_and_never_silently_left_out_of_a_mean(tmp_path):
    paths = write(tmp_path, "name,time\nx,1\nx,\ny,1\nz,1\n", "name,time\nx,2\ny,8\n")
    result = cheriscope("compare", *paths)
    assert "4.00x (2 of 3)" in result.stdout
    assert "a.csv:3: time has no value (rows without one: 1)" in result.stderr
    assert "only one side has some or all figures for z" in result.stderr
    assert results(*paths)["geometric mean", "all", "time"]["left_out"] == "z"


def test_unstable_runs_draw_a_warning_and_steady_ones_do_not(tmp_path):
    steady = "time\n" + "".join(f"{100 + n}\n" for n in range(6))
    assert cheriscope("compare", *write(tmp_path, steady, steady)).stderr == ""
    stderr = cheriscope("compare", *write(tmp_path, steady, steady + "300\n")).stderr
    assert "time is unstable" in stderr


@settings(max_examples=150)
@given(st.text('ab ,;\t"\n\r#.-01e9ms', max_size=60))
def test_any_text_is_read_or_refused_in_one_line(tmp_path, text):
    try:
        sides = read_results(write(tmp_path, "a,b\n" + text, text), Choices())
    except InputError as error:
        assert "\n" not in str(error)
    else:
        values = [v for side in sides for each in side.series.values() for v in each.values]
        assert all(0 <= value < math.inf for value in values)


@settings(max_examples=40)
@given(st.lists(st.floats(1e-9, 1e9), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_comes_back(tmp_path, values, separator):
    text = io.StringIO()
    rows = [["name", "time"], *(['a "b", c;', value] for value in values)]
    csv.writer(text, delimiter=separator).writerows(rows)
    assert read(tmp_path, text.getvalue()) == {('a "b", c;', "time"): values}


@pytest.mark.parametrize("inside", ["purecap", "purecap-benchmark"])
@pytest.mark.parametrize("experiment", ["memory", "pipe"])
def test_the_morello_compartment_measurements_are_read_as_they_are(samples, experiment, inside):
    paths = [
        samples / "morello-gca" / f"{experiment}-{side}-results.csv"
        for side in ("out-experiment", f"in-experiment-{inside}")
    ]
    tables = [list(csv.reader(path.read_text().splitlines())) for path in paths]
    headings, by = tables[0][0], 0 if experiment == "memory" else 1
    rows = [[row for row in table[1:] if len(row) == len(headings)] for table in tables]
    found = {key[1:]: row for key, row in results(*paths).items() if key[0] == "benchmark"}
    sizes = {row[by] for row in rows[0]}
    assert len(found) == len(sizes) * (len(headings) - 2)
    for column in range(2, len(headings)):
        mean = geometric_mean if all(float(r[column]) for s in rows for r in s) else fmean
        metric = headings[column].removesuffix(" (ms)").lower().replace(" ", "_")
        for size in sizes:
            a, b = (mean([float(r[column]) for r in side if r[by] == size]) for side in rows)
            row = found[f"{headings[by]} {size}", metric]
            assert (row["ratio"], row["candidate_runs"]) == (pytest.approx(b / a), 100)
