"""Calls of functions whose preludes are of every length, with right and wrong arguments."""

from transcript import below, outcome, pick, rounds


def source(first):
    required = [f"p{n}" for n in range(pick([0, 1, 2, 3, 4, 7, 8, 17]))]
    optional = [f"d{n}" for n in range(pick([0, 0, 1, 2, 3, 5]))]
    tail, extra = pick([("", "")] * 6 + [("*rest", "rest"), ("*, k=9", "k"), ("**more", "more")])
    parameters = first + required + [f"{name}='{name}'" for name in optional] + [tail]
    seen = f"[{', '.join(required + optional + [extra])}]"
    lines = [f"v{n} = {n}" for n in range(pick([0, 0, 3, 12, 17, 50, 70, 140]))]
    # Blank lines lengthen the table of line numbers, which lies before the code.
    lines += ["\n" * pick([0, 0, 40])]
    if below(5) == 0:
        lines += ["cell = 1", f"seen = (lambda: [cell, {seen}])()"]
    else:
        lines += [f"seen = {seen}"]
    lines += ["if seen is None: unset = 1"]
    for _ in range(pick([0, 0, 1, 2, 4])):
        lines = ["try:"] + [" " + line for line in lines] + ["finally: pass"]
    lines += ["print(seen)", pick(["pass"] * 4 + ["unset", "yield seen"])]
    text = f"def f({', '.join(parameters)}):\n" + "".join([f" {line}\n" for line in lines])
    return text, len(required), len(optional)


def finish(function, args, keywords):
    result = function(*args, **keywords)
    return list(result) if type(result).__name__ == "generator" else type(result).__name__


for _ in rounds(120):
    role = pick(["f", "f", "method", "__init__"])
    text, required, optional = source([] if role == "f" else ["self"])
    names = {}
    exec(text, names)
    function = names["f"]
    if role != "f":
        owner = type("Owner", (), {role: function})
        function = owner if role == "__init__" else owner().method
    for count in range(max(required - 1, 0), required + optional + 2):
        print(outcome(finish, function, range(count), {}))
    print(outcome(finish, function, range(required), {pick(["d0", "k", "p0"]): "keyword"}))

for args in ((), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4)):
    print([outcome(f, *args) for f in (range, slice, max, round, abs, "a".find, 5, None)])
    print(outcome(range, *args, step=1), outcome(dict, *args, a=1), outcome(round, *args, a=1))


def endless():
    endless()


nested = []
nested.append(nested)
print(outcome(endless), outcome(lambda: nested in [[[nested]]] and repr(nested)))
