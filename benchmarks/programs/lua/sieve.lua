-- Finds primes and multiplies matrices, in large arrays. The argument is the sieve's limit.
local limit = tonumber(arg[1]) or 200000

local composite, primes = {}, 0
for number = 1, limit do composite[number] = false end
for number = 2, limit do
  if not composite[number] then
    primes = primes + 1
    for multiple = number * number, limit, number do composite[multiple] = true end
  end
end

local size, matrix, trace = 60, {}, 0
for row = 1, size do
  matrix[row] = {}
  for column = 1, size do matrix[row][column] = row + column end
end
for row = 1, size do
  for column = 1, size do
    local sum = 0
    for inner = 1, size do sum = sum + matrix[row][inner] * matrix[inner][column] end
    if row == column then trace = trace + sum end
  end
end
print(primes, trace)
