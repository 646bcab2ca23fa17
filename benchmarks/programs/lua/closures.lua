-- Passes numbers through a coroutine and freshly made closures. The argument is how many.
local count = tonumber(arg[1]) or 20000

local function adder(amount) return function(value) return value + amount end end
local function both(first, second) return function(value) return second(first(value)) end end

local numbers = coroutine.wrap(function()
  for number = 1, count do coroutine.yield(number) end
end)

local total = 0
for number in numbers do total = both(adder(number), adder(1))(total) end
print(total)
