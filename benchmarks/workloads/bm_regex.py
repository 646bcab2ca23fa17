# Parses a web server's log, groups its paths, and hides the addresses.

import re

LINE = re.compile(r'(\d+\.\d+\.\d+\.\d+) - (\w+) \[([^ ]+)\] "(GET|POST|PUT) ([^ ]+)" (\d+) (\d+)$')
NUMBER = re.compile(r"\d+")
QUERY = re.compile(r"[?&]user=(\w+)")
PATHS = ("/", "/items/%d", "/items/%d/reviews?page=2&user=guest", "/cart?user=u%d", "/img/%d.png")


def make_line(number):
    if number % 17 == 0:
        return "malformed entry %d" % number
    path = PATHS[number % 5].replace("%d", str(number * 13 % 97))
    method = ("GET", "GET", "POST", "PUT")[number % 4]
    status = 404 if number % 11 == 0 else 200
    origin = "192.0.2.%d - user%d [12:%02d:07]" % (number % 251, number % 9, number % 60)
    return '%s "%s %s" %d %d' % (origin, method, path, status, number * 53 % 4096)


def analyse(lines):
    sent, users, rejected, hidden = {}, set(), 0, ""
    for line in lines:
        match = LINE.match(line)
        if match is None:
            rejected += 1
            continue
        route = NUMBER.sub("N", match.group(5))
        sent[route] = sent.get(route, 0) + int(match.group(7))
        user = QUERY.search(match.group(5))
        if user:
            users.add(user.group(1))
        hidden = NUMBER.sub("x", match.group(1))
    return sorted(sent.values()), len(users), rejected, hidden


bm_params = {(100, 100): (1, 200), (1000, 1000): (5, 600)}


def bm_setup(params):
    passes, count = params
    lines = [make_line(number) for number in range(count)]
    found = None

    def run():
        nonlocal found
        for _ in range(passes):
            found = analyse(lines)

    return run, lambda: (passes * count, found)
