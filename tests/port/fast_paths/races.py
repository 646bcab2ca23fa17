"""A key that is never added is never found, while another thread adds and removes a different one.

A fault shows only if the threads meet at the wrong moment, which is less likely on a busy machine.
"""

import _thread

from transcript import rounds

# Neither table grows. ABSENT would take the slot that 1 does.
table, members = {n: n for n in range(6)}, set(range(6))
for n in range(6):
    del table[n]
    members.remove(n)
ABSENT = 1 + 6 * 1000

running, finished = [True], _thread.allocate_lock()


def flicker():
    while running:
        table[1] = 1
        members.add(1)
        del table[1]
        members.remove(1)
    finished.release()


def count_finds():
    found = 0
    for _ in rounds(1000000):
        found += (ABSENT in table) + (ABSENT in members)
    return found


finished.acquire()
_thread.start_new_thread(flicker, ())
print(count_finds())
running.clear()
finished.acquire()
