# A key-value store with an expiring cache and a secondary index: string, integer and tuple keys.

CACHE_ENTRIES = 64


class Store:
    def __init__(self):
        self.rows = {}
        self.by_group = {}
        self.cache = {}
        self.cached_keys = [None] * CACHE_ENTRIES
        self.misses = 0

    def put(self, key, group, value):
        self.delete(key)
        self.rows[key] = {"group": group, "value": value}
        self.by_group.setdefault(group, set()).add(key)

    def delete(self, key):
        row = self.rows.pop(key, None)
        if row is not None:
            self.by_group[row["group"]].remove(key)

    def total(self, group, epoch):
        key = (group, epoch)
        if key not in self.cache:
            slot = self.misses % CACHE_ENTRIES
            self.cache.pop(self.cached_keys[slot], None)
            self.cached_keys[slot] = key
            self.cache[key] = sum(self.rows[each]["value"] for each in self.by_group.get(group, ()))
            self.misses += 1
        return self.cache[key]


def exercise(operations, keys):
    store, state, checksum = Store(), 1, 0
    for step in range(operations):
        state = state * 75 % 65537
        key, group = "row:%d" % (state % keys), state % 41
        if step % 8 < 3:
            store.put(key, group, step)
        elif step % 8 == 3:
            store.delete(key)
        else:
            checksum = (checksum + store.total(group, step // 256)) % 1000003
    return len(store.rows), store.misses, checksum


bm_params = {(100, 100): (2000, 100), (1000, 1000): (9000, 600)}


def bm_setup(params):
    final = None

    def run():
        nonlocal final
        final = exercise(*params)

    return run, lambda: (params[0], final)
