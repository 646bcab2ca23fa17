"""Logs written through FreeBSD's header fold to known stacks against purecap-shaped files."""

import shutil
import subprocess
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cheriscope.formats import ReadOptions, read_profile
from support.elf_files import FUNCTION_BYTES, build_elf, functions_in_assembly
from support.folding import clean_fold, fold, refusal
from support.hwpmc_logs import AMD64, COUNTER, CPU_CYCLES, FROM_TABLE, KERNEL

PID = 700
PIE, LINKER, LIBRARY, OTHER_LIBRARY = 0x100000, 0x40100000, 0x40200000, 0x40400000
MODULE = 0xFFFF0000_80000000


def inside(elf, bias, *functions):
    return [bias + elf.starts[name] + 8 for name in functions]


@pytest.fixture
def running(new_log, board):
    """A version 10 log in which /bin/purecap has started and mapped libc."""
    log = new_log().allocate().add("attach", PID, "/usr/sbin/pmcstat")
    log.add("exec", PID, LINKER, PIE, "/bin/purecap")
    return log.add("map-in", PID, LIBRARY + board.libc.code_page, "/lib/libc.so.7")


def test_program_library_and_linker_resolve_at_their_own_biases(running, board):
    assert board.libc.code_page % 0x10000, "rounding by p_align must be able to go wrong"
    callers = inside(board.purecap, PIE, "work", "main", "_start")
    running.sample(PID, *callers, times=3)
    running.sample(PID, *inside(board.libc, LIBRARY, "memcpy"), *callers, times=2)
    running.sample(PID, *inside(board.linker, LINKER, "bind"), *callers[1:])
    folded = fold(running.data(), "--root", board.root)
    assert folded.stacks == {
        "_start;main;work": 3,
        "_start;main;work;memcpy": 2,
        "_start;main;bind": 1,
    }
    assert folded.header == {"event": "INST_RETIRED", "exact": False, "period": 65536}
    assert folded.warnings == ""


@pytest.mark.parametrize("low_bit", [0, 1])
def test_first_instruction_and_call_that_never_returns_keep_their_functions(
    running, board, low_bit
):
    first = PIE + board.purecap.starts["work"]
    past_the_end = PIE + board.purecap.starts["die"] + FUNCTION_BYTES
    running.sample(PID, first | low_bit, past_the_end | low_bit)
    assert clean_fold(running.data(), "--root", board.root) == {"die;work": 1}


def test_version_9_assumes_the_usual_load_address_and_finds_the_linker_by_its_entry(new_log, board):
    log = new_log(9).allocate().add("exec-9", PID, LINKER + board.linker.entry, "/bin/purecap")
    log.sample(PID, *inside(board.linker, LINKER, "bind"), *inside(board.purecap, PIE, "main"))
    assert clean_fold(log.data(), "--root", board.root) == {"main;bind": 1}


def test_version_9_at_another_address_asks_for_it(new_log, board):
    log = new_log(9).allocate().add("exec-9", PID, LINKER + board.linker.entry, "/bin/purecap")
    data = log.sample(PID, *inside(board.purecap, 0x7A0000, "work", "main")).data()
    assert "--load-address" in fold(data, "--root", board.root).warnings
    assert clean_fold(data, "--root", board.root, "--load-address", "0x7a0000") == {"main;work": 1}


def test_version_9_places_a_static_program_by_its_entry(new_log, board):
    log = new_log(9).allocate().add("exec-9", PID, 0x930000 + board.static.entry, "/bin/static")
    log.sample(PID, *inside(board.static, 0x930000, "helper", "_start"))
    assert clean_fold(log.data(), "--root", board.root) == {"_start;helper": 1}


def test_each_abi_gets_its_own_linker(new_log, board):
    log = new_log().allocate()
    log.add("exec", 1, LINKER, 0, "/bin/hybrid").add("exec", 2, LINKER, PIE, "/bin/benchmark")
    log.sample(
        1, *inside(board.hybrid_linker, LINKER, "bind64"), *inside(board.hybrid, 0, "old_main")
    )
    log.sample(
        2,
        *inside(board.benchmark_linker, LINKER, "bind64cb"),
        *inside(board.benchmark, PIE, "main"),
    )
    assert clean_fold(log.data(), "--root", board.root) == {
        "old_main;bind64": 1,
        "main;bind64cb": 1,
    }


