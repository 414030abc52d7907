"""Whatever the log holds is applied, or is not ours, or stops the job."""

import pytest

from devkit import clients
from support.program import Running, catch_up
from support.values import assert_equal


@pytest.fixture
def synced(source, postgres):
    source.run("""
        CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1);
        CREATE TABLE other (id INT PRIMARY KEY);
    """)
    catch_up(source, postgres, "--exclude-tables", "other*")
    return source


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        ("ALTER TABLE t ADD w INT", "schema changes"),
        ("TRUNCATE t", "schema changes"),
        ("SET binlog_format = STATEMENT; UPDATE t SET v = 9", "logged as a statement"),
        ("SET binlog_row_image = MINIMAL; UPDATE t SET v = 9", "only part of a row"),
        (
            "SET sql_log_bin = 0; ALTER TABLE t MODIFY v BIGINT; SET sql_log_bin = 1;"
            "UPDATE t SET v = 9",
            "column v is not of the type",
        ),
    ],
)
def test_what_cannot_be_followed_stops_the_job(synced, postgres, statements, reason):
    synced.run(f"INSERT INTO t VALUES (2, 2); {statements}; INSERT INTO t (id) VALUES (3)")
    for _ in range(2):
        stopped = catch_up(synced, postgres, expect=3)
        assert reason in stopped.err
        assert "in the binary log at binlog." in stopped.err
        assert postgres.query(f"SELECT * FROM {synced.name}.t ORDER BY id") == [(1, 1), (2, 2)]
    catch_up(synced, postgres, "--recopy", "t")
    assert_equal(synced, postgres, ["t"])


