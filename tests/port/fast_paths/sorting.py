"""Sorting is stable, calls its key once for each item, and loses nothing when it fails."""

from transcript import below, pick, portable, rounds

for _ in rounds(400):
    size = pick((0, 1, 2, 7, 8, 9, 40, 300))
    numbers = [below(pick((3, 1000))) for _ in range(size)]
    sorted_part = below(size + 1)
    numbers[:sorted_part] = sorted(numbers[:sorted_part], reverse=bool(below(2)))
    reverse = bool(below(2))
    seen = []

    def key(row, seen=seen):
        seen.append(row[1])
        return row[0]

    print(sorted(numbers, reverse=reverse), sorted(map(str, numbers), reverse=reverse))
    print(sorted(zip(numbers, range(size)), key=key, reverse=reverse), seen)
    print(sorted([pick((int, float))(n) for n in numbers], reverse=reverse))
    mixed = numbers + ["a"]
    print(portable(mixed.sort), sorted(map(str, mixed)))
