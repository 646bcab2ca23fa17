"""Seeded calls of every built-in function, method and operator, as lines for evaluate.py."""

import json
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from port.generated_calls import tables
from support.c_programs import execute

HERE = Path(__file__).parent
LIMITS = ["-X", "heapsize=4M"]

ASK_FOR_NAMES = """
import builtins, json
from evaluate import *
names = {name: __import__(name) for name in MODULES}
names.update(globals(), slices=Slices())
functions = [name for name in dir(builtins) if callable(getattr(builtins, name))]
for module in MODULES:
    inside = names[module]
    functions += [module + "." + name for name in dir(inside) if callable(getattr(inside, name))]
values = [eval(value, names) for value in json.load(sys.stdin)]
print(json.dumps([functions, [dir(type(value)) for value in values]]))
"""


def items(table):
    return [item for line in table.split("\n") if line for item in line.split(" | ")]


POOLS = [
    items(table)
    for table in (
        tables.NUMBERS,
        tables.HUGE,
        tables.TEXTS,
        tables.CONTAINERS,
        tables.MISBEHAVING,
        tables.OTHERS,
    )
]
VALUES = [value for pool in POOLS for value in pool]
ORDINARY = items(
    "1 | 2 | 'a' | b'ab' | 1.5 | held([3, 1, 2]) | held(bytearray(b'ab')) | len | '<hq'"
)


@dataclass(frozen=True)
class Call:
    form: str
    """Python, with an @ for each argument."""
    arguments: tuple

    def __str__(self):
        first, *rest = self.form.split("@")
        pieces = zip(self.arguments, rest, strict=True)
        return first + "".join(f"({argument}){text}" for argument, text in pieces)

    def would_take_hours(self):
        is_huge = any(each in POOLS[1] or "Liar(2**" in each for each in self.arguments)
        return is_huge and any(word in self.form for word in tables.COUNTING)


def forms_with_subjects(interpreter):
    """Each form, with the value that must be its first argument if there is one."""
    values = json.dumps(VALUES, ensure_ascii=False)
    command = (interpreter, "-X", "heapsize=64M", "-c", ASK_FOR_NAMES)
    asked = execute(*command, input=values, cwd=HERE)
    assert asked.returncode == 0, asked.stderr
    functions, methods = json.loads(asked.stdout)
    lists = [", ".join("@" * count) for count in range(5)]
    for function in sorted(set(functions) - tables.LEFT_OUT):
        yield from ((f"{function}({each})", ()) for each in lists for _ in range(8))
    for value, names in zip(VALUES, methods, strict=True):
        for name in sorted(names):
            yield from ((f"@.{name}({each})", (value,)) for each in lists[:4])
        yield from ((f"@ {operator} @", (value,)) for operator in tables.OPERATORS.split())
        yield from ((form, (value,)) for form in items(tables.FORMS))


def first_calls(interpreter, chance):
    """Calls of everything, mostly with ordinary arguments."""
    for form, subject in forms_with_subjects(interpreter):
        missing = form.count("@") - len(subject)
        pools = [ORDINARY, ORDINARY, ORDINARY, subject or ORDINARY, chance.choice(POOLS)]
        others = (chance.choice(chance.choice(pools)) for _ in range(missing))
        yield Call(form, (*subject, *others))


def varied_calls(accepted, chance, tries):
    """Calls that were accepted, each with one argument changed: `tries` for each form."""
    by_form = {}
    for call in accepted:
        if call.arguments:
            by_form.setdefault(call.form, []).append(call)
    for form, calls in by_form.items():
        for _ in range(tries):
            arguments = list(chance.choice(calls).arguments)
            arguments[chance.randrange(len(arguments))] = chance.choice(chance.choice(POOLS))
            yield Call(form, tuple(arguments))


def evaluate(interpreter, calls, folder, seconds):
    """The calls whose types were accepted, and what was said by each that ended the interpreter."""
    calls = [call for call in dict.fromkeys(calls) if not call.would_take_hours()]
    script = folder / "calls.txt"
    script.write_text("".join(f"{call}\n" for call in calls), encoding="utf-8")
    accepted, crashes, first = [], {}, 0
    while True:
        command = [interpreter, *LIMITS, HERE / "evaluate.py", script, str(first)]
        try:
            done = subprocess.run(
                command, input=b"", capture_output=True, timeout=seconds, check=False
            )
            printed = done.stdout
            said = f"{done.stderr.decode(errors='replace')}status {done.returncode}"
        except subprocess.TimeoutExpired as stopped:
            printed, said = stopped.stdout, "still running"
        steps = re.findall(rb"^call (\d+)(\naccepted)?", printed, re.MULTILINE)
        accepted += [calls[int(number)] for number, was_accepted in steps if was_accepted]
        if printed.endswith(b"end\n"):
            return accepted, crashes
        first = int(steps[-1][0]) + 1
        crashes[str(calls[first - 1])] = said


def search(interpreter, folder, seed, tries, seconds=900):
    """How many forms had a call accepted, and each crash."""
    chance = random.Random(seed)
    accepted, crashes = evaluate(interpreter, first_calls(interpreter, chance), folder, seconds)
    _, more = evaluate(interpreter, varied_calls(accepted, chance, tries), folder, seconds)
    return len({call.form for call in accepted}), crashes | more
