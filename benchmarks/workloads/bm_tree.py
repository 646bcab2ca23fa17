# A persistent search tree: each insertion copies its path, so the collector marks a large live
# tree again and again while old versions die.

VERSIONS_KEPT = 16


class Node:
    def __init__(self, key, count, left, right):
        self.key = key
        self.count = count
        self.left = left
        self.right = right


def insert(node, key):
    if node is None:
        return Node(key, 1, None, None)
    if key < node.key:
        return Node(node.key, node.count, insert(node.left, key), node.right)
    if key > node.key:
        return Node(node.key, node.count, node.left, insert(node.right, key))
    return Node(key, node.count + 1, node.left, node.right)


def weigh(node, depth):
    if node is None:
        return 0
    below = weigh(node.left, depth + 1) + weigh(node.right, depth + 1)
    return below + node.key * node.count * depth


def grow(insertions, keys):
    versions, root, state = [None] * VERSIONS_KEPT, None, 12345
    for step in range(insertions):
        state = state * 75 % 65537
        versions[step % VERSIONS_KEPT] = root = insert(root, state % keys)
    return versions


bm_params = {(100, 100): (400, 200), (1000, 1000): (4000, 2000)}


def bm_setup(params):
    versions = None

    def run():
        nonlocal versions
        versions = grow(*params)

    return run, lambda: (params[0], sum(weigh(root, 1) for root in versions))
