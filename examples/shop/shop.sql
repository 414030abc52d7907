-- A small shop for `./dev demo`: 2,000 customers, 200 products, 100,000 orders, and a keyless log.
CREATE TABLE customers (
  id      INT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  email   VARCHAR(120) NOT NULL UNIQUE,
  city    VARCHAR(40) CHARACTER SET latin1,
  joined  DATE NOT NULL
);
CREATE TABLE products (
  sku     CHAR(8) PRIMARY KEY,
  price   DECIMAL(8,2) NOT NULL,
  stock   INT NOT NULL,
  details JSON
);
CREATE TABLE orders (
  id          BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer_id INT UNSIGNED NOT NULL,
  sku         CHAR(8) NOT NULL,
  status      ENUM('new', 'paid', 'shipped') NOT NULL DEFAULT 'new',
  placed_at   TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  FOREIGN KEY (customer_id) REFERENCES customers (id),
  FOREIGN KEY (sku) REFERENCES products (sku)
);
CREATE TABLE page_views (
  sku     CHAR(8) NOT NULL,
  seen_at DATETIME(3) NOT NULL
);

SET cte_max_recursion_depth = 100000;
CREATE TEMPORARY TABLE numbers
WITH RECURSIVE counting (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 100000)
SELECT n FROM counting;

INSERT INTO customers
SELECT n, CONCAT('customer', n, '@example.com'), ELT(1 + n % 4, 'Zürich', 'São Paulo', 'Malmö', NULL),
       DATE '2020-01-01' + INTERVAL n DAY
FROM numbers WHERE n <= 2000;

INSERT INTO products
SELECT CONCAT('SKU-', LPAD(n, 4, '0')), 4.99 + n / 4, 100000, JSON_OBJECT('grams', n * 25, 'gift', n % 7 = 0)
FROM numbers WHERE n <= 200;

INSERT INTO orders (customer_id, sku, status)
SELECT 1 + CRC32(n) % 2000, CONCAT('SKU-', LPAD(1 + n % 200, 4, '0')), 1 + n % 3 FROM numbers;

INSERT INTO page_views SELECT sku, placed_at FROM orders WHERE id % 10 = 0;
