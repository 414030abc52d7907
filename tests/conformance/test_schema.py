"""What every target makes of a table, and of one that it already has."""

import pytest

from support.program import catch_up, run
from support.values import assert_equal


@pytest.mark.parametrize("command", [["copy"], ["sync", "--until-caught-up"]], ids=lambda c: c[0])
def test_keys_not_null_and_indexes_are_carried_over(source, target, command):
    source.run("""
        CREATE TABLE t (a INT, b VARCHAR(9), c INT NOT NULL, d INT DEFAULT 5, e TEXT,
          PRIMARY KEY (b, a), UNIQUE (d), KEY pair (c, d), FULLTEXT words (e));
        CREATE TABLE u (code INT NOT NULL UNIQUE, d INT, KEY pair (d));
        CREATE VIEW v AS SELECT 1;
    """)
    result = run(*command, source, target, "--json").json
    assert target.indexes(source, "t") == [
        (False, False, ["c", "d"]),
        (False, True, ["d"]),
        (True, True, ["b", "a"]),
    ]
    assert target.indexes(source, "u") == [(False, False, ["d"]), (True, True, ["code"])]
    assert target.required_columns(source, "t") == ["a", "b", "c"]
    left = result["not_carried_over"]
    assert left["defaults"] == [f"{source.name}.t.d"]
    assert left["views"] == [f"{source.name}.v"]
    assert left["full-text, spatial and expression indexes"] == [f"{source.name}.t.words"]


@pytest.fixture
def filled(mysql):
    mysql.run(
        "CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )
    return mysql


def rows(source, target):
    return target.query(f"SELECT * FROM {target.table(source.name, 't')} ORDER BY id")


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("truncate", [(1, "a"), (2, "b")]), ("merge", [(1, "a"), (2, "b"), (3, "theirs")])],
)
def test_someone_elses_rows_are_refused_unless_the_user_decides(filled, target, choice, expected):
    filled.query("CREATE TABLE another (id INT)")
    target.create(filled, "t", "id integer PRIMARY KEY, v text")
    target.query(f"INSERT INTO {target.table(filled.name, 't')} VALUES (2, 'old'), (3, 'theirs')")
    before = target.contents()
    assert "--if-exists" in run("copy", filled, target, expect=3).err
    assert target.contents() == before
    run("copy", filled, target, "--if-exists", choice)
    assert rows(filled, target) == expected


def test_an_empty_table_is_used_as_it_is(filled, target):
    target.create(filled, "t", "mine text DEFAULT 'x', v text, id smallint PRIMARY KEY")
    catch_up(filled, target)
    target.query(f"UPDATE {target.table(filled.name, 't')} SET mine = 'kept'")
    filled.run("UPDATE t SET v = 'c'; DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 'd')")
    catch_up(filled, target)
    assert rows(filled, target) == [("kept", "c", 2), ("x", "d", 3)]
    run("verify", filled, target)


@pytest.mark.parametrize("columns", ["id integer", "id integer, v real"])
def test_a_table_that_cannot_hold_the_rows_is_refused(filled, target, columns):
    target.create(filled, "t", columns)
    before = target.contents()
    assert "drop it" in run("copy", filled, target, expect=3).err
    assert target.contents() == before


@pytest.mark.parametrize("damage", ["DROP TABLE {}", "ALTER TABLE {} DROP COLUMN v"])
def test_a_damaged_table_is_noticed_and_can_be_copied_again(filled, target, damage):
    catch_up(filled, target)
    target.query(damage.format(target.table(filled.name, "t")))
    assert "--recopy" in catch_up(filled, target, expect=3).err
    run("verify", filled, target, expect=1)
    catch_up(filled, target, "--recopy", "t")
    assert_equal(filled, target)


def test_several_databases(new_source, target):
    home = new_source()
    east, west = (new_source(name=f"{home.name}_{side}") for side in ("east", "west"))
    for source in (home, east, west):
        source.run("CREATE TABLE orders (id INT PRIMARY KEY); CREATE TABLE tmp (id INT)")
    chosen = ["--tables", f"ord%,{home.name}_*.*", "--exclude-tables", "*_west.tmp"]
    listed = catch_up(home, target, *chosen, "--json").json["tables"]
    assert [table["name"].removeprefix(home.name) for table in listed] == [
        ".orders",
        "_east.orders",
        "_east.tmp",
        "_west.orders",
    ]
    for number, source in enumerate((home, east, west)):
        source.run(f"INSERT INTO orders VALUES ({number}); INSERT INTO tmp VALUES (9)")
    catch_up(home, target)  # The job remembers its tables.
    target.home_database = home.name
    assert_equal(home, target, ["orders"])
    assert_equal(east, target)
    assert_equal(west, target, ["orders"])
    run("verify", home, target)


def test_an_earlier_copy_may_be_kept_under_another_name(filled, target):
    filled.query("CREATE INDEX by_v ON t (v(3))")
    run("copy", filled, target)
    target.query(f"ALTER TABLE {target.table(filled.name, 't')} RENAME TO kept")
    run("copy", filled, target, "--recopy", "t")
    assert len(target.indexes(filled, "t")) == len(target.indexes(filled, "kept")) == 2
