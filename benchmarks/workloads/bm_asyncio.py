# Clients send requests to a pool of worker tasks that share a lock. Reports each one's latency.

import asyncio
from time import ticks_diff, ticks_us

WORKERS = 4

bm_latencies = []


class Request:
    def __init__(self, account, amount):
        self.account = account
        self.amount = amount
        self.done = asyncio.Event()


class Bank:
    def __init__(self):
        self.balances = [0] * 8
        self.lock = asyncio.Lock()
        self.inbox = []
        self.has_work = asyncio.Event()

    async def serve(self):
        while True:
            while not self.inbox:
                self.has_work.clear()
                await self.has_work.wait()
            request = self.inbox.pop(0)
            if request is None:
                return
            async with self.lock:
                balance = self.balances[request.account]
                await asyncio.sleep(0)  # Without the lock, this would lose updates.
                self.balances[request.account] = balance + request.amount
            request.done.set()

    def submit(self, request):
        self.inbox.append(request)
        self.has_work.set()


async def client(bank, number, requests):
    for step in range(requests):
        request = Request((number + step) % 8, number * step + 1)
        sent = ticks_us()
        bank.submit(request)
        await request.done.wait()
        bm_latencies.append(ticks_diff(ticks_us(), sent))


async def main(clients, requests):
    bank = Bank()
    workers = [asyncio.create_task(bank.serve()) for _ in range(WORKERS)]
    await asyncio.gather(*[client(bank, number, requests) for number in range(clients)])
    for _ in workers:
        bank.submit(None)
    await asyncio.gather(*workers)
    return bank.balances


bm_params = {(100, 100): (5, 20), (1000, 1000): (20, 100)}


def bm_setup(params):
    balances = None

    def run():
        nonlocal balances
        balances = asyncio.run(main(*params))

    return run, lambda: (params[0] * params[1], balances)
