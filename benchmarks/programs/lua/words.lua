-- Splits, counts and sorts the words of a made-up text. The argument is its length in words.
local length = tonumber(arg[1]) or 20000
local syllables = { "ka", "lo", "mi", "ren", "tu", "sha", "vo", "pel", "da", "ni", "or" }

local state = 1
local function draw(limit)
  state = (state * 48271) % 2147483647
  return state % limit + 1
end

local pieces = {}
for index = 1, length do
  local word = ""
  for _ = 1, draw(4) do word = word .. syllables[draw(#syllables)] end
  pieces[index] = word
end

local counts, distinct = {}, {}
for word in table.concat(pieces, " "):gmatch("%a+") do
  if not counts[word] then distinct[#distinct + 1] = word end
  counts[word] = (counts[word] or 0) + 1
end
table.sort(distinct, function(a, b)
  if counts[a] ~= counts[b] then return counts[a] > counts[b] end
  return a < b
end)
print(#distinct, string.format("%s %d", distinct[1], counts[distinct[1]]))
