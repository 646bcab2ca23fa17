"""`diff` on run folders, and the gates of `diff` and `compare`."""

import json

import pytest

from support.commands import cheriscope
from support.profiles import script


def timings(path, **columns):
    rows = [f"{name},{value}" for name, values in columns.items() for value in values]
    path.write_text("\n".join(["name,seconds", *rows]) + "\n")
    return path


STEADY = [0.98, 0.99, 1.0, 1.01, 1.02]


@pytest.mark.parametrize(
    ("after", "status", "said"),
    [
        ({"scan": [2 * t for t in STEADY], "sort": STEADY}, 1, "is 100% worse"),
        ({"scan": [1.05 * t for t in STEADY], "sort": STEADY}, 0, ""),
        ({"scan": [t / 2 for t in STEADY], "sort": STEADY}, 0, ""),
        ({"scan": [0.5, 0.7, 1.1, 1.8, 2.6], "sort": STEADY}, 0, ""),
        ({"sort": STEADY}, 1, "is missing"),
    ],
    ids=["slower", "at the limit", "faster", "within noise", "one is gone"],
)
def test_compare_fails_above_a_limit(tmp_path, after, status, said):
    files = (
        timings(tmp_path / "a.csv", scan=STEADY, sort=STEADY),
        timings(tmp_path / "b.csv", **after),
    )
    done = cheriscope("compare", *files, "--by", "name", "--fail-above", "5", status=status)
    assert said in done.stderr and "sort" in done.stdout


def test_a_gate_refuses_a_baseline_of_another_workload(tmp_path):
    for name in ("fft", "pystone"):
        header = json.dumps({"exact": True, "workload": name}, separators=(",", ":"))
        (tmp_path / name).write_text(f"# cheriscope {header} 0\nmain 100\n")
    files = (tmp_path / "fft", tmp_path / "pystone")
    cheriscope("diff", *files)
    assert "different workloads" in cheriscope("diff", *files, "--fail-above", 1, status=2).stderr
    cheriscope("diff", *files, "--fail-above", 1, "--force")


@pytest.mark.slow
def test_diff_takes_run_folders(tmp_path):
    program = script(tmp_path, "import sys\nsum(range(int(sys.argv[1])))")
    for count in ("100", "9000"):
        flags = ("--modes", "hybrid,purecap", "--no-counters", "--no-stock", "--no-caches")
        cheriscope("profile", program, *flags, "--out", tmp_path / count, "--", count)
    runs = (tmp_path / "100", tmp_path / "9000")
    for flags, mode in (((), "purecap"), (("--mode", "hybrid"), "hybrid")):
        total = json.loads(cheriscope("diff", *runs, *flags, "--json").stdout)["total"]
        stacks = [(run / f"{mode}.folded").read_text().splitlines() for run in runs]
        sums = [sum(int(line.rpartition(" ")[2]) for line in lines) for lines in stacks]
        assert [total["before"], total["after"]] == sums
    refusal = cheriscope("diff", *runs, "--fail-above", "5", status=2).stderr
    assert "is of script 100" in refusal and "is of script 9000" in refusal