def test_a_child_inherits_mappings_until_it_execs(running, board):
    in_libc = inside(board.libc, LIBRARY, "qsort")
    running.add("fork", PID, 701).sample(701, *in_libc)
    running.add("exec", 701, LINKER, 0, "/bin/hybrid").sample(
        701, *inside(board.hybrid, 0, "old_main")
    )
    running.sample(701, *in_libc).add("exit", 701).sample(PID, *in_libc, times=2)
    folded = fold(running.data(), "--root", board.root, "--process-frames")
    assert folded.stacks == {
        "purecap;qsort": 3,
        "hybrid;old_main": 1,
        f"hybrid;[unknown]+{in_libc[0]:#x}": 1,
    }
    assert "1 of 5 samples" in folded.warnings
    assert clean_fold(running.data(), "--root", board.root, "--process", PID) == {"qsort": 2}
    assert clean_fold(running.data(), "--root", board.root, "--process", "purecap") == {"qsort": 3}
    assert "it has" in refusal(running.data(), "--root", board.root, "--process", "python")


def test_late_samples_see_the_mappings_of_their_own_time(running, board):
    address = inside(board.libc, LIBRARY, "memcpy")[0]
    assert address == inside(board.libm, LIBRARY, "remquo")[0]
    with_libc = running.now + 1
    running.add("map-out", PID, LIBRARY, LIBRARY + 0x100000)
    when_unmapped = running.now + 1
    running.add("map-in", PID, LIBRARY + board.libm.code_page, "/lib/libm.so.5")
    with_libm = running.now + 1
    running.add("exec", PID, LINKER, 0, "/bin/hybrid").add("close")
    running.sample(PID, address, at=with_libc, times=4).sample(PID, address, at=with_libm)
    stacks = fold(
        running.sample(PID, address, at=when_unmapped).data(), "--root", board.root
    ).stacks
    assert stacks == {"memcpy": 4, "remquo": 1, "[c18n trampoline]": 1}


def test_events_are_kept_apart_and_named(new_log, board, tmp_path):
    log = new_log().allocate(event=0x6A, flags=FROM_TABLE).allocate(COUNTER + 1, CPU_CYCLES)
    log.allocate(COUNTER + 2, 0x14103, period=0).add(
        "allocate-software", COUNTER + 3, "LOCK.FAILED"
    )
    for _ in range(2):  # Once for each counter.
        log.add("exec", PID, LINKER, PIE, "/bin/purecap")
    log.sample(PID, *inside(board.purecap, PIE, "work"), counter=COUNTER + 1, times=2)
    log.sample(PID, *inside(board.purecap, PIE, "main"))
    log.sample(PID, *inside(board.purecap, PIE, "die"), counter=COUNTER + 3)
    path, root = log.write(tmp_path / "log"), ("--root", board.root)
    first = fold(path, *root)
    assert first.stacks == {"main": 1}
    assert "reading event-0x6a and leaving out CPU_CYCLES, LOCK.FAILED" in first.warnings
    assert clean_fold(path, *root, "--event", "cpu_cycles") == {"work": 2}
    assert clean_fold(path, *root, "--event-names", "A,B,C", "--event", "C") == {"die": 1}
    assert "gives 1, but the log samples 3" in refusal(path, *root, "--event-names", "A")
    assert "it has event-0x6a" in refusal(path, *root, "--event", "L1D_CACHE")


def test_system_wide_counters_merge_and_kernel_frames_resolve(new_log, board):
    log = new_log().allocate(0 << 20 | 0x1100).allocate(1 << 20 | 0x1100)
    log.add("map-in", KERNEL, 0xFFFF << 48, "kernel").add("map-in", KERNEL, MODULE, "hwpmc.ko")
    log.add("create", PID, "purecap").add(
        "map-in", PID, PIE + board.purecap.code_page, "/bin/purecap"
    )
    in_kernel = inside(board.module, MODULE, "pmc_hook") + inside(board.kernel, 0, "handle_el0")
    interrupted = PIE + board.purecap.starts["work"]
    for processor in (0, 1):
        counter = processor << 20 | 0x1100
        log.sample(
            PID, *in_kernel, interrupted, *inside(board.purecap, PIE, "main"), counter=counter
        )
        log.sample(11, *inside(board.kernel, 0, "vm_fault"), counter=counter)
    log.add("create", 11, "idle")
    assert clean_fold(log.data(), "--root", board.root) == {
        "purecap;main;work;handle_el0_[k];pmc_hook_[k]": 2,
        "idle;vm_fault_[k]": 2,
    }


def test_a_process_mode_log_finds_the_kernel_unprompted(running, board):
    running.sample(PID, *inside(board.kernel, 0, "vm_fault", "handle_el0"))
    assert clean_fold(running.data(), "--root", board.root) == {"handle_el0_[k];vm_fault_[k]": 1}


