"""The manual's table of what each mode stops is true."""

import re

import pytest

from cheriscope.model.modes import MODES
from support.c_programs import SIGPROT, execute, with_libraries
from support.commands import CHECKOUT

pytestmark = pytest.mark.slow

MAIN = """#include <stdlib.h>
void spy(char *given, unsigned long address, char *stale);
int main(int count, char **words) {
    char secret = 'S', *volatile stale = malloc(64);
    free(stale);
    for (int round = 0; round < 1000; round++) {
        char *volatile block = malloc(100000);
        free(block);
    }
    spy(words[1], (unsigned long)&secret, stale);
}
"""
LIBRARY = """#include <stdlib.h>
void spy(char *attack, unsigned long address, char *stale) {
    char *own = calloc(1, 8);
    volatile char *wanted = own + 8;
    if (*attack == '1')
        wanted = (char *)address;
    if (*attack == '2')
        wanted = stale;
    if (*attack == '3') {
        char *frame = __builtin_frame_address(0);
        wanted = frame + (address - (unsigned long)frame);
    }
    *wanted;
}
"""


def rows_of_the_table():
    text = (CHECKOUT / "docs/protections.md").read_text()
    rows = re.findall(r"^\| ([^|]*) \|((?: (?:traps|no) \|){4})", text, re.MULTILINE)
    return {
        mode: [cell.strip() == "traps" for cell in cells.split("|")[:-1]]
        for names, cells in rows
        for mode in re.findall("`(.*?)`", names)
    }


@pytest.mark.parametrize("name", [name for name in MODES if not MODES[name].refused_on_host])
def test_on_the_host(tmp_path, name):
    mode = MODES[name]
    compiler = "clang-19" if mode.host_flags is None else None
    flags = ("-O1", *(mode.host_flags or ()))
    libraries = {"spy": LIBRARY}
    program = with_libraries(
        tmp_path, MAIN, libraries, *flags, link=mode.host_link_flags, compiler=compiler
    )
    expected = [-SIGPROT * traps for traps in rows_of_the_table()[name]]
    assert [execute(program, attack).returncode for attack in range(4)] == expected