def test_what_is_not_ours_passes(synced, postgres, new_source):
    elsewhere = new_source(synced.server)
    elsewhere.run("SET binlog_format = STATEMENT; CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    synced.run("""
        ALTER TABLE other ADD w INT; CREATE TABLE other_too LIKE t; DROP TABLE other_too;
        CREATE TABLE IF NOT EXISTS t (id INT); CREATE VIEW v AS SELECT * FROM t;
        CREATE TRIGGER bump BEFORE INSERT ON t FOR EACH ROW SET NEW.v = NEW.v + 1;
        ALTER TABLE t DISABLE KEYS; ANALYZE TABLE t; FLUSH BINARY LOGS; FLUSH BINARY LOGS;
        SET binlog_row_image = MINIMAL; INSERT INTO other (id) VALUES (1);
        SET binlog_row_image = FULL; INSERT INTO t VALUES (2, 2);
    """)
    catch_up(synced, postgres)
    assert_equal(synced, postgres, ["t"])


def test_ddl_is_read_in_its_clients_character_set(source, postgres):
    source.query("CREATE TABLE größe (n INT)")
    catch_up(source, postgres)
    source.run("SET NAMES latin1; TRUNCATE größe".encode("latin1"))
    assert "größe" in catch_up(source, postgres, expect=3).err


def test_a_new_table_stops_the_job_and_the_next_run_takes_it(synced, postgres):
    sync = Running("sync", synced, postgres)
    sync.wait_for_line("caught up")
    synced.run("CREATE TABLE late (n INT); INSERT INTO late VALUES (1); UPDATE t SET v = 5")
    assert f"new table {synced.name}.late" in sync.end(expect=3).err
    catch_up(synced, postgres)
    assert_equal(synced, postgres, ["t", "late"])


FAMILY = """
    CREATE TABLE grand (id INT PRIMARY KEY, name TEXT);
    CREATE TABLE parent (id INT PRIMARY KEY, grand INT,
      FOREIGN KEY (grand) REFERENCES grand (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE child (id INT PRIMARY KEY, parent INT,
      FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE SET NULL);
    INSERT INTO grand VALUES (1, 'a'), (2, 'b'); INSERT INTO parent VALUES (1, 1);
    INSERT INTO child VALUES (1, 1);
"""


@pytest.mark.parametrize(
    ("tables", "change", "stops"),
    [
        ("*", "UPDATE grand SET name = 'c'; DELETE FROM child", False),
        ("*", "SET foreign_key_checks = 0; DELETE FROM grand", False),
        ("grand", "DELETE FROM grand", False),
        ("*", "UPDATE grand SET id = 5 WHERE id = 1", True),
        ("child", "UPDATE grand SET name = 'c'", False),
        ("child", "DELETE FROM grand", True),
    ],
)
def test_a_cascade_into_the_job_stops_it(source, postgres, tables, change, stops):
    source.run(FAMILY)
    catch_up(source, postgres, "--tables", tables)
    source.run(change)
    assert ("may cascade" in catch_up(source, postgres, expect=3 if stops else 0).err) == stops
    if not stops:
        assert_equal(source, postgres, None if tables == "*" else [tables])


def test_a_cascade_is_not_hidden_by_renaming_its_table(mysql, postgres):
    mysql.run(FAMILY)
    catch_up(mysql, postgres, "--tables", "child")
    mysql.run("DELETE FROM parent; RENAME TABLE parent TO renamed")
    assert f"--recopy {mysql.name}.child" in catch_up(mysql, postgres, expect=3).err


def test_a_parent_that_cannot_be_read_is_not_taken_to_be_harmless(mysql, postgres):
    mysql.run(f"""{FAMILY}
        CREATE USER {mysql.name}; GRANT SELECT ON child TO {mysql.name};
        GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {mysql.name};
    """)
    limited = clients.as_user(mysql.url, mysql.name, "")
    assert "parent cascade into the job" in catch_up(limited, postgres, expect=4).err


def test_an_engine_that_the_log_does_not_show_is_refused(mysql, postgres):
    mysql.run("CREATE TABLE t (n INT) ENGINE = MyISAM; CREATE TABLE m (n INT) ENGINE = MERGE")
    assert "MRG_MYISAM" in catch_up(mysql, postgres, expect=2).err
    catch_up(mysql, postgres, "--exclude-tables", "m")


def test_a_server_that_ignores_letter_case_in_names(own_server, new_source, postgres):
    source = new_source(own_server("mariadb", "--lower-case-table-names=1"))
    source.query("CREATE TABLE ÜBERSICHT (n INT)")
    catch_up(source, postgres)
    source.query("INSERT INTO Übersicht VALUES (1)")
    catch_up(source, postgres)
    assert_equal(source, postgres)
    source.query(f"TRUNCATE {source.name.upper()}.Übersicht")
    assert "schema changes" in catch_up(source, postgres, expect=3).err


def test_an_xa_transaction_waits_across_a_restart(synced, postgres):
    for name, row in (("kept", 2), ("undone", 3)):
        xa = f"'{synced.name} {name}'"
        synced.run(f"XA START {xa}; INSERT INTO t VALUES ({row}, 0); XA END {xa}; XA PREPARE {xa}")
    try:
        synced.run("FLUSH BINARY LOGS; UPDATE t SET v = v + 1 WHERE id = 1")
        catch_up(synced, postgres)
        assert_equal(synced, postgres, ["t"])
    finally:
        synced.run(f"XA COMMIT '{synced.name} kept'; XA ROLLBACK '{synced.name} undone'")
    assert catch_up(synced, postgres, "--json").json["this_run"]["changes"] == 1
    assert_equal(synced, postgres, ["t"])


def test_an_xa_transaction_from_before_the_job_stops_it(source, postgres):
    xa = f"'{source.name}'"
    source.query("CREATE TABLE t (id INT PRIMARY KEY)")
    source.run(f"XA START {xa}; INSERT INTO t VALUES (1); XA END {xa}; XA PREPARE {xa}")
    try:
        catch_up(source, postgres)
    finally:
        source.query(f"XA COMMIT {xa}")
    assert "prepared before the job began" in catch_up(source, postgres, expect=3).err


def test_rows_that_mariadb_logs_and_then_undoes(mariadb, postgres):
    mariadb.run("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE m (n INT) ENGINE = MyISAM")
    catch_up(mariadb, postgres)
    mariadb.run("""
        BEGIN; INSERT INTO t VALUES (1); SAVEPOINT `a b`; INSERT INTO t VALUES (2);
        INSERT INTO m VALUES (1); ROLLBACK TO `A B`; INSERT INTO t VALUES (3); COMMIT;
    """)
    file = mariadb.query("SHOW MASTER STATUS")[0][0]
    assert any("ROLLBACK TO" in row[5] for row in mariadb.query(f"SHOW BINLOG EVENTS IN '{file}'"))
    catch_up(mariadb, postgres)
    assert_equal(mariadb, postgres)


def test_compressed_events_without_checksums(own_server, new_source, postgres):
    options = ("--log-bin-compress", "--log-bin-compress-min-len=10", "--binlog-checksum=NONE")
    source = new_source(own_server("mariadb", *options))
    source.query("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)")
    catch_up(source, postgres)
    source.fill("t", 9, "n, REPEAT('ab', 500)")
    source.run("UPDATE t SET id = -id; SET GLOBAL binlog_checksum = CRC32; DELETE FROM t LIMIT 2")
    catch_up(source, postgres)
    assert_equal(source, postgres)
    source.query("ALTER TABLE t ADD a_name_that_is_long_enough_to_be_compressed INT")
    assert "schema changes" in catch_up(source, postgres, expect=3).err


def test_an_unknown_event_stops_the_job(own_server, new_source, postgres):
    server = own_server("mariadb", "--binlog-checksum=NONE")
    source = new_source(server)
    source.query("CREATE TABLE t (id INT PRIMARY KEY)")
    catch_up(source, postgres)
    source.run("INSERT INTO t VALUES (1); FLUSH BINARY LOGS")
    events = source.query("SHOW BINLOG EVENTS")
    file, offset = next(event[:2] for event in reversed(events) if "Write_rows" in event[2])
    with (server.data / file).open("r+b") as log:
        log.seek(int(offset) + 4)
        log.write(bytes([99]))
    assert "unknown type 99" in catch_up(source, postgres, expect=3).err
