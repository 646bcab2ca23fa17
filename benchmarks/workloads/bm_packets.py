# Sensor readings cross a noisy serial line in checksummed frames, and are put back in order.

import heapq
import struct

START = 0x7E
READING = ">HBhI"
CHUNK = 24


def checksum(data):
    low = high = 0
    for byte in data:
        low = (low + byte) % 255
        high = (high + low) % 255
    return high << 8 | low


def transmit(count):
    line = bytearray()
    for number in range(count):
        # Neighbours change places, as they would on a network.
        sequence = number ^ 3
        body = struct.pack(READING, sequence, number % 6, number * 37 % 900 - 300, number * 250)
        body += b"ok" * (number % 4)
        line.extend(struct.pack(">BBH", START, len(body), checksum(body)) + body)
        if number % 23 == 0:
            line[-1] ^= 0x10
    return bytes(line)


def frames(line):
    pending = b""
    for offset in range(0, len(line), CHUNK):
        pending += line[offset : offset + CHUNK]
        while len(pending) >= 4 and len(pending) >= 4 + pending[1]:
            _, length, expected = struct.unpack_from(">BBH", pending)
            body, pending = pending[4 : 4 + length], pending[4 + length :]
            yield body if checksum(body) == expected else None


def receive(line):
    window, totals, damaged, order = [], [0] * 6, 0, 0
    for body in frames(line):
        if body is None:
            damaged += 1
            continue
        heapq.heappush(window, struct.unpack_from(READING, body))
        if len(window) > 8:
            sequence, sensor, value, _ = heapq.heappop(window)
            totals[sensor] += value
            order = (order * 31 + sequence) % 1000003
    return totals, damaged, order


bm_params = {(100, 100): (1, 200), (1000, 1000): (8, 800)}


def bm_setup(params):
    passes, count = params
    received = None

    def run():
        nonlocal received
        for _ in range(passes):
            received = receive(transmit(count))

    return run, lambda: (passes * count, received)
