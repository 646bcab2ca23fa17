import json
import os
import random
import signal
import subprocess
import time
from itertools import pairwise

import pytest

from cheriscope.errors import RunError
from cheriscope.measuring import bench as measuring
from cheriscope.measuring.resuming import RunOptions
from cheriscope.model.configuration import Configuration
from cheriscope.model.experiment import Settings
from cheriscope.model.platform import board_platform
from cheriscope.programs.micropython.catalogue import resolve
from cheriscope.targets.host import Host
from support.bench_runs import TIMING_ONLY, TWINS, bench, figures, stored
from support.commands import CHERISCOPE, cheriscope
from support.profiles import script, snapshot

FRAME, SCALED = "hybrid@frame", "hybrid@scaled"
QUICK = ("--size", "small", *TWINS, *TIMING_ONLY)
PRINT_HEAP = "import _profiling\nprint(_profiling.tunables()['heap_bytes'])"


def order(folder):
    return [tuple(record["task"].values()) for record in stored(folder)]


@pytest.mark.slow
def test_every_benchmark_gives_its_answer_at_both_sizes(tmp_path):
    for size in ("small", "full"):
        bench(tmp_path / size, "--size", size, "--modes", "hybrid", "--runs", 1, *TIMING_ONLY)
        assert [record["status"] for record in stored(tmp_path / size)] == ["ok"] * 27


@pytest.mark.slow
def test_times_that_are_mostly_waiting_come_with_a_warning(tmp_path):
    sleeps = script(tmp_path, "import time\ntime.sleep(0.2)")
    ran = bench(tmp_path / "run", sleeps, "--runs=1", *TWINS, *TIMING_ONLY, "--json")
    assert any("were waiting" in each for each in json.loads(ran.stdout)["warnings"])


