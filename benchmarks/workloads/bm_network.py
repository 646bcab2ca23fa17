# TCP on loopback, between threads of one interpreter, or on lwIP's link, between processes.
# The catalogue sets SCENARIO and WRITERS.
# ruff: noqa: F821, SIM115

import _thread
import json
import os
import socket
import sys
from array import array

import _process
from _profiling import clock_ns, local_port, tunables

# The same numbers on Linux and FreeBSD. MicroPython names neither.
IPPROTO_TCP, TCP_NODELAY = 6, 1
NANOSECONDS = 1000000000

BULK_BYTES = 128 * 1024  # As iperf3 writes.
BULK_BLOCKS_SAMPLED = 32
MESSAGE_BYTES = 1024
REQUEST_INTERVAL_NS = 400000
ACCOUNTS = 500
HISTORY = 8
MEMO = "an order of some size, " * 20
JOURNAL_BYTES = 16 * 1024

PEER, PEER_PORT, STATUS_PORT = "10.0.0.100", 5201, 11
SMALL_WRITE_BYTES = 64  # Most such writes only join a queue, so the call itself is what is timed.
LINK_BLOCKS_SAMPLED = 16
PEER_READ_BYTES = 64 * 1024

PAGE_BYTES = 8 * 1024
REQUESTS_PER_CONNECTION = 20
# Self-signed for localhost, and made for this workload alone. The key is no secret.
CERTIFICATE = b"""\
-----BEGIN CERTIFICATE-----
MIIBXjCCAQSgAwIBAgIBATAKBggqhkjOPQQDAjAUMRIwEAYDVQQDDAlsb2NhbGhv
c3QwIBcNNzAwMTAxMDAwMDAwWhgPOTk5OTEyMzEyMzU5NTlaMBQxEjAQBgNVBAMM
CWxvY2FsaG9zdDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABM5xeROVdIzoVspW
L224ezI+rr9l9cis0Dj6p8t4PVO9XYkDChgkhOiXfNO1jr32+bVsW1LeTr+qP7ba
GU5mMqajRTBDMAwGA1UdEwQFMAMBAf8wFAYDVR0RBA0wC4IJbG9jYWxob3N0MB0G
A1UdDgQWBBRNuS7CmwKwn/KEha120D/foWBo9zAKBggqhkjOPQQDAgNIADBFAiEA
/yrhCq+mgCH6Mw8bgXWfUqnXcirSNIetoaQ2yaB8D8ICICWJbJ96XWlwjAHoOakZ
GfGi0PeuFZOyuI6BzoZRBw22
-----END CERTIFICATE-----
"""
KEY = b"""\
-----BEGIN PRIVATE KEY-----
MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg8zt89Arl5y0nrYLw
pfi04LulJ3fjPiTyz7Yy2RKj/vKhRANCAATOcXkTlXSM6FbKVi9tuHsyPq6/ZfXI
rNA4+qfLeD1TvV2JAwoYJITol3zTtY699vm1bFtS3k6/qj+22hlOZjKm
-----END PRIVATE KEY-----
"""

bm_unit = "ns"
bm_latencies = ()
bm_series = {}
bm_figures = {}


def address(host, port):
    return socket.getaddrinfo(host, port, socket.AF_INET, socket.SOCK_STREAM)[0][-1]


def loopback(port):
    return address("127.0.0.1", port)


def connected_pair():
    listener, client = socket.socket(), socket.socket()
    listener.bind(loopback(0))
    listener.listen(1)
    client.connect(loopback(local_port(listener.fileno())))
    server = listener.accept()[0]
    listener.close()
    for end in (client, server):
        end.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
    return client, server


def samples(count):
    """Made before the kernel, so that recording a sample allocates nothing."""
    return array("L", bytearray(8 * count))


