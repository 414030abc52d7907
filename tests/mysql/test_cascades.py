"""What foreign keys do, and the log leaves out, is done on the target."""

import pytest

from devkit import clients
from support.program import catch_up, job, run
from support.values import assert_equal

FAMILY = """
    CREATE TABLE grand (id INT PRIMARY KEY, name TEXT);
    CREATE TABLE parent (id INT PRIMARY KEY, grand INT,
      FOREIGN KEY (grand) REFERENCES grand (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE child (id INT PRIMARY KEY, parent INT,
      FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE SET NULL);
    INSERT INTO grand VALUES (1, 'a'), (2, 'b'); INSERT INTO parent VALUES (1, 1), (2, 2);
    INSERT INTO child VALUES (1, 1), (2, 2);
"""


def resynced(ended):
    return [line.split()[0].split(".")[1] for line in ended.err.splitlines() if "resynced" in line]


@pytest.mark.parametrize(
    ("tables", "change", "again"),
    [
        ("*", "SET foreign_key_checks = 0; DELETE FROM grand", []),
        ("*", "UPDATE grand SET id = id + 1 ORDER BY id DESC; DELETE FROM grand LIMIT 1", []),
        ("*", "SET binlog_row_image = MINIMAL; UPDATE grand SET name = ''; DELETE FROM grand", []),
        (
            "*",
            "ALTER TABLE grand CHANGE id k INT; RENAME TABLE grand TO g; DELETE FROM g",
            [],
        ),
        ("*", "ALTER TABLE child DROP FOREIGN KEY child_ibfk_1; DELETE FROM grand", []),
        ("parent,child", "DELETE FROM grand WHERE id = 1", []),
        ("child", "UPDATE grand SET name = 'c', id = id + 5", []),
        ("child", "DELETE FROM grand WHERE id = 1", ["child"]),
        ("child", "DELETE FROM parent; RENAME TABLE parent TO renamed", ["child"]),
    ],
)
def test_three_generations(source, postgres, tables, change, again):
    source.run(FAMILY)
    catch_up(source, postgres, "--tables", tables)
    source.run(change)
    assert resynced(catch_up(source, postgres)) == again
    assert_equal(source, postgres, None if tables == "*" else tables.split(","))


def test_every_target_ends_equal(mysql, target):
    mysql.run(FAMILY)
    catch_up(mysql, target)
    mysql.run("DELETE FROM grand WHERE id = 1; UPDATE grand SET id = 7")
    again = resynced(catch_up(mysql, target))
    assert again == ([] if target.capabilities(mysql)["looks_up_rows"] else ["parent", "child"])
    assert_equal(mysql, target)


@pytest.mark.parametrize("odd", ["ABC", "aBc ", "àbc"])
@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
def test_keys_match_under_the_sources_collation(source, new_target, kind, odd):
    target = new_target(kind)
    source.run("""
        CREATE TABLE p (n INT, code VARCHAR(9) COLLATE utf8mb4_general_ci, PRIMARY KEY (n, code));
        CREATE TABLE c (n INT, code VARCHAR(9) COLLATE utf8mb4_general_ci,
          FOREIGN KEY (n, code) REFERENCES p (n, code) ON DELETE CASCADE ON UPDATE CASCADE);
        INSERT INTO p VALUES (1, 'abc'), (1, 'abd'), (2, 'abc'), (3, 'x');
        INSERT INTO c VALUES (1, 'abc'), (1, 'abc'), (1, 'ABD'), (3, 'X');
    """)
    catch_up(source, target)
    source.run(f"""
        DELETE FROM p WHERE n = 3; INSERT INTO c VALUES (1, '{odd}'), (2, '{odd}');
        DELETE FROM p WHERE n = 1 AND code = 'abc'; UPDATE p SET code = 'new' WHERE n = 2;
    """)
    assert resynced(catch_up(source, target)) == []
    assert target.select(source, "c", "n, code") == [(1, "ABD"), (2, "new")]


def test_two_parents_swap_names(source, postgres):
    source.run("""
        CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a;
        CREATE TABLE c (x INT, y INT, FOREIGN KEY (x) REFERENCES a (id) ON DELETE SET NULL,
          FOREIGN KEY (y) REFERENCES b (id) ON DELETE SET NULL);
        INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO c VALUES (1, 1);
    """)
    catch_up(source, postgres)
    source.run("RENAME TABLE a TO t, b TO a, t TO b; DELETE FROM a")
    assert resynced(catch_up(source, postgres)) == []
    assert postgres.select(source, "c", "x, y") == [(1, None)]


def test_a_parent_is_renamed_before_its_childs_definition_is_read(mysql, postgres):
    """The start lies before the swap, and the catalog is of after it."""
    mysql.run(f"{FAMILY} CREATE TABLE other LIKE parent")
    start = mysql.gtids()
    run("copy", mysql, postgres, "--name", "load")
    postgres.query("DROP SCHEMA _rowferry CASCADE")
    mysql.query("RENAME TABLE parent TO t, other TO parent, t TO other")
    ended = catch_up(mysql, postgres, "--no-copy", "--start-position", start, "--tables", "child")
    assert resynced(ended) == ["child"]
    mysql.query("DELETE FROM other")
    catch_up(mysql, postgres)
    assert_equal(mysql, postgres, ["child"])


def test_a_tree_in_a_new_table(source, postgres):
    source.query("CREATE TABLE first (id INT PRIMARY KEY)")
    catch_up(source, postgres)
    source.run("""
        CREATE TABLE tree (id INT PRIMARY KEY, up INT, pad TEXT);
        ALTER TABLE tree ADD FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE;
    """)
    source.fill("tree", 4000, "n, NULL, REPEAT('x', 2000)")
    source.run("UPDATE tree SET up = id DIV 3 WHERE id > 2; DELETE FROM tree WHERE id = 1")
    assert resynced(catch_up(source, postgres)) == []
    assert_equal(source, postgres)


def test_rows_that_a_filter_leaves_out_have_children_too(mysql, postgres):
    mysql.run(FAMILY)
    catch_up(mysql, postgres, *job("rules: {parent: {where: id > 1}}"))
    mysql.query("DELETE FROM grand")
    assert resynced(catch_up(mysql, postgres)) == ["child"]
    assert postgres.select(mysql, "child", "id, parent") == [(1, None), (2, None)]
    run("verify", mysql, postgres)


def test_a_parent_that_cannot_be_read_is_not_taken_to_be_harmless(mysql, postgres):
    mysql.run(f"""{FAMILY}
        CREATE USER {mysql.name}; GRANT SELECT ON child TO {mysql.name};
        GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {mysql.name};
    """)
    limited = clients.as_user(mysql.url, mysql.name, "")
    assert "parent cascade into the job" in catch_up(limited, postgres, expect=4).err
