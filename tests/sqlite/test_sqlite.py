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


def test_a_generated_column_of_the_users_is_not_dropped(mysql, sqlite):
    sqlite.query("ALTER TABLE t ADD COLUMN twice INT AS (v * 2)")
    mysql.query("ALTER TABLE t MODIFY v INT NOT NULL")
    assert "columns that you have added" in catch_up(mysql, sqlite, expect=3).err
    assert sqlite.query("SELECT twice FROM t") == [(2,)]
