-- Builds and walks binary trees of small tables. The argument is their depth.
local depth = tonumber(arg[1]) or 11

local function grow(levels)
  if levels == 0 then return {} end
  return { left = grow(levels - 1), right = grow(levels - 1) }
end

local function count(tree)
  if not tree.left then return 1 end
  return 1 + count(tree.left) + count(tree.right)
end

local kept, total = grow(depth), 0
for _ = 1, 20 do total = total + count(grow(depth)) end
print(count(kept), total)
