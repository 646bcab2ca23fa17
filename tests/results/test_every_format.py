"""Known times are written in every format and spelling, and must come back with their ratio."""

import json
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cheriscope.errors import InputError
from cheriscope.formats.results import Choices, read_results

PER_UNIT = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
# For thousands and for decimals. Both files get the same: only its company shows what 1.000 is.
MARKS = st.shared(st.sampled_from([("", "."), (",", "."), (".", ","), ("", ","), (" ", ",")]))


def pyperf(times, draw):
    runs = [
        {"warmups": [[1, 9.0]]},
        *({"values": [t / 1e9] * 2, "warmups": [[1, 9.0]]} for t in times),
    ]
    return json.dumps({"version": "1.0", "metadata": {"name": "x"}, "benchmarks": [{"runs": runs}]})


def pytest_benchmark(times, draw):
    stats = {"mean": fmean(times) / 1e9, "data": [t / 1e9 for t in times] * draw(st.booleans())}
    test = {"name": "x", "fullname": "t.py::x", "stats": stats}
    return json.dumps({"machine_info": {}, "benchmarks": [test]}, indent=1)


def hyperfine(times, draw):
    return json.dumps({"results": [{"command": "x", "times": [t / 1e9 for t in times]}]})


def hyperfine_csv(times, draw):
    return f"command,mean,stddev,median,user,system,min,max\nx,{fmean(times) / 1e9},7,1,1,1,1,1\n"


def google_rows(times, draw):
    unit = draw(st.sampled_from(list(PER_UNIT)))
    rows = [("x", None, t) for t in times] * draw(st.booleans())
    rows += [("x_mean", "mean", fmean(times)), ("x_stddev", "stddev", 3)]
    return [
        {"name": name, "iterations": draw(st.integers(1, 999)), "real_time": t / PER_UNIT[unit]}
        | {"cpu_time": 1, "time_unit": unit, "run_name": "x", "aggregate_name": aggregate}
        for name, aggregate, t in rows
    ]


def google(times, draw):
    return json.dumps({"context": {}, "benchmarks": google_rows(times, draw)})


def google_csv(times, draw):
    rows = (",".join(map(str, [*row.values()][:5])) for row in google_rows(times, draw))
    return (
        "Run on (2 X 2600 MHz CPU s)\nname,iterations,real_time,cpu_time,time_unit\n"
        + "\n".join(rows)
    )


def criterion_samples(times, draw):
    return [(t * (n := draw(st.integers(1, 999))), n) for t in times]


def criterion_csv(times, draw):
    headings = "group,function,value,throughput_num,throughput_type,sample_measured_value,unit"
    rows = (f"g,x,,,,{total}.0,ns,{n}\n" for total, n in criterion_samples(times, draw))
    return f"{headings},iteration_count\n{''.join(rows)}"


def criterion_json(times, draw):
    totals, counts = zip(*criterion_samples(times, draw), strict=True)
    return json.dumps({"sampling_mode": "Linear", "iters": counts, "times": totals})


def cargo_criterion(times, draw):
    totals, counts = zip(*criterion_samples(times, draw), strict=True)
    done = {"reason": "benchmark-complete", "id": "x", "unit": "ns", "iteration_count": counts}
    return f'{json.dumps(done | {"measured_values": totals})}\n{{"reason":"group-complete"}}\n'


def rebench(times, draw):
    unit, lines = draw(st.sampled_from(["ms", "us"])), ["#!rebench a.conf", "# Execution Start: 1"]
    lines.append("invocation iteration value unit criterion benchmark executor".replace(" ", "\t"))
    for n, t in enumerate(times, 1):
        lines += [
            f"{n}\t1\t{t / PER_UNIT[unit]}\t{unit}\ttotal\tx\tvm",
            f"{n}\t1\t5\tkb\tRSS\tx\tvm",
        ]
    return "\n".join(lines)


def go(times, draw):
    lines = (f"BenchmarkX-8 \t {draw(st.integers(1, 999))}\t {t} ns/op\t 3 MB/s\n" for t in times)
    return f"goos: linux\npkg: a/b\n{''.join(lines)}PASS\nok  \ta/b\t1.2s\n"


def table(times, draw):
    unit, separator = draw(st.sampled_from(list(PER_UNIT))), draw(st.sampled_from(",;\t|"))
    marks = draw(MARKS)
    where = draw(st.sampled_from(["time ({})", "time_{}", "cell", "column"]))
    lines = [["name", "iterations", where.format(unit) if "{" in where else "time"]]
    lines[0] += ["unit"] * (where == "column")
    for t in times:
        whole, fraction = divmod(t, PER_UNIT[unit])
        digits = f"{fraction:0{len(str(PER_UNIT[unit])) - 1}}".rstrip("0")
        number = f"{whole:,}".replace(",", marks[0]) + (marks[1] + digits) * bool(digits)
        cells = [f"{number} {unit}"] if where == "cell" else [number, *[unit] * (where == "column")]
        lines.append(["x", str(draw(st.integers(1, 999))), *cells])
    return "\n".join(separator.join(f'"{cell}"' for cell in line) for line in lines)


TOOLS = [pyperf, pytest_benchmark, hyperfine, hyperfine_csv, google, google_csv, criterion_csv]
TOOLS += [criterion_json, cargo_criterion, rebench, go]
NANOSECONDS = st.builds(lambda n, power: n * 10**power, st.integers(1, 10**5), st.integers(0, 6))
TIMES = st.lists(NANOSECONDS, min_size=1, max_size=5)


def ratio_read(folder, writer, sides, draw):
    paths = [folder / "a", folder / "b"]
    for path, times in zip(paths, sides, strict=True):
        text = writer(times, draw).replace("\n", draw(st.sampled_from(["\n", "\r\n", "\n\n"])))
        path.write_bytes(text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))))
    before, after = (
        fmean(series.values)
        for side in read_results(paths, Choices())
        for (_, metric), series in side.series.items()
        if metric in ("time", "real_time", "mean")
    )
    return after / before


@pytest.mark.parametrize("writer", TOOLS)
@settings(max_examples=15)
@given(before=TIMES, after=TIMES, data=st.data())
def test_a_tools_file_gives_the_true_ratio(tmp_path, writer, before, after, data):
    found = ratio_read(tmp_path, writer, (before, after), data.draw)
    assert found == pytest.approx(fmean(after) / fmean(before))


@settings(max_examples=400)
@given(before=TIMES, after=TIMES, data=st.data())
def test_a_table_gives_the_true_ratio_or_is_refused(tmp_path, before, after, data):
    try:
        found = ratio_read(tmp_path, table, (before, after), data.draw)
    except InputError as error:
        assert "--decimal" in str(error)
    else:
        assert found == pytest.approx(fmean(after) / fmean(before))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"context": {}, "benchmarks": [{"name": "x"', "a:1: not valid JSON"),
        ('{"context": {}, "benchmarks": [{"name": "x"}]}', "has no 'time_unit'"),
        ('{"results": [{"command": "x", "times": [-1]}]}', "negative or out of range"),
        ('{"results": [{"command": "x", "times": ["slow"]}]}', "is damaged"),
        ('{"results": [{"command": "x", "times": []}]}', "holds no measurements"),
        ('{"seconds": 3}', "is JSON, but not that of pyperf"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match=message):
        read_results([tmp_path / "a"] * 2, Choices())
