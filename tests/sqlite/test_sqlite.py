"""What is particular to SQLite as a target."""

import pytest

from support.program import catch_up
from support.values import assert_equal


@pytest.fixture
def sqlite(mysql, new_target):
    mysql.run("CREATE TABLE t (id INT PRIMARY KEY, v INT, KEY (v)); INSERT INTO t VALUES (1, 1)")
    target = new_target("sqlite")
    catch_up(mysql, target)
    return target


def test_a_rebuild_keeps_the_users_columns_as_they_were_declared(mysql, sqlite):
    mine = """"a, (b" TEXT /* why, not */ NOT NULL DEFAULT 'it''s, )' CHECK ("a, (b" <> '')"""
    sqlite.query(f"ALTER TABLE t ADD {mine}")
    sqlite.query("ALTER TABLE t ADD twice INTEGER AS (v * 2)")
    sqlite.query('CREATE VIEW seen AS SELECT id, "a, (b", twice FROM t')
    sqlite.query("""UPDATE t SET "a, (b" = 'kept'""")
    mysql.query("ALTER TABLE t MODIFY v INT NOT NULL")
    catch_up(mysql, sqlite)
    assert "v" in sqlite.required_columns(mysql, "t")
    assert sqlite.query("SELECT * FROM seen") == [(1, "kept", 2)]
    assert mine in sqlite.query("SELECT sql FROM sqlite_schema WHERE name = 't'")[0][0]


def test_a_table_that_is_rebuilt_keeps_the_users_indexes_and_triggers(mysql, sqlite):
    sqlite.query("CREATE INDEX mine ON t (v + 1)")
    sqlite.query("CREATE TRIGGER noted AFTER DELETE ON T BEGIN SELECT old.v; END")
    listed = "SELECT name, sql FROM sqlite_schema WHERE type IN ('index', 'trigger') ORDER BY name"
    before = sqlite.query(listed)
    mysql.query("ALTER TABLE t MODIFY v INT NOT NULL")
    catch_up(mysql, sqlite)
    assert "v" in sqlite.required_columns(mysql, "t")
    assert sqlite.query(listed) == before
    assert_equal(mysql, sqlite)


@pytest.mark.parametrize(
    ("addition", "named"),
    [
        ("CREATE VIEW mine AS SELECT id FROM t", "the view mine"),
        ("CREATE TRIGGER mine AFTER DELETE ON t BEGIN SELECT 1; END", "the trigger mine"),
        ("CREATE TABLE mine (id REFERENCES t)", "a foreign key of mine"),
    ],
)
def test_a_dropped_table_with_an_addition_stays(mysql, sqlite, addition, named):
    sqlite.query(addition)
    mysql.run("CREATE TABLE other (id INT PRIMARY KEY); DROP TABLE t")
    assert named in catch_up(mysql, sqlite).err
    assert sqlite.count(mysql, "t") == 1
