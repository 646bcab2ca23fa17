"""Text where MicroPython has its own answer: bad JSON, bad UTF-8, hashes and interning."""

import io
import json

from transcript import below, outcome, pick, rounds

for source in (b'{"key": ["", "a\\n", "\xc3\xa9", 1.5e3, true]}', b'"a\0b"', b'"\xff"', b'"\\u12"'):
    for length in range(len(source) + 1):
        # The buffer ends with the text, so that reading on would fault.
        print(outcome(json.loads, bytearray(source[:length])))
for _ in rounds(500):
    source = b"".join(
        [pick([b'"', b'"', b"a", b"\\", b"[", b"]", b",", b"\0", b"1"]) for _ in range(below(7))]
    )
    print(repr(outcome(json.loads, source)))

# Formatting can make a str that is not UTF-8.
for pattern in ("a{:c}", "{:c}a", "abcdefgh{:c}i", "a\n{:c}", "'{:c}"):
    for code in (0x80, 0xBF, 0xC3):
        s = pattern.format(code)
        print(repr(s), len(s), s.encode(), json.dumps(s).encode(), s.upper().encode())

print("abcdefghijkl".count("a", 9, 2), "abc".find("", 2, 1))
print(repr("\u00e9a\u20ac\U0001f600'"), bytearray(b" Ab ").strip(), bytearray(b"Ab").upper())

for length in list(range(12)) + [254, 255, 256, 257]:
    s = "".join([pick("ab\u00e9") for _ in range(length)])[:length]
    for made in (s, s.upper(), (s + "x")[:-1], s.encode(), s.encode().lower(), "q" * length):
        print(hash(made) & 0xFFFF, made[:] is made, made + made[:0] is made, end=" ")
    print()


class Recorder(io.IOBase):
    def __init__(self):
        self.writes = []

    def write(self, data):
        self.writes.append(bytes(data))
        return len(data)


stream = Recorder()
print(["plain'\n", b"bytes\xff"], file=stream)
json.dump({"key": 'a"b'}, stream)
print(stream.writes)


class Holder:
    pass


# More names than the table of interned strings holds, and several to each hint.
holder = Holder()
early = [f"name{n}" for n in range(0, 9000, 450)]
print([f"name{n}" is early[n // 450] for n in range(0, 9000, 450)])
for n in range(9000):
    hasattr(holder, f"name{n}")
for n in range(0, 9000, 45):
    setattr(holder, f"name{n}", n)
print(sum([f"name{n}" is "name" + str(n) for n in range(0, 9100, 7)]))
print([getattr(holder, name) for name in early], [hash(name) & 0xFFFF for name in early])
print([(hash(f"name{n}") & 0xFFFF, hasattr(holder, f"name{n}")) for n in range(8990, 6000, -25)])
print([name in holder.__dict__ for name in early], sorted(holder.__dict__))
