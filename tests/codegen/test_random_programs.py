"""Random functions, dense with idioms that share registers, behave the same once patched."""

import random
from collections import Counter

import pytest

from support.codegen import patch, scan
from support.morello_assembler import function

# Few registers, so that sites collide: results, arguments only, and a scratch register.
REGISTERS = (0, 1, 8, 10, 10, 11)


def statements(pick):
    """One idiom, or something else, as a list of instructions. LABEL is a later label."""
    a, b, c, d = (pick(REGISTERS) for _ in range(4))
    b = pick([a, b])
    base, offset = pick(["c19", "c19", "c20", "csp"]), pick([-32, -16, 0, 16, 1008])
    zero = pick([f"mov x{a}, xzr", f"mov w{a}, #0"])
    constant = f"{pick(['add', 'sub'])} c{b}, c{a}, #{pick(['6', '0', '1', '5, lsl #12'])}"
    view, condition = pick("wxx"), pick(["eq", "ne", "lo", "ge"])
    compare = pick([f"cmp {view}{c}, {view}{b}", f"cmp {view}{b}, {view}{c}"])
    extension = pick([f"x{c}, uxtx", f"x{c}, uxtx", f"w{c}, sxtw #1", f"w{c}, uxth"])
    mask = f"{pick(['and', 'and', 'ands'])} x{a}, x{c}, #{pick([1, 2, 3, 7])}"
    test = pick([f"cbz x{b}, LABEL", f"cbnz w{b}, LABEL", f"cmp x{b}, #2", f"tbz w{b}, #1, LABEL"])
    verb = pick(["ld", "st"])
    alias = f"{pick(['ldr', 'str'])} c{d}, [{pick(['c19', 'c20'])}, #{pick([0, 16, 32])}]"

    def access(register, at):
        return f"{verb}{'ur' if at < 0 else 'r'} c{register}, [{base}, #{at}]"

    return pick(
        [
            [zero, constant],
            [zero, f"add c{b}, c{a}, {extension}"],
            [zero, f"scvalue c{b}, c{a}, x{c}"],
            [zero, constant, compare, f"b.{condition} LABEL"],
            [mask, f"scvalue c{b}, c{c}, x{a}", test],
            [f"lsl x{c}, x{d}, #1", f"orr x{a}, x{c}, #1", f"scvalue c{b}, c{c}, x{a}"],
            [f"ldr c{d}, [c21]", f"orr x{a}, x21, #2", f"scvalue c{b}, c21, x{a}"],
            [access(a, offset), access(c, offset + pick([16, -16]))],
            [access(a, offset), access(c, offset + 16)],
            [access(a, 0), alias, access(c, 16)],
            [f"add x{a}, x{c}, x{d}"],
            [f"mov c{a}, c{c}"],
            [f"cset w{a}, {condition}"],
            [f"{verb}r x{a}, [{base}, #{pick([0, 8, 16, 32])}]"],
            [f"add c19, c19, #{pick([16, 32])}"],
            [pick(["b LABEL", f"cbz x{a}, LABEL", "bl uses_10", "bl sets_8", "ret c30"])],
        ]
    )


def random_function(generator, name):
    groups = [statements(generator.choice) for _ in range(generator.randint(1, 5))]
    lines = []
    while groups:  # Interleaves neighbouring groups, keeping the order within each.
        group = groups[generator.random() < 0.25 and len(groups) > 1]
        lines.append(group.pop(0))
        groups = [group for group in groups if group]
    for label in "123":
        lines.insert(
            generator.choice([generator.randrange(len(lines) + 1), len(lines)]), f"{label}:"
        )
    text = "; ".join(lines)
    while "LABEL" in text:
        label = generator.choice("123")
        direction = "f" if text.index(f"{label}:") > text.index("LABEL") else "b"
        text = text.replace("LABEL", label + direction, 1)
    leave = "mov c30, c28; ret c30"
    return function(name, f"mov c28, c30; {text.replace('ret c30', leave)}; {leave}")


def check_random_functions(folder, seed, count, states):
    generator = random.Random(seed)
    names = [f"f{number}" for number in range(count)]
    source = function("uses_10", "cbz x2, 1f; mov c3, c10; 1: ret c30")
    source += function("sets_8", "mov x8, #3; ret c30")
    patched = patch(folder, source + "".join(random_function(generator, name) for name in names))
    rewritten = [site for site in patched.report["sites"] if site["rewritten"]]
    for name in {site["function"] for site in rewritten}:
        patched.assert_same_behaviour(name, states)
    by_idiom = Counter(site["idiom"] for site in rewritten)
    assert len(by_idiom) == 7
    assert min(by_idiom.values()) > count / 100
    assert patched.report["totals"]["removed"] > count / 10
    assert patched.report["totals"]["sites"] - len(rewritten) > count / 10
    scan(patched.output, "--patch", "-o", folder / "again")
    assert (folder / "again").read_bytes() == patched.output.read_bytes()


def test_random_functions_keep_their_behaviour(tmp_path):
    check_random_functions(tmp_path, seed=0, count=1000, states=6)


@pytest.mark.full
def test_many_more_random_functions_keep_their_behaviour(tmp_path):
    check_random_functions(tmp_path, seed=1, count=10_000, states=12)
