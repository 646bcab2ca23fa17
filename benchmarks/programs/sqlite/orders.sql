-- Fills, indexes, joins and groups two tables.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, amount INTEGER);

WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 500)
INSERT INTO customers SELECT n, 'customer ' || n, n % 5 FROM numbers;
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10000)
INSERT INTO orders SELECT n, n * 7 % 500 + 1, n % 100 FROM numbers;
CREATE INDEX by_customer ON orders (customer);

SELECT region, count(*), sum(amount)
FROM customers JOIN orders ON orders.customer = customers.id
GROUP BY region ORDER BY region;
UPDATE orders SET amount = amount + 1 WHERE customer % 2 = 0;
SELECT sum(amount) FROM orders;
