"""The interpreter's data has a CHERI compiler's layout, and each stage sets what it says."""

import pytest

from support.c_programs import execute, output_of
from support.interpreters import interpreter, printed

pytestmark = pytest.mark.slow

# From CHERI Clang 8, compiling MicroPython 1.25.0 for 128-bit purecap.
CHERI_SIZES = {
    "mp_int_t": 8,
    "mp_obj_t": 16,
    "mp_parse_node_struct_t": 16,
    "mp_obj_tuple_t": 32,
    "mp_map_elem_t": 32,
    "mp_obj_list_t": 48,
    "mp_obj_str_t": 48,
    "mp_obj_array_t": 48,
    "mp_obj_dict_t": 48,
    "mp_obj_instance_t": 48,
    "mp_obj_slice_t": 64,
    "mp_obj_fun_bc_t": 64,
    "mp_obj_iter_buf_t": 64,
    "mp_code_state_t": 80,
}
WIDE_MODES = ["purecap", "c18n", "checked"]


@pytest.mark.parametrize("flags", [[], ["--checked"]])
def test_structure_sizes_equal_a_cheri_compilers(tmp_path, flags):
    port = interpreter("purecap").parent / "src/ports/unix"
    folders = [f"-I{port / folder}" for folder in (".", "../..", "build", "variants/cheri")]
    folders.append("-DMICROPY_CHERI_STAGE=3")  # The optimisations add a field.
    headers = ["bc", "objarray", "objfun", "objlist", "objstr", "objtuple", "objtype", "parse"]
    source = "".join(f'#include "py/{name}.h"\n' for name in headers)
    lines = "".join(f'printf("%zu ", sizeof({name}));' for name in CHERI_SIZES)
    printed_sizes = output_of(tmp_path, f"{source}int main(void) {{ {lines} }}", *folders, *flags)
    assert dict(zip(CHERI_SIZES, map(int, printed_sizes.split()), strict=True)) == CHERI_SIZES


@pytest.mark.parametrize("mode", WIDE_MODES)
def test_python_sees_sixteen_byte_pointers(mode):
    script = """
        import struct, sys
        print(struct.calcsize("P"), struct.calcsize("bP"), sys.maxsize == 2**63 - 1)
        print(struct.pack(">P", 258).hex(), struct.unpack(">P", struct.pack(">P", 258)))
        print(int(2.0**70))
    """
    assert printed(mode, script).splitlines() == [
        "16 32 True",
        f"{258:032x} (258,)",
        str(2**70),
    ]


@pytest.mark.parametrize(
    ("mode", "stage", "block", "frame", "heap_mib"),
    [
        ("hybrid", "ported", 32, 88, 2),
        ("hybrid", "scaled", 32, 88, 2),
        ("purecap", "scaled", 64, 176, 4),
        pytest.param("purecap", "ported", 32, 88, 2, marks=pytest.mark.full),
        pytest.param("purecap", "block", 64, 88, 2, marks=pytest.mark.full),
        pytest.param("purecap", "frame", 64, 176, 2, marks=pytest.mark.full),
    ],
)
def test_what_each_stage_sets(mode, stage, block, frame, heap_mib):
    script = """
        import _profiling, gc
        def measure():
            before = gc.mem_alloc()
            smallest = object()
            return gc.mem_alloc() - before, gc.mem_alloc() + gc.mem_free()
        print(_profiling.tunables()["VM_MAX_STATE_ON_STACK"], *measure())
    """
    limit, used, pool = map(int, printed(mode, script, stage).split())
    assert (used, limit, round(pool / 2**20)) == (block, frame, heap_mib)


def test_the_heap_size_in_words_follows_the_pointer():
    script = "import _profiling; print(_profiling.tunables()['heap_bytes'])"
    sizes = [
        printed(mode, script, options=["-X", "heapsize=100wK"]) for mode in ("hybrid", "purecap")
    ]
    assert sizes == [str(200 * 1024), str(400 * 1024)]


@pytest.mark.parametrize("mode", WIDE_MODES)
def test_a_collection_finds_what_a_thread_inside_the_library_holds(mode):
    script = """
        import _thread, gc, time
        gate, results = _thread.allocate_lock(), []
        def hold(number):
            mine = [str(number) * 40 + str(index) for index in range(50)]
            with gate:
                results.append(mine == [str(number) * 40 + str(index) for index in range(50)])
        with gate:
            for number in range(3):
                _thread.start_new_thread(hold, (number,))
            for _ in range(20):
                time.sleep(0.005)
                gc.collect()
                litter = [bytearray(b"x" * 41) for _ in range(2000)]
        while len(results) < 3:
            time.sleep(0.01)
        print(results)
    """
    assert printed(mode, script) == "[True, True, True]"


@pytest.mark.parametrize("mode", WIDE_MODES)
@pytest.mark.parametrize("wait", ["time.sleep(60)", "while True: pass"])
def test_an_interrupt_unwinds_from_the_library_and_from_a_loop(mode, wait):
    script = f"""
import os, time
for _ in range(3):
    try:
        os.system("(sleep 0.3; kill -INT $PPID) &")
        {wait}
    except KeyboardInterrupt:
        print("caught", end=" ")
"""
    result = execute(interpreter(mode), "-c", script)
    assert (result.returncode, result.stdout) == (0, "caught " * 3)
