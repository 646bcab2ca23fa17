"""String methods, with characters of each width at each place in a word."""

from transcript import below, pick, portable, rounds

WIDE = ["\u00e9", "\u20ac", "\U0001f600"]


def text(length, alphabet):
    return "".join([pick(alphabet) for _ in range(length)])


def show(*values):
    print("|".join(["/".join(v) if isinstance(v, (list, tuple)) else str(v) for v in values]))


for length in range(27):
    for place in range(length + 1):
        s = "abcdefghijklmnopqrstuvwxyz"[:length]
        s = s[:place] + pick(WIDE) + s[place + 1 :] if place < length else s
        characters = [portable(lambda s, n: s[n], s, n) for n in range(length + 2)]
        show(len(s), characters, s[place:], s[: place + 1], (s + "!").find("!"))
        data = b"a" * place + pick([b"\x80", b"\xc3", b"\xff"]) + b"a" * (length - place)
        print(portable(data.decode).startswith("Unicode"))

for _ in rounds(300):
    alphabet = pick(["ab", "ab \t", "aZ,\u20ac", "a\0b"])
    s, part = text(below(30), alphabet), text(1 + below(3), alphabet)
    start = below(len(s) + 1)
    stop = start + below(len(s) + 1)
    show(s.find(part, start, stop), s.rfind(part), part in s, s.count(part), s.partition(part))
    show(s.split(), s.split(None, 1), s.split(part), s.replace(part, "<>"), s.upper(), s.lower())
    ends = text(below(3), "ab \0")
    show(s.strip(), s.lstrip(), s.rstrip(), s.strip(ends), s.lstrip(ends), s.rstrip(ends))
    show(s == part, s < part, s + part == part + s, s.startswith(part), s.endswith(part))

for code in range(256):
    data = bytes([code, 120, code, 121, code])
    print([part.hex() for part in data.split() + [data.strip(), data.upper(), data.lower()]], data)

for _ in rounds(200):
    print(repr(text(below(40), "abc ~'\"\\\n\t\x01\x7f")))
    pattern = "".join([pick(["a", "long text ", "{{", "}}", "{0}", "{1:>4}"]) for _ in range(6)])
    print(portable((pattern + pick(["", "", "}", "{"])).format, 12, "x"))
    pattern = text(below(20), "ab{") + "%d" + pick(["", "%%", "c%%d"]) + "%s" + pick(["", "z", "%"])
    print(portable(lambda p: p % (12, "x"), pattern))

print([("{:" + kind + "}").format(65) for kind in "bcdoxX"])
print([("{:.2" + kind + "}").format(1.5) for kind in "eEfFgG%"])
print([portable(("{:" + kind + "}").format, 65) for kind in "ahDHmprty"])
