# A service that decodes a batch of orders, totals them by customer and encodes its reply.

import json

REGIONS = ("north", "south", "east", "west")


def make_order(number):
    lines = [
        {"sku": "P-%04d" % ((number * 37 + i * 101) % 500), "count": 1 + i, "cents": 199 + 50 * i}
        for i in range(1 + number % 4)
    ]
    return {
        "id": number,
        "customer": {"name": "customer %d" % (number * 7 % 23), "region": REGIONS[number % 4]},
        "express": number % 3 == 0,
        "note": None if number % 5 else 'leave at "door" %d\n' % number,
        "weight": number / 8,
        "lines": lines,
    }


def handle(request):
    customers = {}
    for order in json.loads(request):
        total = sum(line["count"] * line["cents"] for line in order["lines"])
        summary = customers.setdefault(order["customer"]["name"], {"cents": 0, "orders": []})
        summary["cents"] += total + (500 if order["express"] else 0)
        summary["orders"].append([order["id"], order["weight"], order["note"]])
    return json.dumps(customers)


bm_params = {(100, 100): (2, 40), (1000, 1000): (16, 100)}


def bm_setup(params):
    requests, orders = params
    request = json.dumps([make_order(number) for number in range(orders)])
    reply = None

    def run():
        nonlocal reply
        for _ in range(requests):
            reply = handle(request)

    def result():
        summaries = list(json.loads(reply).values())
        orders_seen = sorted(order for each in summaries for order in each["orders"])
        cents = sum(each["cents"] for each in summaries)
        return requests * orders, (len(reply), cents, len(orders_seen), orders_seen[35])

    return run, result
