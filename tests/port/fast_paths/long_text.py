"""Long strings: indexing, searching, sums that share their text, patterns and lines."""

import io
import re
import struct

from transcript import below, pick, portable, rounds


def text_of(length):
    letters = pick(("ab\n", "ab\n", "aé\n€𝄞"))
    return "".join(pick(letters) for _ in range(length))


def codes(text):
    return text if isinstance(text, (int, type(None))) else list(text.encode())


for _ in rounds(60):
    text = text_of(pick((100, 255, 256, 288, 1000)))
    for _ in range(30):
        start, stop = (below(2 * len(text) + 40) - len(text) - 20 for _ in "ab")
        needle = text[start:][: pick((1, 3, 20))] or "a"
        print(len(text), codes(portable(lambda: text[start])), codes(text[start:stop][-5:]))  # noqa: B023
        print(text.find(needle, stop), text.rfind(needle, 0, stop), text.count(needle, start, stop))
        print(text.startswith(needle, start), text.endswith(needle, 0, stop))

for _ in rounds(30):
    versions, pieces = [text_of(250)], [None]
    for _ in range(40):
        base = pick((-1, -1, -1, below(len(versions))))
        piece = pick(("\r", "\n", text_of(below(9))))
        versions.append(versions[base] + piece)
        print(len(versions[-1]), codes(versions[-1][-1]))
    for version in versions:
        print(
            len(version), sum(codes(version)), len(version.splitlines()), version in set(versions)
        )
        print(len(re.sub("x", version, "x")))

layouts = ["B" * 300]
for _ in range(5):
    layouts.append(layouts[-1] + "H")
print([struct.calcsize(each) for each in layouts])

ATOMS = ["a", "b", "[ab]", "[^a]", "\\w", "\\d", "(a)", "(a|b)", "(?:ab)", "(?:a|ab)", "(b+1)"]
for _ in rounds(1500):
    body = "".join(
        pick(ATOMS) + pick(("", "", "*", "+", "?", "*?", "+?")) for _ in range(1 + below(4))
    )
    pattern = re.compile(pick(("", "^")) + body + pick(("", "", "$")))
    subject = "".join(pick("aab1") for _ in range(below(12)))
    for match in (pattern.match(subject), pattern.search(subject)):
        groups = body.count("(") - body.count("(?:")
        print(match and [match.group(n) for n in range(groups + 1)])
print(len(re.match("(?:a|b)*(.*);", "ab" * 20000 + "c" * 20000 + ";").group(1)))

for _ in rounds(12):
    data = b"".join(b"x" * pick((0, 5, 70, 4095, 9000)) + b"\n" for _ in range(20)) + b"y" * below(
        2
    )
    with open("lines.tmp", "wb") as out:
        out.write(data)
    for stream in (open("lines.tmp", "r+b"), io.BytesIO(data)):  # noqa: SIM115
        for _ in range(60):
            step = below(7)
            if step == 0:
                stream.seek(below(len(data)))
            elif step == 1:
                stream.write(b"w\n")
            elif step == 2:
                print(len(stream.read(pick((1, 100, 5000)))), stream.tell())
            else:
                line = stream.readline(*pick(((), (), (0,), (1,), (6,), (4096,), (-1,))))
                print(len(line), line[-3:])
        stream.seek(0)
        print([len(line) for line in stream])
        stream.close()
