"""Big arithmetic, on digits chosen to carry, to borrow and to spoil a quotient's estimate."""

from transcript import below, pick, rounds

DIGITS = [0, 0, 1, 2, 0x7FFF, 0x8000, 0xFFFE, 0xFFFF, 0xFFFF]


def number(length):
    value = pick(DIGITS) or 1
    for _ in range(length - 1):
        value = value << 16 | (pick(DIGITS) if below(4) else below(0x10000))
    return value


def show(*values):
    print(*[hex(value) for value in values])


for left in range(1, 11):
    for right in range(1, 11):
        a, b = (1 << 16 * left) - 1, (1 << 16 * right) - 1
        show(a + b, a - b, a * b, a * a, (a + 1) - b, *divmod(a << 64, b))

for _ in rounds(700):
    a = number(1 + below(14)) * pick([1, -1])
    b = number(1 + below(9)) * pick([1, -1])
    show(a + b, a - b, a * b, *divmod(a, b))
    # Just under a multiple, the leading digits promise one too many.
    show(*divmod(a * b - 1, b), *divmod(a * b, b), *divmod((b << 16 * below(4)) - 1, b))

for _ in rounds(20):
    show(pow(number(6), number(2), number(5 + below(4))), number(3) ** below(20))

# Big ints that fit a machine word can serve as indices.
for shift in (0, 16, 47, 48, 62):
    index = (1 << 100) + (1 << shift) - (1 << 100)
    print([1, 2, 3][:index], [1, 2, 3][-index:])
