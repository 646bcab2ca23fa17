"""A tag fault names the line at which the tag was lost, however far the value has come since."""

import re

import pytest

from support.c_programs import build, execute

pytestmark = pytest.mark.slow

PRELUDE = """\
#include <cheriintrin.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
struct box { char *pointer; };
__attribute__((noinline)) static char *carried(char *pointer) {
    struct box *volatile box = malloc(sizeof *box), copy;
    box->pointer = pointer;
    memcpy(&copy, box, sizeof copy);
    return copy.pointer + 1;
}
int main(void) {
    char *heap = calloc(64, 1), *volatile slots[2] = {heap, heap};
"""

# name: (words of the cause, code that leaves a dead pointer in slots[0] at the line marked //!)
LOSSES = {
    "store": ("plain data was written", "((volatile char *)slots)[15] = 0; //!"),
    "bytewise_copy": (
        "plain data was written",
        "for (int i = 0; i < 16; i++)\n((volatile char *)slots)[i] = ((char *)&heap)[i]; //!",
    ),
    "misaligned_copy": (
        "differently aligned",
        "memcpy(heap + 8, &heap, 16);\nmemcpy((void *)slots, heap + 8, 16); //!",
    ),
    "library": (
        "in a call to read: plain data",
        "int ends[2]; pipe(ends); write(ends[1], &heap, 16);\n"
        "read(ends[0], (void *)slots, 16); //!",
    ),
    "cast": ("plain integer", "volatile long word = (long)heap;\nslots[0] = (char *)word; //!"),
    "out_of_range": (
        "far out of bounds",
        "slots[0] += 1 << 20; //!\nslots[0] -= 1 << 20;",
    ),
    "wrong_operand": (
        "left operand",
        "volatile uintptr_t by = 1;\nslots[0] = (char *)(by + (uintptr_t)heap); //!",
    ),
    "widening": (
        "widened",
        "slots[0] = cheri_bounds_set(heap, 65); //!\nslots[0] = cheri_bounds_set(slots[0], 8);",
    ),
    "cleared": ("cleared", "slots[0] = cheri_tag_clear(heap); //!"),
    "load_permission": (
        "without permission",
        "slots[0] = *cheri_perms_clear(&slots[1], CHERI_PERM_LOAD_CAP); //!",
    ),
    "never_written": (
        "in a call to malloc: it comes from",
        "char **fresh = malloc(16); //!\nslots[0] = *fresh;",
    ),
    "null": ("NULL", "slots[0] = NULL; //!"),
}


def report(tmp_path, body, level):
    source = f"{PRELUDE}{body}\nreturn *carried(slots[0]);\n}}\n"
    lines = dict(enumerate(source.splitlines(), 1))
    return lines, execute(build(tmp_path, source, "--checked", level, "-w")).stderr


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", LOSSES)
def test_the_line_and_the_cause_are_named(tmp_path, name, level):
    cause, body = LOSSES[name]
    lines, printed = report(tmp_path, body, level)
    loss = re.search(r"tag lost: +\S*program\.c:(\d+):\d+(.*)", printed)
    assert lines[int(loss[1])].endswith("//!")
    assert cause in loss[2]


def test_the_cast_that_took_the_address_out_is_named_too(tmp_path):
    lines, printed = report(tmp_path, LOSSES["cast"][1], "-O2")
    assert "(long)heap" in lines[int(re.search(r"before: +\S*program\.c:(\d+)", printed)[1])]