def test_an_amd64_module_is_laid_out_as_the_kernel_would(new_log, tmp_path):
    text = ".type f,@function\nf: .space 17\n.size f,17\n"
    text += '.section .more,"ax"\n.p2align 6\n.type g,@function\ng: .space 9\n.size g,9\n'
    assemble = ["clang-19", "--target=x86_64-freebsd", "-c", "-xassembler", "-"]
    subprocess.run([*assemble, "-o", tmp_path / "if.ko"], input=text, text=True, check=True)
    log = new_log(cpu=AMD64).allocate().add("map-in", KERNEL, MODULE, "if.ko")
    log.sample(0, MODULE + 65, MODULE + 17)
    assert clean_fold(log.data(), "--root", tmp_path) == {"f_[k];g_[k]": 1}
    # The modules of a kernel that is not the default one are in its own folder.
    (tmp_path / "boot/kernel.NODEBUG").mkdir(parents=True)
    (tmp_path / "if.ko").rename(tmp_path / "boot/kernel.NODEBUG/if.ko")
    assert clean_fold(log.data(), "--root", tmp_path) == {"f_[k];g_[k]": 1}


def test_code_outside_every_file_of_a_purecap_process_is_a_trampoline(running, board):
    memcpy, trampoline = inside(board.libc, LIBRARY, "memcpy"), 0x40900123
    running.sample(PID, *memcpy, trampoline, *inside(board.purecap, PIE, "main"))
    running.sample(PID, *memcpy, trampoline + 64, times=2)
    folded = fold(running.data(), "--root", board.root)
    assert folded.stacks == {"main;[c18n trampoline];memcpy": 1, "[c18n trampoline];memcpy": 2}
    assert "2 samples end at a compartment's boundary" in folded.warnings


def test_names_are_demangled_and_namesakes_told_apart(running, board):
    running.add("map-in", PID, OTHER_LIBRARY + board.libm.code_page, "/lib/libm.so.5")
    run = inside(board.purecap, PIE, "_ZN2vm3runEi")
    running.sample(PID, *inside(board.libc, LIBRARY, "init"), *run)
    running.sample(PID, *inside(board.libm, OTHER_LIBRARY, "init"), *run)
    assert clean_fold(running.data(), "--root", board.root) == {
        "vm::run(int);libc.so.7`init": 1,
        "vm::run(int);libm.so.5`init": 1,
    }
    assert (
        "_ZN2vm3runEi;libm.so.5`init"
        in fold(running.data(), "--root", board.root, "--no-demangle").stacks
    )
    without_tools = fold(running.data(), "--root", board.root, env={"PATH": ""})
    assert "names stay mangled" in without_tools.warnings


def test_every_sample_is_accounted_for(running, board, tmp_path):
    running.add("map-in", PID, OTHER_LIBRARY, "/lib/absent.so").add("drop").add("drop")
    running.sample(PID, OTHER_LIBRARY + 0x124, times=2).sample(PID).sample(PID, 5, 6, flags=3)
    running.sample(PID, *inside(board.purecap, PIE, "main"), times=4)
    path = tmp_path / "log"
    path.write_bytes(running.data()[:-3])
    profile = read_profile(path, ReadOptions(root=board.root, addresses=True))
    assert profile.stacks == {"absent.so+0x124": 2, "[unknown]": 2, "main": 3}
    assert vars(profile.accounting) == {"unresolved": 4, "cut_off": 1, "drop_notices": 2}
    assert profile.addresses["main"] == {board.purecap.starts["main"] + 8: 3}
    warnings = fold(path, "--root", board.root).warnings
    for words in ("cut off", "/lib/absent.so (not found)", "4 of 7 samples", "samples 2 times"):
        assert words in warnings


def test_chains_at_the_kernels_depth_limit_are_marked(running, board):
    running.sample(PID, *inside(board.purecap, PIE, "work") * 128)
    folded = fold(running.data(), "--root", board.root)
    assert folded.stacks == {"[truncated]" + ";work" * 128: 1}
    assert "kern.hwpmc.callchaindepth" in folded.warnings


def test_damage_keeps_what_came_before_it(running, board):
    whole = running.sample(PID, *inside(board.purecap, PIE, "main")).data()
    folded = fold(whole + b"\x10\0\x63\xee" + bytes(12) + b"rubbish!", "--root", board.root)
    assert folded.stacks == {"main": 1}
    assert f"byte {len(whole) + 16}: not a record" in folded.warnings
    assert "unknown type 99" in folded.warnings


def test_other_versions_and_empty_logs_are_refused(new_log):
    assert "version 11" in refusal(new_log(11).data())
    assert "no samples" in refusal(new_log().allocate().data())


def test_the_program_can_be_given_by_itself(running, board, tmp_path):
    copy = shutil.copy(board.purecap.path, tmp_path / "renamed")
    running.sample(PID, *inside(board.purecap, PIE, "work", "main"))
    assert clean_fold(running.data(), "--executable", copy) == {"main;work": 1}


