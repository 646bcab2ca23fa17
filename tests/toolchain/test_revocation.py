"""Temporal safety for malloc: `--checked --revoke`."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.c_programs import SIGPROT, build, execute, output_of, purecap_cc, source_file
from support.commands import CHECKOUT, cheriscope

pytestmark = pytest.mark.slow

ALGORITHMS = ("stop", "concurrent", "barrier")
SEEDS = range(4)
RANDOM_HEAP = Path(__file__).parent / "revocation/random_heap.c"
EVERY_FREE = {"_RUNTIME_REVOCATION_EVERY_FREE_ENABLE": "1"}
HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ("cheriintrin", "pthread", "stdio", "stdlib", "string", "sys/mman")
)
USE_AFTER_FREE = """#include <stdlib.h>
int main(void) {
    char *volatile name = malloc(8);
    free(name);
    return name[0] = 0;
}
"""


def run(program, *arguments, **settings):
    return execute(program, *arguments, env=os.environ | settings)


def program_of(folder, body, *flags):
    return build(folder, f"{HEADERS}{body}", "--checked", "-O2", "-w", *flags)


def reports(stderr, kind):
    found = re.findall(f"^cheriscope-{kind} (.*)", stderr, re.MULTILINE)
    return [list(map(int, line.split())) for line in found]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_fault_names_the_allocation_and_the_free(tmp_path, algorithm):
    program = build(tmp_path, USE_AFTER_FREE, "--checked", f"--revoke={algorithm}")
    assert run(program).returncode == 0  # The block is still in quarantine, as on CheriBSD.
    result = run(program, **EVERY_FREE)
    assert result.returncode == -SIGPROT
    assert re.search(r"allocated: .*program.c:3:\d+, in a call to malloc\n", result.stderr)
    assert re.search(r"freed: .*program.c:4:\d+, in a call to free\n", result.stderr)
    assert re.search(r"source: .*program.c:5:", result.stderr)


def test_without_revocation_it_passes(tmp_path):
    assert run(build(tmp_path, USE_AFTER_FREE, "--checked"), **EVERY_FREE).returncode == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_no_capability_survives_its_epoch(tmp_path, algorithm, level):
    program = build(tmp_path, RANDOM_HEAP, "--checked", level, f"--revoke={algorithm}")
    for seed in SEEDS:
        result = run(program, seed)
        assert result.returncode == 0, result.stdout + result.stderr
        epochs, revoked = map(int, result.stdout.split())
        assert epochs >= 5
        assert revoked > 100


def compiler_with(folder, old, new):
    """A copy of purecap-cc whose revoker has had one edit."""
    home = shutil.copytree(Path(purecap_cc()).parents[1], folder / "toolchain", symlinks=True)
    runtime = CHECKOUT / "toolchain/runtime/checked"
    text = (runtime / "epochs.c").read_text()
    assert text.count(old) == 1
    source = source_file(folder, text.replace(old, new), "epochs.c")
    made, flags = folder / "epochs.c.o", ("-O2", "-fPIE", "-D_GNU_SOURCE", f"-I{runtime}")
    assert execute("clang-19", *flags, "-c", source, "-o", made).returncode == 0
    assert execute("llvm-ar-19", "r", home / "lib/checked-runtime.a", made).returncode == 0
    return home / "bin/purecap-cc"


@pytest.mark.parametrize(
    ("algorithm", "old", "new"),
    [
        ("barrier", "if (meets_barrier)", "if (false)"),
        ("concurrent", " + __checked_sweep_rewritten_pages()", ""),
    ],
    ids=["the barrier", "the second pass"],
)
def test_one_survives_without(tmp_path, algorithm, old, new):
    flags = ("--checked", "-O2", f"--revoke={algorithm}")
    program = build(tmp_path, RANDOM_HEAP, *flags, compiler=compiler_with(tmp_path, old, new))
    assert "a capability survived its epoch\n" in {run(program, seed).stdout for seed in SEEDS}


GROWING_HEAP = """
int main(int count, char **arguments) {
    void **last = NULL;
    for (int pages = atoi(arguments[1]); pages > 0; pages--) {
        void **page = aligned_alloc(4096, 4096);
        *page = last ? (void *)last : page;
        last = page;
        memset(malloc(8192), 1, 8192); /* These hold no capability, and need no visit. */
    }
    free(malloc(1));
    return malloc_revoke_quarantine_force_flush();
}
"""


def test_only_the_barrier_keeps_the_pause_flat_as_the_heap_grows(tmp_path):
    def stopped_pages(algorithm):
        program = program_of(tmp_path, GROWING_HEAP, f"--revoke={algorithm}")
        results = (run(program, pages, PURECAP_REPORT_REVOKER="1") for pages in (200, 2000))
        return [reports(result.stderr, "epoch")[0][1] for result in results]

    small, large = stopped_pages("stop")
    assert large - small == 1800
    small, large = stopped_pages("barrier")
    assert small == large < 10


CHURN = """
int main(void) {
    for (int index = 0; index < 47; index++)
        *(volatile char *)malloc(1 << 20) = 1;
    char *stale = malloc(1 << 20);
    const size_t address = cheri_address_get(stale);
    free(stale);
    for (int freed = 1; ; freed++) {
        char *block = malloc(1 << 20);
        if (!cheri_tag_get(stale))
            return !printf("%d\\n", freed);
        if (cheri_address_get(block) == address)
            return 1;
        free(block);
    }
}
"""


@pytest.mark.parametrize(
    ("settings", "mebibytes"),
    [
        ({}, 16),  # The first whole number that is a quarter of 47 and itself.
        ({"_RUNTIME_QUARANTINE_DENOMINATOR": "3"}, 24),
        ({"_RUNTIME_QUARANTINE_DENOMINATOR": "100"}, 8),  # The least that is worth a sweep.
    ],
)
def test_an_epoch_begins_at_a_share_of_the_heap(tmp_path, settings, mebibytes):
    result = run(program_of(tmp_path, CHURN, "--revoke=stop"), **settings)
    assert (result.returncode, result.stdout) == (0, f"{mebibytes}\n")


def test_a_bad_share_is_refused(tmp_path):
    result = run(program_of(tmp_path, CHURN, "--revoke"), _RUNTIME_QUARANTINE_DENOMINATOR="0")
    assert result.returncode == 2
    assert "_RUNTIME_QUARANTINE_DENOMINATOR must be a number from 1 to 256" in result.stderr


HIDING_PLACES = {
    "a page that cannot be read": """
        char **page = map(); *page = stale; mprotect(page, 4096, PROT_NONE); revoke(stale);
        mprotect(page, 4096, PROT_READ); return *page;""",
    "a mapping that moved": """
        char **page = map(); *page = stale; page = mremap(page, 4096, 1 << 24, MREMAP_MAYMOVE);
        revoke(stale); return *page;""",
    "a block that moved": """
        char **block = malloc(16); *block = stale; block = realloc(block, 1 << 20);
        revoke(stale); return *block;""",
    "a thread's result": """
        pthread_t thread; void *result; pthread_create(&thread, NULL, echo, stale);
        usleep(20000); revoke(stale); pthread_join(thread, &result); return result;""",
    "a thread's key": """
        pthread_key_t key; pthread_key_create(&key, NULL); pthread_setspecific(key, stale);
        revoke(stale); return pthread_getspecific(key);""",
    "a sealed capability": """
        char *volatile sealed = cheri_sentry_create(stale); revoke(stale); return sealed;""",
    "beside memory that has gone": """
        char **page = map(), **block = malloc(1 << 22); *page = *block = stale;
        munmap(page, 4096); free(block); malloc_revoke_quarantine_force_flush();
        revoke(stale); return stale;""",
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_capability_is_found_in(tmp_path, place):
    source = f"""int usleep(unsigned);
    static char **map(void) {{ return mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_ANON, -1, 0); }}
    static void *echo(void *given) {{ return given; }}
    static void revoke(void *block) {{ free(block); malloc_revoke_quarantine_force_flush(); }}
    static char *hide(char *stale) {{ {HIDING_PLACES[place]} }}
    int main(void) {{
        char *stale = malloc(32), *found = hide(stale);
        printf("%d %d", found == stale, cheri_tag_get(found));
    }}"""
    result = run(program_of(tmp_path, source, "-D_GNU_SOURCE", "--revoke"))
    assert (result.returncode, result.stdout) == (0, "1 0")


@pytest.mark.parametrize(
    ("freed", "fault"),
    [("block", "a block that was freed already"), ("local", "a block that malloc did not give")],
)
def test_a_wrong_free_is_a_fault(tmp_path, freed, fault):
    source = f"int main(void) {{ char local[32], *block = malloc(8); free(block); free({freed}); }}"
    result = run(program_of(tmp_path, source, "--revoke"))
    assert result.returncode == -signal.SIGABRT
    assert result.stderr.startswith(f"CHERI fault: {fault}\n")
    assert ("freed: " in result.stderr) == (freed == "block")


@pytest.mark.parametrize(("flags", "printed"), [(["--revoke"], "1 0"), ([], "0 95")])
def test_a_program_can_ask_whether_it_revokes(tmp_path, flags, printed):
    source = """int main(void) {
        printf("%d %d", malloc_revoke_enabled(), malloc_revoke_quarantine_force_flush()); }"""
    assert output_of(tmp_path, HEADERS + source, "--checked", *flags) == printed


@pytest.mark.parametrize("name", ["library", "posix", "threads"])
def test_the_c_library_works_when_every_free_revokes(tmp_path, name):
    source = Path(__file__).parent / f"programs/{name}.c"
    expected = run(build(tmp_path, source, "--checked", "-O2", "-w"))
    result = run(build(tmp_path, source, "--checked", "-O2", "-w", "--revoke"), **EVERY_FREE)
    assert (result.returncode, result.stdout) == (expected.returncode, expected.stdout)


@pytest.mark.parametrize("flags", [[], ["--revoke"]])
def test_a_long_memory_stream_can_be_freed(tmp_path, flags):
    source = """int main(void) {
        for (int words = 20000; words < 20016; words++) {
            char *text; size_t size; FILE *stream = open_memstream(&text, &size);
            malloc(words); /* Moves the next buffer. */
            for (int index = 0; index < words; index++) fputs("hello", stream);
            fclose(stream);
            printf("%d", strlen(text) == 5 * words);
            free(text);
        } }"""
    assert run(program_of(tmp_path, source, *flags)).stdout == "1" * 16


def test_the_compiler_can_be_one_word(tmp_path):
    compiler = cheriscope("cc", "--revoke=stop", "--checked", "--path").stdout.strip()
    program = build(tmp_path, USE_AFTER_FREE, compiler=compiler)
    assert run(program, **EVERY_FREE).returncode == -SIGPROT


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--revoke"], "--revoke needs --checked"),
        (["--checked", "--revoke=often"], "--revoke takes stop, concurrent or barrier"),
    ],
)
def test_wrong_flags_are_refused(tmp_path, flags, message):
    result = execute(purecap_cc(), *flags, source_file(tmp_path, USE_AFTER_FREE))
    assert result.returncode == 1
    assert message in result.stderr
