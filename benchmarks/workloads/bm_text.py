# Fills in a template, wraps and justifies the paragraphs, and builds an index of their words.

TEMPLATE = (
    "Dear {name}, your parcel number {number:05d} left our depot in {town} on day {day}. "
    "It weighs {grams} grams, and should reach you within {wait} working days. If nobody is at "
    "home, the driver will leave a card; please quote {code} whenever you write to us."
)
NAMES = ("customer", "subscriber", "neighbour", "member")
TOWNS = ("Glasgow", "Cambridge", "Cascais", "Leeds", "Aberdeen")
WIDTH = 48


def letter(number):
    return TEMPLATE.format(
        name=NAMES[number % 4],
        number=number * 271,
        town=TOWNS[number % 5],
        day=1 + number % 28,
        grams=100 + number * 17 % 900,
        wait=2 + number % 3,
        code=("ref-%x" % (number * 4099)).upper(),
    )


def justify(words):
    gaps = max(1, len(words) - 1)
    each, extra = divmod(WIDTH - sum(len(word) for word in words), gaps)
    return "".join(word + " " * (each + (i < extra)) for i, word in enumerate(words)).rstrip()


def wrap(paragraph):
    lines, words, used = [], [], 0
    for word in paragraph.split():
        if used + len(word) > WIDTH:
            lines.append(justify(words))
            words, used = [], 0
        words.append(word)
        used += len(word) + 1
    lines.append(" ".join(words))
    return lines


def typeset(count):
    index, characters = {}, 0
    for number in range(count):
        lines = wrap(letter(number))
        characters += len("\n".join(lines))
        for line in lines:
            for word in line.lower().split():
                word = word.strip(".,;")
                if word.isalpha():
                    index[word] = index.get(word, 0) + 1
    return characters, len(index), index["glasgow"], lines[1]


bm_params = {(100, 100): (30,), (1000, 1000): (250,)}


def bm_setup(params):
    typed = None

    def run():
        nonlocal typed
        typed = typeset(params[0])

    return run, lambda: (params[0], typed)
