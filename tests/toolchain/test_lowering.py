"""Programs mean the same with 16-byte pointers as they do to plain clang."""

import random
from pathlib import Path

import pytest

from support.c_programs import build, execute, output_of

pytestmark = pytest.mark.slow

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.c"))
LOWERINGS = {"layout": [], "c18n": ["--c18n"], "checked": ["--checked"]}


def behaviour(program):
    result = execute(program)
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.stem)
def test_agrees_with_plain_clang(tmp_path, source, level):
    expected = behaviour(build(tmp_path, source, level, "-w", "-lm", compiler="clang-19"))
    assert expected[1]
    for name, flags in LOWERINGS.items():
        assert behaviour(build(tmp_path, source, level, "-w", "-g", *flags)) == expected, name


@pytest.mark.parametrize("flags", LOWERINGS.values(), ids=LOWERINGS)
def test_every_pointer_takes_sixteen_aligned_bytes(tmp_path, flags):
    source = """
        #include <stddef.h>
        #include <stdint.h>
        #include <stdio.h>
        struct mixed { char letter; void *data; int (*code)(void); short small; intptr_t word; };
        static struct mixed global[2];
        int main(void) {
            char *local[3];
            printf("%zu %zu %zu ", sizeof(void *), _Alignof(uintptr_t), sizeof(size_t));
            printf("%zu %zu ", offsetof(struct mixed, code), sizeof(struct mixed));
            printf("%td ", (char *)&global[1].word - (char *)global);
            printf("%td %d", (char *)&local[2] - (char *)local, (int)((size_t)local % 16));
        }
    """
    assert output_of(tmp_path, source, "-O2", *flags) == "16 16 8 32 80 144 32 0"


def random_expression(rng, depth):
    """Arithmetic on mixed integer types, which is fully defined under -fwrapv."""
    kind = rng.choice(["intptr_t", "uintptr_t", "intptr_t", "long", "unsigned long", "int"])
    if depth == 0:
        index = rng.randrange(len(OPERANDS))
        return f"({kind}){rng.choice([f'operands[{index}]', OPERANDS[index]])}"
    left, right = random_expression(rng, depth - 1), random_expression(rng, depth - 1)
    forms = [f"({left} {op} {right})" for op in ("+", "-", "*", "&", "|", "^", "<", ">=", "==")]
    forms += [f"({left} {op} (({right} & 0xff) + 1))" for op in "/%"]
    forms += [f"({left} {op} {rng.randrange(31)})" for op in ("<<", ">>")]
    forms += [f"(~{left})", f"(-{left})", f"({left} ? {right} : {left})", f"({kind}){left}"]
    return rng.choice(forms)


OPERANDS = ["0UL", "1UL", "77UL", "0x7fffffffffffffffUL", "0x8000000000000000UL", "-1UL", "-300UL"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_random_intptr_arithmetic_agrees_with_plain_clang(tmp_path, level):
    rng = random.Random(1)
    lines = (f'printf("%lx\\n", (long){random_expression(rng, 3)});\n' for _ in range(400))
    source = f"""
        #include <stdint.h>
        #include <stdio.h>
        volatile unsigned long operands[] = {{{", ".join(OPERANDS)}}};
        int main(void) {{ {"".join(lines)} }}
    """
    expected = behaviour(build(tmp_path, source, level, "-w", "-fwrapv", compiler="clang-19"))
    assert len(set(expected[1].split())) > 50
    for flags in ([], ["--checked"]):
        assert behaviour(build(tmp_path, source, level, "-w", "-fwrapv", *flags)) == expected


@pytest.mark.parametrize("flags", [[], ["--count"]])
def test_an_allocator_that_aligns_to_eight_bytes_works_unless_checked(tmp_path, flags):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        struct node { FILE *file; long a, b; } model = {0, 1, 2};
        __attribute__((noinline)) void fill(struct node *to) { *to = model; to->file = stdout; }
        int main(void) {
            struct node *odd = (struct node *)((char *)malloc(64) + 8);
            fill(odd);
            fprintf(odd->file, "%ld", odd->a + odd->b);
        }
    """
    assert execute(build(tmp_path, source, "-O2", *flags), cwd=tmp_path).stdout == "3"
