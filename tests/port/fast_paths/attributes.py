"""Look-ups of attributes and globals, each repeated so that its hint is warm, as things change."""

import builtins
import math
from collections import namedtuple

from transcript import below, outcome, pick, rounds


class Descriptor:
    def __get__(self, instance, owner):
        return lambda: ("descriptor", owner.__name__)

    def __set__(self, instance, value):
        print("descriptor set")


def closure(label):
    return lambda self: label


def generator(self):
    yield 1


def member(label):
    return pick(
        [
            closure(label),
            closure(label),
            lambda self: type(self).__name__,
            staticmethod(lambda: label),
            classmethod(lambda cls: (label, cls.__name__)),
            property(lambda self: lambda: label),
            property(lambda self: 1 // 0, lambda self, value: print("property set")),
            property(),
            Descriptor(),
            generator,
            len,
            label,
            None,
        ]
    )


def redirect(self, name, value):
    print("setattr", name)
    object.__setattr__(self, name, value)


def described(value):
    return value if isinstance(value, (str, tuple, int)) else type(value).__name__


def accessors(name):
    names = {}
    exec(
        f"def call(o): return o.{name}()\ndef load(o): return o.{name}\n"
        f"def store(o, v): o.{name} = v\ndef remove(o): del o.{name}",
        names,
    )
    return names


for trial in rounds(60):
    # New names each time: a name that an instance has ever held is treated differently.
    names = [f"first{trial}", f"second{trial}", pick(["copy", "__next__", "__class__", "__dict__"])]
    code = {name: accessors(name) for name in names}
    classes = []
    for level in range(4):
        body = {name: member(f"{name}@{level}") for name in names if below(3) == 0}
        if below(8) == 0:
            body["__getattr__"] = lambda self, name: lambda: "missing " + name
        if below(8) == 0:
            body["__setattr__"] = redirect
        bases = (classes[-1],) if classes else pick([(), (), (object,), (list,), (dict,)])
        if below(5) == 0:
            bases = (type("Mixin", (), {names[0]: closure("mixin")}),) + bases
        classes.append(type(f"Level{level}", bases, body))
    instances = [cls() for cls in classes]
    for serial in range(14):
        name, instance, action = pick(names), pick(instances), below(9)
        value = eval(f"lambda *args: 'value {serial}'")
        if action == 0:
            print(outcome(code[name]["store"], instance, value))
        elif action == 1:
            print(outcome(object.__setattr__, instance, name, value))
        elif action == 2:
            print(outcome(code[name]["remove"], pick([instance, type(instance)])))
        elif action == 3:
            print(outcome(setattr, pick(classes), name, member(f"new {serial}")))
        elif action == 4:
            print(outcome(setattr, instance, name, value))
        uses = ["call", "call", "load", "load"]
        print([described(outcome(code[name][use], instance)) for use in uses])

# A member whose name is not interned hides a method too.
instance_name = "hidden" + str(1)
owner = type("Owner", (), {})
hiding, plain = owner(), owner()
object.__setattr__(hiding, instance_name, lambda: "member")
setattr(owner, instance_name, lambda self: "method")
call = accessors(instance_name)["call"]
print([call(o) for o in (plain, plain, hiding, plain, hiding)])

# A property that arrives after the member does.
late = type("Late", (), {})()
code = accessors("level")
for value in range(3):
    print(outcome(code["store"], late, value), code["load"](late))
    type(late).level = property(lambda self: "property", lambda self, value: print("setter"))

point = namedtuple("Point", "count index")(1, 2)
for _ in range(2):
    print(point.count, (1, 1).count(1), outcome(lambda: point.index(1)), math.floor(2.5))
    print(dict.fromkeys("a"), {}.fromkeys("b"), (5).from_bytes(b"\1", "big"), str.upper("a"))
    print(outcome(lambda: math.absent()), outcome(lambda: [].absent()), iter([4]).__next__())


def uses_builtin():
    return [outcome(lambda: divmod(7, 2)) for _ in range(3)]


print(uses_builtin())
builtins.divmod = lambda a, b: "overridden"
print(uses_builtin())
globals()["divmod"] = lambda a, b: "global"
print(uses_builtin())
del globals()["divmod"]
print(uses_builtin())

# The same names at different places in different namespaces.
program = compile("for _ in range(2): a = a + b; print(a, abs(-1))\ndel b\nb", "program", "exec")
for _ in rounds(20):
    outer = {f"pad{n}": n for n in range(below(12))}
    inner = pick([outer, {}, {"b": 10}, {"abs": str}])
    outer.update(a=below(9), b=below(9))
    print(outcome(exec, program, outer, inner), outer["a"], inner["a"])

# Read-only namespaces.
late.other = 1
for namespace, name in ((late.__dict__, "other"), (math.__dict__, "pi")):
    for source in (f"{name}; {name} = 2", f"def f():\n global {name}\n {name} = 2\n", "d[n] = 2"):
        print(outcome(exec, source, {"d": namespace, "n": name}, namespace), namespace[name])
