// Builds trees of objects, counts their labels in a Map, and sends the result through JSON.
const grow = (depth, label) =>
  depth === 0
    ? { label }
    : { label, left: grow(depth - 1, label * 2), right: grow(depth - 1, label * 2 + 1) };

const counts = new Map();
const visit = (tree) => {
  const key = `k${tree.label % 97}`;
  counts.set(key, (counts.get(key) ?? 0) + 1);
  if (tree.left) [tree.left, tree.right].forEach(visit);
};

for (let round = 0; round < 10; round++) visit(grow(10, 1));
const ranked = [...counts].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
const [key, count] = JSON.parse(JSON.stringify(ranked))[0];
console.log(ranked.length, key, count);
