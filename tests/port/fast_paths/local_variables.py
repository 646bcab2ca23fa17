"""Each local is its own variable, whether its number is in the opcode or follows it."""

from transcript import outcome

NAMES = [f"v{number}" for number in range(20)]


def function(*lines):
    scope = {}
    exec("def f():\n" + "".join(f"    {line}\n" for line in lines), scope)
    return scope["f"]


assigned = [f"{name} = {number * number}" for number, name in enumerate(NAMES)]
everything = f"return {', '.join(NAMES)}"
for name in NAMES:
    print(outcome(function(*assigned, f"{name} = -{name} - 1", everything)))
    print(outcome(function(*assigned, f"del {name}", everything)))
    caught = ("try:", f"    {name}", "except NameError:", f"    {name} = 'caught'")
    print(outcome(function(*assigned, f"del {name}", *caught, everything)))
