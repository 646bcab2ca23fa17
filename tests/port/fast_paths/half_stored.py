"""An item that another thread has half stored or removed is absent: it is never a null object.

A fault shows only if the threads meet at the wrong moment, which is less likely on a busy machine.
No container grows, since the stock interpreter too can crash on one that does.
"""

import _thread

from transcript import rounds


class Holder:
    pass


items, table, holder = [7, 7, 7], {n: 7 for n in range(6)}, Holder()
holder.first = holder.second = holder.size = len


def flicker_item():
    items.append(7)
    items.pop()


def flicker_key():
    del table[1]
    table[1] = 7


def flicker_member():
    del holder.size
    holder.size = len


def read_each():
    for item in items:
        if item + 1 != 8:
            return item
    return 7


def wrong_answers(flicker, read):
    running, finished = [True], _thread.allocate_lock()

    def write():
        while running:
            flicker()
        finished.release()

    finished.acquire()
    _thread.start_new_thread(write, ())
    wrong = 0
    for _ in rounds(30000):
        try:
            answer = read()
        except (AttributeError, LookupError, TypeError):
            continue
        wrong += answer + 1 != 8
    running.clear()
    finished.acquire()
    return wrong


print(wrong_answers(flicker_item, read_each))
print(wrong_answers(flicker_item, lambda: items[-1]))
print(wrong_answers(flicker_key, lambda: table[1]))
print(wrong_answers(flicker_member, lambda: holder.size("7" * 7)))
