# A discrete-event model of a factory: inheritance, properties, bound methods and exceptions.

import heapq


class Defect(Exception):
    pass


class Part:
    def __init__(self, serial, made_at):
        self.serial = serial
        self.made_at = made_at
        self.operations = []

    @property
    def faulty(self):
        return (self.serial * 7 + len(self.operations)) % 13 == 0


class Clock:
    def __init__(self):
        self.now = 0
        self.scheduled = 0
        self.events = []

    def after(self, delay, action, part):
        self.scheduled += 1
        heapq.heappush(self.events, (self.now + delay, self.scheduled, action, part))

    def run(self):
        while self.events:
            self.now, _, action, part = heapq.heappop(self.events)
            action(part)


class Station:
    def __init__(self, clock, following):
        self.clock = clock
        self.following = following
        self.queue = []

    def duration(self, part):
        return 3

    def work_on(self, part):
        part.operations.append(type(self).__name__)

    def accept(self, part):
        self.queue.append(part)
        if len(self.queue) == 1:
            self.clock.after(self.duration(part), self.finish, part)

    def finish(self, part):
        self.queue.pop(0)
        if self.queue:
            self.clock.after(self.duration(self.queue[0]), self.finish, self.queue[0])
        try:
            self.work_on(part)
        except Defect:
            self.rework.accept(part)
        else:
            self.following.accept(part)


class Lathe(Station):
    def duration(self, part):
        return super().duration(part) + part.serial % 3


class Inspection(Station):
    def work_on(self, part):
        super().work_on(part)
        if part.faulty:
            raise Defect(part.serial)


class Dispatch:
    def __init__(self, clock):
        self.clock = clock
        self.shipped = self.waited = self.operations = 0

    def accept(self, part):
        self.shipped += 1
        self.waited += self.clock.now - part.made_at
        self.operations += len(part.operations)


def simulate(parts):
    clock = Clock()
    dispatch = Dispatch(clock)
    inspection = Inspection(clock, dispatch)
    inspection.rework = lathe = Lathe(clock, Station(clock, inspection))

    def supply(part):
        lathe.accept(part)
        if part.serial < parts:
            clock.after(5, supply, Part(part.serial + 1, clock.now + 5))

    supply(Part(1, 0))
    clock.run()
    return clock.now, dispatch.shipped, dispatch.waited, dispatch.operations


bm_params = {(100, 100): (200,), (1000, 1000): (2500,)}


def bm_setup(params):
    final = None

    def run():
        nonlocal final
        final = simulate(params[0])

    return run, lambda: (params[0], final)