def in_thread(function, *arguments):
    """Gives a lock that is held until the function has ended."""
    running = _thread.allocate_lock()
    running.acquire()

    def main():
        try:
            function(*arguments)
        finally:
            running.release()

    _thread.start_new_thread(main, ())
    return running


class Stream:
    """Writers share one connection under a lock, as the paper's applications share one stack."""

    def __init__(self, block_bytes, blocks):
        self.sender, self.receiver = connected_pair()
        self.lock = _thread.allocate_lock()
        self.blocks = blocks
        self.messages = [bytes([writer]) * block_bytes for writer in range(WRITERS)]
        self.buffer = bytearray(block_bytes)
        self.write_times = samples(blocks)
        self.arrivals = samples(blocks // BULK_BLOCKS_SAMPLED + 1)
        self.received = [0] * WRITERS
        self.writing = WRITERS
        self.waits = 0

    def write(self, writer):
        message, sender, lock = self.messages[writer], self.sender, self.lock
        times = self.write_times
        with lock:
            pass  # It is held until every writer exists.
        try:
            for index in range(writer, self.blocks, WRITERS):
                began = clock_ns()
                if not lock.acquire(False):
                    lock.acquire()
                    self.waits += 1
                try:
                    sender.write(message)
                finally:
                    lock.release()
                times[index] = clock_ns() - began
        finally:
            with lock:
                self.writing -= 1
                if not self.writing:
                    sender.close()

    def run(self):
        buffer, count = self.buffer, 0
        with self.lock:
            writers = [in_thread(self.write, writer) for writer in range(WRITERS)]
            self.arrivals[0] = clock_ns()
        while self.receiver.readinto(buffer) == len(buffer) and buffer[0] == buffer[-1]:
            self.received[buffer[0]] += 1
            count += 1
            if count % BULK_BLOCKS_SAMPLED == 0:
                self.arrivals[count // BULK_BLOCKS_SAMPLED] = clock_ns()
        self.receiver.close()
        for running in writers:
            running.acquire()
        if WRITERS > 1:
            bm_figures["writes_that_waited"] = self.waits


def throughput(blocks):
    stream = Stream(BULK_BYTES, blocks)

    def result():
        arrivals, size = stream.arrivals, BULK_BYTES * BULK_BLOCKS_SAMPLED
        bm_series["throughput_bytes_per_second"] = [
            size * NANOSECONDS // (arrivals[n] - arrivals[n - 1]) for n in range(1, len(arrivals))
        ]
        return blocks, stream.received

    return stream.run, result


def write_latency(blocks):
    global bm_latencies
    stream = Stream(MESSAGE_BYTES, blocks)
    bm_latencies = stream.write_times
    return stream.run, lambda: (blocks, stream.received)


def serve(connection, accounts):
    """Keeps some live data, and grows buffers, so that collections and quarantine have work."""
    journal = bytearray()
    try:
        while line := connection.recv(MESSAGE_BYTES):
            while not line.endswith(b"\n"):
                line += connection.readline() or b"\n"
            request = json.loads(line)
            account = accounts[request["account"]]
            account["balance"] += request["amount"]
            account["history"] = account["history"][1 - HISTORY :]
            account["history"].append(request["amount"])
            journal.extend(line)
            if len(journal) > JOURNAL_BYTES:
                journal = bytearray()
            connection.write(json.dumps(account) + "\n")
    finally:
        connection.close()


def request_reply(requests):
    """Each latency runs from the time at which the request was due, however late it was sent.

    A stall is thus charged to every request that it delays, and not only to the one that it hit.
    """
    global bm_latencies
    client, server = connected_pair()
    accounts = [{"name": f"account {n}", "balance": 0, "history": []} for n in range(ACCOUNTS)]
    bm_latencies = latencies = samples(requests)
    bm_series["round_trip"] = round_trips = samples(requests)
    balances = 0

    def run():
        nonlocal balances
        serving = in_thread(serve, server, accounts)
        due = clock_ns()
        for number in range(requests):
            order = {"account": number % ACCOUNTS, "amount": 1 + number % 5, "memo": MEMO}
            request = json.dumps(order) + "\n"
            due += REQUEST_INTERVAL_NS
            # Sleeping would add the timer's slack, which is more than a whole round trip.
            while (sent := clock_ns()) < due:
                pass
            client.write(request)
            reply = client.recv(MESSAGE_BYTES)
            while not reply.endswith(b"\n"):
                reply += client.readline() or b"\n"
            answered = clock_ns()
            latencies[number], round_trips[number] = answered - due, answered - sent
            balances += json.loads(reply)["balance"]
        client.close()
        serving.acquire()

    def result():
        # Their histories lie all over the heap, and would leave no gap for the report's samples.
        for index in range(ACCOUNTS):
            accounts[index] = None
        return requests, balances

    return run, result


def read_headers(stream):
    headers = {}
    while (line := stream.readline()).strip():
        name, _, value = line.partition(b":")
        headers[name] = value.strip()
    return headers


def serve_pages(context, connection):
    secure = context.wrap_socket(connection, server_side=True)
    page = bytes(range(256)) * (PAGE_BYTES // 256)
    while read_headers(secure):
        secure.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(page))
        secure.write(page)
    secure.close()


def https(connections):
    """Each connection has a handshake that verifies the server, and then some requests."""
    import ssl

    global bm_latencies
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(CERTIFICATE, KEY)
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.verify_mode = ssl.CERT_REQUIRED
    client.load_verify_locations(cadata=CERTIFICATE)
    bm_latencies = latencies = samples(connections * REQUESTS_PER_CONNECTION)
    bm_series["handshake"] = handshakes = samples(connections)
    total = 0

    def run():
        nonlocal total
        for number in range(connections):
            near, far = connected_pair()
            serving = in_thread(serve_pages, server, far)
            started = clock_ns()
            secure = client.wrap_socket(near, server_hostname="localhost")
            handshakes[number] = clock_ns() - started
            for request in range(REQUESTS_PER_CONNECTION):
                started = clock_ns()
                secure.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
                page = secure.read(int(read_headers(secure)[b"Content-Length"]))
                latencies[number * REQUESTS_PER_CONNECTION + request] = clock_ns() - started
                total += len(page) + page[-1]
            secure.close()
            serving.acquire()

    return run, lambda: (connections, total)


def join_link(own_address):
    os.putenv("LWIP_LINK", ".")
    os.putenv("LWIP_ADDRESS", own_address)


def stack_status():
    asking = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    asking.settimeout(10)  # The kernel's stack would never answer.
    asking.sendto(b"", loopback(STATUS_PORT))
    status = json.loads(asking.recv(MESSAGE_BYTES))
    asking.close()
    return status


class Neighbour:
    """This program again, in another role, with a stack of its own on the link."""

    def __init__(self, role, writes):
        # Before CheriBSD 24.05, c18n has a run-time linker of its own.
        linker = os.getenv("CHERISCOPE_LINKER")
        heap = "heapsize={}".format(tunables()["heap_bytes"])
        command = [sys.executable, "-X", heap, sys.argv[0], role, str(writes)]
        self.pid, given, taken = _process.spawn(([linker] if linker else []) + command)
        self.input, self.output = open(given, "wb"), open(taken, "rb")
        self.await_step()

    def await_step(self):
        if not self.output.readline():
            raise RuntimeError("another process on the link ended too soon")

    def finish(self):
        self.input.close()
        _process.wait(self.pid)


class Application:
    """Writes to the peer over a connection of its own, and notes the time after each batch."""

    def __init__(self, number, writes):
        self.message, self.writes = bytes([1 + number]) * WRITE_BYTES, writes
        self.times = samples(writes // WRITES_SAMPLED)
        self.connection = socket.socket()
        self.connection.connect(address(PEER, PEER_PORT))

    def run(self):
        connection, message, times = self.connection, self.message, self.times
        connection.read(1)
        if WRITES_SAMPLED == 1:
            for index in range(self.writes):
                began = clock_ns()
                connection.write(message)
                times[index] = clock_ns() - began
        else:
            for index in range(len(times)):
                began = clock_ns()
                for _ in range(WRITES_SAMPLED):
                    connection.write(message)
                times[index] = clock_ns() - began
        connection.read(1)


def act_as_peer(writes):
    """Starts the applications together, and counts the bytes of each that arrive intact."""

    def receive(number, connection):
        expected = bytes([1 + number]) * PEER_READ_BYTES
        buffer = bytearray(PEER_READ_BYTES)
        for _ in range(writes * WRITE_BYTES // PEER_READ_BYTES):
            length = connection.readinto(buffer)
            received[number] += length * (buffer == expected)
        connection.write(b"!")

    received = [0] * WRITERS
    join_link(PEER)
    listener = socket.socket()
    listener.bind(address(PEER, PEER_PORT))
    listener.listen(WRITERS)
    print()
    connections = [listener.accept()[0] for _ in range(WRITERS)]
    connections[0].read(1)
    receivers = [in_thread(receive, *each) for each in enumerate(connections)]
    for connection in connections:
        connection.write(b"!")
    for running in receivers:
        running.acquire()
    print(received)


def act_as_second_application(writes):
    join_link("10.0.0.2")
    application = Application(1, writes)
    print()
    application.run()
    print()
    print(stack_status()["writes_that_waited"])
    sys.stdout.buffer.write(application.times)


def over_link(writes):
    """A second application is a thread if the stack is shared, and otherwise another process."""
    join_link("10.0.0.1")
    is_shared = stack_status()["stack"] == "shared"
    peer = Neighbour("peer", writes)
    first, *others = [Application(n, writes) for n in range(WRITERS if is_shared else 1)]
    neighbours = [Neighbour("application", writes)] if WRITERS > 1 and not is_shared else []

    def run():
        threads = [in_thread(each.run) for each in others]
        first.connection.write(b"!")
        first.run()
        for running in threads:
            running.acquire()
        for each in neighbours:
            each.await_step()

    def result():
        global bm_latencies
        times, waits = first.times, stack_status()["writes_that_waited"]
        for each in others:
            times += each.times
        for each in neighbours:
            waits += int(each.output.readline())
            times += array("L", each.output.read(8 * (writes // WRITES_SAMPLED)))
        if WRITES_SAMPLED == 1:
            bm_latencies = times
        else:
            size = WRITE_BYTES * WRITES_SAMPLED
            bm_series["throughput_bytes_per_second"] = [size * NANOSECONDS // t for t in times]
        bm_figures["writes_that_waited"] = waits
        received = json.loads(peer.output.readline())
        for each in neighbours:
            each.finish()
        peer.finish()
        return writes, received

    return run, result


SCENARIOS = {
    "throughput": (throughput, 384, 6144),
    "write": (write_latency, 1500, 30000),
    "request": (request_reply, 1000, 10000),
    "https": (https, 2, 20),
    "link throughput": (over_link, 64, 1024),
    "link write": (over_link, 2048, 20480),
}
WRITE_BYTES, WRITES_SAMPLED = (
    (SMALL_WRITE_BYTES, 1) if SCENARIO == "link write" else (BULK_BYTES, LINK_BLOCKS_SAMPLED)
)
if len(sys.argv) > 1:
    # A neighbour ends when its input closes, so none outlives the first process.
    role = act_as_peer if sys.argv[1] == "peer" else act_as_second_application
    in_thread(role, int(sys.argv[2]))
    sys.stdin.read()
    sys.exit()
bm_setup, SMALL, FULL = SCENARIOS[SCENARIO]
bm_params = {(100, 100): SMALL, (1000, 1000): FULL}