@pytest.mark.parametrize(
    ("how", "word", "sign"),
    [
        ({}, "nop", "12 of 12 return addresses do not follow a call"),
        ({}, ".word 0", "sampled addresses are outside its code"),
        ({"abi": "hybrid", "kind": "executable"}, "blr x0", "was position-independent"),
    ],
)
def test_another_build_is_reported(running, board, tmp_path, how, word, sign):
    names = ("_start", "main", "work")
    other = build_elf(tmp_path / "other", "nop\n" + functions_in_assembly(*names, word=word), **how)
    main = PIE + board.purecap.starts["main"]
    running.sample(PID, *inside(board.purecap, PIE, "work"), *range(main + 4, main + 52, 4))
    assert clean_fold(running.data(), "--root", board.root) == {"main;" * 12 + "work": 1}
    warnings = fold(running.data(), "--root", board.root, "--executable", other.path).warnings
    assert "does not fit the recording" in warnings
    assert sign in warnings


def test_files_of_another_architecture_are_not_used(new_log, board):
    log = new_log(cpu=AMD64).allocate().add("exec", PID, LINKER, PIE, "/bin/purecap")
    folded = fold(log.sample(PID, *inside(board.purecap, PIE, "main")).data(), "--root", board.root)
    assert folded.stacks == {f"purecap+{board.purecap.starts['main'] + 8:#x}": 1}
    assert "is for aarch64, and does not fit x86-64" in folded.warnings


def test_a_stripped_program_takes_its_symbols_from_a_debug_file(running, board, tmp_path):
    (tmp_path / "usr/lib/debug/bin").mkdir(parents=True)
    stripped, debug = tmp_path / "purecap", tmp_path / "usr/lib/debug/bin/purecap.debug"
    subprocess.run(["llvm-objcopy-19", "--strip-all", board.purecap.path, stripped], check=True)
    data = running.sample(PID, *inside(board.purecap, PIE, "main")).data()
    unresolved = {f"purecap+{board.purecap.starts['main'] + 8:#x}": 1}
    shutil.copy(board.benchmark.path, debug)
    assert fold(data, "--root", tmp_path).stacks == unresolved
    subprocess.run(["llvm-objcopy-19", "--only-keep-debug", board.purecap.path, debug], check=True)
    assert clean_fold(data, "--root", tmp_path) == {"main": 1}


def test_inlined_frames_and_source_lines(running, tmp_path):
    text = """volatile int sink;
        static inline void store(void) { __asm__ volatile("brk #77"); }
        void _start(void) {
            store();
        }"""
    elf = build_elf(tmp_path / "purecap", text, language="c")
    contents, code = elf.path.read_bytes(), elf.starts["_start"]
    offset = contents.index((0xD4200000 | 77 << 5).to_bytes(4, "little"))
    data = running.sample(PID, PIE + code + (offset - code) % 0x10000).data()
    flags = ("--root", tmp_path)
    assert clean_fold(data, *flags) == {"_start": 1}
    assert clean_fold(data, *flags, "--inline") == {"_start;store": 1}
    assert clean_fold(data, *flags, "--lines") == {"_start (code.c:4)": 1}
    assert clean_fold(data, *flags, "--inline", "--lines") == {
        "_start (code.c:4);store (code.c:2)": 1
    }
    assert "need llvm-addr2line" in refusal(data, *flags, "--inline", env={"PATH": ""})


STEPS = st.lists(
    st.tuples(st.sampled_from(["libc", "libm", "fork", "sample", "sample"]), st.integers(1, 3)),
    max_size=30,
)


@settings(max_examples=40)
@given(steps=STEPS, rng=st.randoms(use_true_random=False))
def test_any_order_of_records_gives_the_same_stacks(new_log, board, tmp_path, steps, rng):
    address = inside(board.libc, LIBRARY, "memcpy")[0]
    unmapped = f"[unknown]+{address:#x}"
    mapped, expected, records = {}, Counter(), []
    for time, (step, pid) in enumerate([*steps, ("sample", 1)], 1):
        if step == "sample":
            expected[mapped.get(pid, unmapped)] += 1
            records.append((time, "callchain", pid, COUNTER, 1, 1, address))
        elif step == "fork":
            mapped[pid % 3 + 1] = mapped.get(pid, unmapped)
            records.append((time, "fork", pid, pid % 3 + 1))
        else:
            mapped[pid], path = (
                ("memcpy", "libc.so.7") if step == "libc" else ("remquo", "libm.so.5")
            )
            records.append((time, "map-in", pid, LIBRARY + board.libc.code_page, f"/lib/{path}"))
    log = new_log().allocate()
    for time, *fields in rng.sample(records, len(records)):
        log.add(*fields, at=time)
    path = log.write(tmp_path / "log")
    assert read_profile(path, ReadOptions(root=board.root)).stacks == expected
