"""`bench` compares the three revokers, in the checked modes."""

import json

import pytest

from support.commands import cheriscope

pytestmark = pytest.mark.slow

MODES = "checked,checked-stop,checked-concurrent,checked-revoke"
# 100 pages hold a pointer each. In the one epoch, a request reads the last 3 before their sweep,
# and writes to 5 others after theirs.
KNOWN_HEAP = r"""#include <purecap/revoker.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void) {
    void *volatile *pages[100];
    for (int index = 0; index < 100; index++)
        pages[index] = aligned_alloc(4096, 4096);
    for (int index = 0; index < 100; index++)
        *pages[index] = (void *)pages[index];
    free(malloc(1 << 20));
    purecap_revoker_begin();
    const unsigned long before = purecap_revoker_pages_waited_for();
    for (int index = 97; index < 100; index++)
        *pages[index];
    const unsigned long waited = purecap_revoker_pages_waited_for() - before;
    usleep(1);
    for (int index = 0; index < 5; index++)
        *pages[index] = (void *)pages[0];
    while (purecap_revoker_epoch() % 2)
        usleep(1);
    fprintf(stderr, "cheriscope-request 5000 %lu\n", waited);
}
"""


def bench(tmp_path, *words, **options):
    flags = ("--runs", "2", "--warmups", "0", "--out", tmp_path / "out")
    return cheriscope("bench", *flags, *words, **options)


def test_each_page_is_counted_in_its_phase(tmp_path):
    (tmp_path / "heap.c").write_text(KNOWN_HEAP)
    text = bench(tmp_path, tmp_path / "heap.c", "--modes", MODES, "--no-charts").stdout
    report = json.loads((tmp_path / "out/summary.json").read_text())
    stop, concurrent, barrier = report["revokers"]
    roots = barrier["pages_stopped"]
    others = stop["pages_stopped"] - roots - 100  # Those that hold argv and the environment.
    assert roots < 10
    assert 0 <= others <= 2
    phases = ("pages_stopped", "pages_beside", "pages_at_barrier", "request_pages_longest")
    assert [concurrent[name] for name in phases] == [roots + 5, 100 + others, 0, 0]
    assert [barrier[name] for name in phases] == [roots, 97 + others, 3, 3]
    assert 1 << 20 <= stop["peak_quarantine_bytes"] < 1.01 * (1 << 20)
    assert [row["lowest"] for row in report["distributions"]] == [5e-6] * 4
    assert " ".join(text.split()).startswith(
        f"In heap, an epoch stops the world for {roots + 100 + others:.0f} pages under stop,"
        f" {roots + 5:.0f} under concurrent, {roots:.0f} under barrier"
        " In heap, a request waits for at most 0 pages under stop, 0 under concurrent, 3 under"
    )
    assert "Beside the paper" in cheriscope("report", tmp_path / "out", "--verbose").stdout


def test_a_use_after_free_fails_the_run_and_names_its_block(tmp_path):
    source = (
        "#include <stdlib.h>\nint main(void) {\nchar *p = malloc(1);\nfree(p);\nreturn *p = 0; }"
    )
    (tmp_path / "stale.c").write_text(source)
    flags = ("--modes", "checked-revoke", "--env", "_RUNTIME_REVOCATION_EVERY_FREE_ENABLE=1")
    result = bench(tmp_path, tmp_path / "stale.c", *flags, "--json", status=1)
    (failure,) = json.loads(result.stdout)["failures"]
    assert "stale.c:3:11, in a call to malloc, freed at ./stale.c:4:1" in failure


@pytest.mark.full
def test_the_built_in_programs_order_the_three_as_the_paper_does(tmp_path):
    result = bench(tmp_path, "--program", "revocation", "--modes", MODES, "--json")
    rows = json.loads(result.stdout)["revokers"]
    assert len(rows) == 6
    for stop, concurrent, barrier in (rows[:3], rows[3:]):
        assert stop["pages_stopped"] > concurrent["pages_stopped"] > barrier["pages_stopped"]
        assert concurrent["pages_visited"] > barrier["pages_visited"]
