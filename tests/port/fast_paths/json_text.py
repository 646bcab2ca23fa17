"""Valid JSON, read from memory and from a stream, and written back."""

import io
import json

from transcript import below, pick, rounds

PIECES = ["a", "key", "long run of text", " ", "\\n", '\\"', "\\\\", "\\/", "\\u0041", "\u20ac"]


def string(pieces=PIECES):
    return '"' + "".join([pick(pieces) for _ in range(below(4))]) + '"'


def document(depth):
    shape = below(6 if depth else 4)
    if shape < 2:
        return string()
    if shape < 4:
        return pick(["null", "true", "false", "0", "-12", "1.5", "123456789012345678901234567890"])
    items = [document(depth - 1) for _ in range(below(4))]
    if shape == 4:
        return "[" + pick([",", " , "]).join(items) + "]"
    return "{" + ",".join([string() + ":" + item for item in items]) + "}"


def flat(value):
    if isinstance(value, dict):
        return "{" + ",".join([key + ":" + flat(value[key]) for key in sorted(value)]) + "}"
    if isinstance(value, list):
        return "[" + ",".join([flat(item) for item in value]) + "]"
    return f"<{value}>"


for _ in rounds(300):
    source = document(3) + pick(["", "", " \n"])
    value = json.loads(source)
    print(flat(value))
    print(value == json.loads(source.encode()) == json.load(io.StringIO(source)))
    print(value == json.loads(json.dumps(value)), json.dumps(json.loads(string(PIECES[:-1]))))