@pytest.mark.slow
def test_runs_are_interleaved_in_an_order_that_the_seed_fixes(tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        bench(tmp_path / name, "qstr", "aes", "--runs", 5, "--seed", seed, *QUICK)
    tasks = order(tmp_path / "first")
    assert tasks == order(tmp_path / "again") != order(tmp_path / "other")
    assert [task[3] for task in tasks] == sorted(list(range(5)) * 4)
    assert all(a[0] == b[0] for a, b in zip(tasks[::2], tasks[1::2], strict=True))
    assert {task[1] for task in tasks[::2]} == {FRAME, SCALED}


@pytest.mark.slow
def test_each_run_is_a_fresh_pinned_process_after_a_discarded_warm_up(tmp_path):
    core = min(os.sched_getaffinity(0))
    path = script(
        tmp_path,
        "import sys\n"
        "status = dict(line.split(':', 1) for line in open('/proc/self/status'))\n"
        "with open(sys.argv[1], 'a') as log:\n"
        "    print(status['Pid'].strip(), status['Cpus_allowed_list'].strip(), file=log)\n",
    )
    flags = ("--modes", "hybrid", "--measure", "time", "--runs", 3, "--warmups", 2, "--core", core)
    bench(tmp_path / "run", path, *flags, "--", tmp_path / "log")
    pids, cores = zip(*map(str.split, (tmp_path / "log").read_text().splitlines()), strict=True)
    assert (len(set(pids)), set(cores), len(stored(tmp_path / "run"))) == (5, {str(core)}, 3)


@pytest.mark.slow
def test_exact_counts_are_taken_once_after_all_timings_and_cycles_are_absent(tmp_path):
    result = bench(
        tmp_path, "qstr", "--size", "small", *TWINS, "--runs=2", "--measure=counts", "--json"
    )
    kinds = [task[2] for task in order(tmp_path)]
    assert (kinds[:6], kinds.count("counts")) == (["time"] * 4 + ["counts"] * 2, 2)
    rows = figures(result.stdout)
    counted = rows[SCALED, "qstr", "instructions"]
    assert (counted["ratio"], counted["exact"], counted["low"]) == (1, True, None)
    assert (counted["event"], counted["label"]) == ("model.INST_RETIRED", "host model")
    assert rows[SCALED, "geometric mean: all", "cycles"]["status"] == "not measured"


@pytest.mark.slow
def test_the_allocators_counters_cover_the_kernel_alone(tmp_path):
    path = script(
        tmp_path,
        "import gc\n"
        "bm_params = {(1, 1): 3}\n"
        "def bm_setup(count):\n"
        "    gc.collect()\n"
        "    return lambda: [gc.collect() for _ in range(count)], lambda: (1, None)\n",
    )
    result = bench(tmp_path / "run", path, *TWINS, "--runs=1", "--measure=allocator", "--json")
    row = figures(result.stdout)[SCALED, "script", "allocator_collections"]
    assert (row["candidate_mean"], row["candidate_runs"], row["exact"]) == (3, 1, True)


@pytest.mark.slow
def test_a_run_too_long_to_simulate_is_timed_and_the_table_says_so(tmp_path):
    result = bench(
        tmp_path,
        "aes",
        *TWINS,
        "--runs",
        1,
        "--measure=counts",
        "--simulation-limit=1e-4",
        "--verbose",
    )
    assert "only timed" in result.stdout
    assert "too long to simulate" in result.stdout


@pytest.mark.slow
def test_a_failure_is_shown_and_marks_the_mean_and_the_exit_status(tmp_path):
    crash = script(tmp_path, "raise ValueError('no')", "crash.py")
    spin = script(tmp_path, "while True: pass", "spin.py")
    arguments = ("qstr", "aes", crash, spin, "--runs", 3, "--timeout", 1, *QUICK)
    result = bench(tmp_path / "run", *arguments, status=1)
    lines = {line.split()[0]: line for line in result.stdout.splitlines() if line}
    assert "Failed: " in result.stdout
    assert "failed" in lines["crash"]
    assert "timed out" in lines["spin"]
    assert "(2 of 4)" in lines["geometric"]
    complaint = result.stderr.splitlines()[-1]
    log = complaint.partition("; see ")[2].split()[0]
    assert "ValueError: no" in (tmp_path / "run" / log).read_text()
    assert len(stored(tmp_path / "run")) == 2 * 2 * 3 + 4


@pytest.mark.slow
def test_a_failure_stays_until_it_is_retried(tmp_path):
    path = script(tmp_path, f"open({str(tmp_path / 'needed')!r})")
    arguments = (tmp_path / "run", path, "--runs", 1, *QUICK)
    bench(*arguments, status=1)
    (tmp_path / "needed").touch()
    bench(*arguments, status=1)
    bench(*arguments, "--retry")


@pytest.mark.slow
def test_a_script_must_print_the_same_in_every_configuration(tmp_path):
    counter = repr(str(tmp_path / "count"))
    source = f"with open({counter}, 'a') as f: f.write('x')\nprint(open({counter}).read())"
    path = script(tmp_path, source)
    arguments = (tmp_path / "run", path, "--runs", 1, *QUICK)
    assert f"output differs from that in {FRAME}" in bench(*arguments, status=1).stderr
    bench(*arguments, "--any-output")
    assert "varies from run to run" in bench(*arguments, "--runs", 2).stderr


@pytest.mark.slow
def test_a_folder_of_scripts_and_a_benchmark_in_upstreams_convention(tmp_path):
    script(tmp_path, "import shared\nprint(shared.VALUE)", "plain.py")
    script(tmp_path, "VALUE = 3", "shared.py")
    script(
        tmp_path,
        "\ufeffimport time\n"
        "bm_params = {(100, 100): 'small', (1000, 1000): 'full'}\n"
        "bm_latencies = list(range(1, 201))\n"
        "def bm_setup(size):\n"
        "    return lambda: time.sleep_ms(20), lambda: (1, size)\n",
        "driven.py",
    )
    rows = figures(bench(tmp_path / "run", tmp_path, "--runs", 1, "--json", *QUICK).stdout)
    answers = {
        each["task"]["workload"]: each["outcome"]["answer"] for each in stored(tmp_path / "run")
    }
    assert (sorted(answers), answers["driven"]) == (["driven", "plain"], "small")
    assert rows[SCALED, "driven", "time"]["candidate_mean"] >= 0.01
    percentiles = [rows[SCALED, "driven", f"latency_p{p}"]["candidate_mean"] for p in (50, 90, 99)]
    assert percentiles == pytest.approx([100e-6, 180e-6, 198e-6])
    assert (SCALED, "driven", "latency_p999") not in rows


@pytest.mark.slow
def test_the_heap_is_set_and_reported(tmp_path):
    path = script(tmp_path, PRINT_HEAP)
    result = bench(tmp_path / "run", path, "--runs", 1, "--heap-size", "512K", *QUICK)
    assert "hybrid@scaled+512K (heap 512 KiB) against hybrid@frame+512K" in result.stdout
    assert {each.read_text() for each in (tmp_path / "run").rglob("stdout")} == {"524288\n"}


@pytest.mark.slow
def test_more_runs_are_added_to_those_that_are_there(tmp_path):
    bench(tmp_path, "qstr", "--runs", 2, *QUICK)
    before = stored(tmp_path)
    with (tmp_path / "results.jsonl").open("a") as results:
        results.write('{"task":{"work')
    bench(tmp_path, "qstr", "--runs", 3, *QUICK)
    assert (stored(tmp_path)[:4], len(stored(tmp_path))) == (before, 6)


@pytest.mark.slow
def test_results_of_another_build_or_program_are_never_mixed_in(tmp_path):
    folder, path = tmp_path / "run", script(tmp_path, "print(1)")
    arguments = (folder, path, "--runs", 1, *QUICK)
    bench(*arguments)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["details"]["builds"][SCALED]["key"] = "an earlier build"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    before = snapshot(folder)
    assert f"the build of {SCALED} has changed" in bench(*arguments, status=2).stderr
    assert snapshot(folder) == before
    bench(*arguments, "--fresh")
    path.write_text("print(2)")
    assert "the program, size or arguments of script" in bench(*arguments, status=2).stderr


@pytest.mark.slow
def test_each_selection_has_a_folder_of_its_own_by_default(tmp_path):
    for name in ("qstr", "aes", "qstr"):
        result = cheriscope(
            "bench", name, "--runs", 1, "--modes", "hybrid", *TIMING_ONLY, cwd=tmp_path
        )
    assert "Going on from the 1 results" in result.stderr
    assert len(list((tmp_path / "flamegraphs").iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--runs", "0"], "'0' is not a whole number above 0"),
        (["--runs", "99999"], "the limit is 10000"),
        (["--modes", "hybrid,checked"], "mode checked is for tests"),
        (["--stages", "blok"], "did you mean block?"),
        (["--measure", "cycles"], "unknown kind of measurement"),
        (["missing.py"], "missing.py: cannot read"),
        (["pystone", "--", "5"], "pystone takes no arguments"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_made(tmp_path, arguments, message):
    stderr = bench(tmp_path / "run", *arguments, status=2).stderr
    assert (message in stderr, stderr.count("\n")) == (True, 1)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_run_killed_at_random_points_ends_with_the_same_results(tmp_path):
    arguments = ("qstr", "import_mpy_single", "--size", "small", *TWINS, "--runs", "12")
    arguments += ("--measure", "time,counts")
    bench(tmp_path / "whole", *arguments)
    folder, generator, killed = tmp_path / "killed", random.Random(1), 0
    for goal in (0, *sorted(generator.sample(range(1, 48), 4)), 49):
        command = [*CHERISCOPE, "bench", "--no-charts", "--out", str(folder), *arguments]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None and not (folder.exists() and len(stored(folder)) >= goal):
                time.sleep(0.005)
            time.sleep(generator.uniform(0, 0.01))
            run.send_signal(generator.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
        killed += run.returncode != 0
    bench(folder, *arguments)

    def essence(records):
        return sorted(
            (
                *each["task"].values(),
                each["status"],
                each["outcome"]["answer"],
                each["measurement"]["counts"].get("model.INST_RETIRED"),
            )
            for each in records
        )

    assert killed >= 5
    assert essence(stored(folder)) == essence(stored(tmp_path / "whole"))
    assert order(folder)[:48] == order(tmp_path / "whole")[:48]


class FlakyCounters(Host):
    """A target whose counts vary, as a board's do, and which is lost after a few runs."""

    platform = board_platform("made up")

    def __init__(self, lasts):
        super().__init__()
        self.lasts, self.spans = lasts, []

    def count(self, job, folder):
        if len(self.spans) == self.lasts:
            raise RunError("the connection was lost")
        started = time.monotonic()
        result = self.run(job, folder)
        self.spans.append((started, time.monotonic()))
        return result


@pytest.mark.slow
def test_counts_that_vary_are_repeated_in_turn_and_survive_a_lost_target(tmp_path):
    twins = [Configuration.named("hybrid", stage) for stage in ("frame", "scaled")]
    settings = Settings(runs=3, kinds=["time", "counts"])
    request = measuring.BenchRequest([resolve("qstr")], [tuple(twins)], settings)
    with FlakyCounters(lasts=2) as target, pytest.raises(RunError, match="connection was lost"):
        measuring.bench(target, request, tmp_path, RunOptions(workers=4))
    assert "lacks 2 of its runs" in cheriscope("report", tmp_path).stderr
    with FlakyCounters(lasts=None) as target:
        measuring.bench(target, request, tmp_path, RunOptions(workers=4))
    assert len(target.spans) == 4
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(target.spans))
    assert [record["status"] for record in stored(tmp_path)] == ["ok"] * 12


@pytest.mark.slow
def test_two_runs_never_time_at_once(tmp_path):
    source = (
        "import sys, time\n"
        "for word in ('in', 'out'):\n"
        "    with open(sys.argv[1], 'a') as log: print(word, file=log)\n"
        "    time.sleep_ms(100)\n"
    )
    arguments = (script(tmp_path, source), "--modes=hybrid", "--runs=4", *TIMING_ONLY)
    runs = [
        subprocess.Popen(
            [*CHERISCOPE, "bench", "--out", tmp_path / name, *arguments, "--", tmp_path / "log"]
        )
        for name in "ab"
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert (tmp_path / "log").read_text().split() == ["in", "out"] * 8
