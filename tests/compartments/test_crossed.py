"""`crossings` on a checked program lists the capabilities that crossed each boundary."""

import json

import pytest

from support.c_programs import with_libraries
from support.commands import cheriscope

pytestmark = pytest.mark.slow

MAIN = """#include <stdlib.h>
#include <string.h>
struct request { long kind; const char *text; long spare[58]; };
int header(const char *), whole(const char *, int), length(const char *), nested(struct request *);
void remember(char *), peek(char *), fill(char *), each(int (*)(const char *));
char *name(void), *create(void);
static int visit(const char *text) { return text[0]; }
int main(int count, char **words) {
    char *packet = calloc(1, 4096);
    strcpy(packet, "hello");
    struct request request = {1, packet};
    for (int round = 0; round < 3; round++)
        header(packet);
    whole(packet, 4096), length(packet), nested(&request), remember(packet), fill(packet);
    each(visit), name(), peek(create());
    return count > 1 ? whole(packet, 4097) : 0;
}
"""
LIBRARY = """#include <stdlib.h>
#include <string.h>
struct request { long kind; const char *text; };
int header(const char *packet) { return packet[2] + packet[13]; }
int whole(const char *packet, int size) { return packet[0] + packet[size - 1]; }
int length(const char *text) { return strlen(text); }
int nested(struct request *request) { return strcmp(request->text++, "help"); }
char *create(void) { return malloc(1000); }
void peek(char *handle) { *handle = 1; }
char *remembered;
void remember(char *packet) { remembered = packet; }
void fill(char *packet) { memset(packet + 100, 1, 600); }
void each(int (*visit)(const char *)) { visit("abc"); }
char *name(void) { return "parser"; }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crossed")
    return with_libraries(folder, MAIN, {"parser": LIBRARY}, "--checked", "--c18n", "-O2")


def test_each_is_listed_with_its_bounds_and_its_use(program):
    report = json.loads(cheriscope("crossings", "--json", program).stdout)
    fields = ("count", "longest", "most_used", "permissions", "permissions_used", "is_far_wider")
    rows = {
        (row["caller"], row["function"], row["position"], row["is_loaded"]): [*map(row.get, fields)]
        for row in report["capabilities"]
    }
    assert [row["offset"] for row in report["capabilities"] if row["is_loaded"]] == [16]
    assert rows == {
        ("main", "header", 1, False): [3, 4096, 12, "rwRW", "r", True],
        ("main", "whole", 1, False): [1, 4096, 4096, "rwRW", "r", False],
        ("main", "length", 1, False): [1, 4096, 6, "rwRW", "r", True],
        ("main", "nested", 1, False): [1, 496, 16, "rwRW", "rwRW", True],
        ("main", "nested", 1, True): [1, 4096, 4, "rwRW", "r", True],
        ("main", "remember", 1, False): [1, 4096, 0, "rwRW", "", False],
        ("main", "fill", 1, False): [1, 4096, 600, "rwRW", "w", False],
        ("main", "each", 1, False): [1, 2**64 - 1, 0, "rxRE", "", False],
        ("main", "name", 0, False): [1, 7, 0, "rR", "", False],
        ("main", "create", 0, False): [1, 1000, 0, "rwRW", "", False],
        ("main", "peek", 1, False): [1, 1000, 0, "rwRW", "", False],
        ("libparser", "visit", 1, False): [1, 4, 1, "rR", "r", False],
    }


def test_the_report_opens_with_the_widest(program):
    text = cheriscope("crossings", "--top", "2", program).stdout
    assert " ".join(text.split()).startswith(
        "14 capabilities crossed, in 12 places. In 4 they were far wider than their use. The widest"
        " is argument 1 of header: main gives 4,096 bytes, and libparser uses at most 12."
    )
    assert "Calls from main to libparser" in text
    assert "9 more are in the JSON." in text


def test_a_fault_still_leaves_the_list(program):
    result = cheriscope("crossings", "--", program, "overrun", status=1)
    assert result.stdout.startswith("15 capabilities crossed")
    assert "CHERI fault: bounds" in result.stderr
