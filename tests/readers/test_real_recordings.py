"""Recordings from FreeBSD machines, against the totals and folded files of their owner."""

from collections import Counter

import pytest

from support.folding import fold, refusal, sum_lines

NETWORKS = [("inet4", 5118, 1), ("inet6", 4936, 2)]


@pytest.mark.parametrize(("network", "total", "lost"), NETWORKS)
def test_a_graph_gives_its_owners_stacks_and_the_samples_that_those_lost(
    samples, network, total, lost
):
    stem = samples / "hwpmc-freebsd15" / f"bench.forwarding.{network}.pmc.graph"
    ours, theirs = (
        Counter({stack.replace("_[k]", ""): n for stack, n in fold(stem).stacks.items()}),
        Counter(sum_lines(stem.with_suffix(".stack").read_text())),
    )
    assert ours.total() == total
    assert not theirs - ours
    assert (ours - theirs).total() == lost


@pytest.mark.parametrize(("network", "total", "_lost"), NETWORKS)
def test_a_log_has_the_chains_of_its_graph(samples, tmp_path, network, total, _lost):
    def depths(stacks):
        by_depth = Counter()
        for stack, count in stacks.items():
            by_depth[min(stack.count(";") + 1, 16)] += count
        return by_depth

    path = samples / "hwpmc-freebsd15" / f"bench.forwarding.{network}.pmc.out"
    log = fold(
        path, "--root", tmp_path, "--no-process-frames", "--event", "cpu_clk_unhalted.core_p"
    )
    assert sum(log.stacks.values()) == total
    assert "leaving out" not in log.warnings
    assert {stack.partition("+")[0] for stack in log.stacks} <= {"kernel", "hwpmc.ko"}
    assert depths(log.stacks) == depths(fold(path.with_suffix(".graph")).stacks)


def test_the_cut_graph_says_what_is_missing(samples):
    folded = fold(samples / "hwpmc-freebsd15/ryzen.truncated.bench.forwarding.inet4.graph")
    assert f"cut off, with {27499 - sum(folded.stacks.values())} samples missing" in folded.warnings


def test_the_old_layout_is_refused_by_version_and_its_graph_is_read(samples):
    log = samples / "hwpmc-freebsd12-old-layout/bench.315217.forwarding.pmc.out"
    assert "0x03010000" in refusal(log)
    assert sum(fold(log.with_suffix(".graph")).stacks.values()) == 18333
