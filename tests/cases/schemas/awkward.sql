-- Tables at the edges of MySQL's grammar, and of the targets' limits.
CREATE TABLE every_type (
  id SERIAL, a TINYINT(4), b BOOL NOT NULL DEFAULT TRUE, c SMALLINT UNSIGNED, d MIDDLEINT,
  e INTEGER(5) ZEROFILL, f INT8, g DEC, h NUMERIC(65, 30) UNSIGNED DEFAULT 1.5e+3, i FLOAT(30),
  j FLOAT(7,2) DEFAULT -.5, k DOUBLE PRECISION, l REAL, m BIT DEFAULT b'1', n BIT(64),
  o NATIONAL CHAR VARYING(5), p CHAR BINARY, q CHAR(3) CHARACTER SET binary, r TEXT(100),
  s LONG VARBINARY, t MEDIUMTEXT CHARSET latin1 COLLATE latin1_bin, u LONGTEXT, v BLOB(70000),
  w ENUM('it''s', 'a\\b ', "é;") COMMENT 'a; b', x SET('a', 'b'), y JSON DEFAULT (JSON_ARRAY()),
  z POINT NOT NULL SRID 4326, aa DATE, ab DATETIME(0), ac TIME(6), ad YEAR(4),
  ae TIMESTAMP(3) NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE NOW(3), af BINARY(16) INVISIBLE,
  ag INT GENERATED ALWAYS AS ((a + 1) * 2) STORED CHECK (ag > 0), ah VARCHAR(9) DEFAULT _utf8mb4'x' 'y',
  UNIQUE KEY (af), KEY named USING BTREE (a, aa DESC) COMMENT 'x' INVISIBLE, KEY (a), INDEX (r(10)),
  FULLTEXT (u), SPATIAL KEY (z), KEY ((a + c))
) ENGINE InnoDB, AUTO_INCREMENT = 5 DEFAULT CHARSET = utf8mb4 COMMENT 'all';

CREATE TABLE `select` (
  `a "b" ``c`` [d]` INT PRIMARY KEY, `order` INT, `xmin` INT, `1st` INT, `é.$\{0}` INT, `period` INT,
  a_name_that_is_as_long_as_mysql_allows_and_differs_only_at_end_1 INT,
  a_name_that_is_as_long_as_mysql_allows_and_differs_only_at_end_2 INT
) PARTITION BY RANGE (`a "b" ``c`` [d]`) (PARTITION p0 VALUES LESS THAN (5), PARTITION p1 VALUES LESS THAN MAXVALUE);

CREATE TABLE a_table_name_that_is_as_long_as_mysql_allows_and_ends_in_digit_1 (
  a VARCHAR(1500), b VARCHAR(1500), c VARCHAR(20000), d VARCHAR(15000), e VARCHAR(15000), f TEXT,
  PRIMARY KEY (a, b), KEY (c(3000)), UNIQUE (f(100))
) CHARACTER SET latin1;
CREATE TABLE a_table_name_that_is_as_long_as_mysql_allows_and_ends_in_digit_2
  LIKE a_table_name_that_is_as_long_as_mysql_allows_and_ends_in_digit_1;

CREATE TABLE draft (old INT, gone INT, note BLOB, KEY (gone, old));
ALTER TABLE draft ADD id BIGINT UNSIGNED NOT NULL FIRST, ADD COLUMN (x INT, y TEXT), DROP gone,
  CHANGE old parent BIGINT UNSIGNED AFTER note, ADD PRIMARY KEY (note(8), id), ALGORITHM = COPY;
ALTER TABLE draft MODIFY y CHAR(2) NOT NULL, ALTER x SET DEFAULT 1;
ALTER TABLE draft RENAME COLUMN x TO z, RENAME INDEX gone TO by_parent, RENAME TO child;
ALTER TABLE child ADD UNIQUE (z);
ALTER TABLE child ADD CONSTRAINT to_parent FOREIGN KEY (parent) REFERENCES every_type (id) ON DELETE SET NULL;
CREATE UNIQUE INDEX pair ON child (y, parent);
CREATE INDEX dropped ON child (y);
DROP INDEX dropped ON child;
CREATE TABLE dropped (n INT);
RENAME TABLE dropped TO still_dropped;
DROP TABLE IF EXISTS still_dropped, never_there;

CREATE VIEW a_view AS SELECT id FROM child;
DELIMITER $$
CREATE TRIGGER a_trigger BEFORE INSERT ON child FOR EACH ROW BEGIN SET NEW.z = 1; SET @a = 'CREATE TABLE'; END$$
DELIMITER ;
INSERT INTO `select` (`a "b" ``c`` [d]`) VALUES (1) /* ; */;
