"""Each kind of target, through its own client. Adding one to TARGETS puts it in every suite."""

import re
import sqlite3
from contextlib import suppress

import psycopg2
import pytest

from devkit import clients
from support.cql_values import parse_json, period
from support.keyspace import Keyspace
from support.program import run


def quote(name):
    return '"' + name.replace('"', '""') + '"'


class Target:
    """Tests speak to it in the statements that SQL and CQL share."""

    has_defaults = True

    def capabilities(self, source):
        """As rowferry declares them."""
        return run("status", source, self, "--json").json["target"]

    def need(self, source, capability):
        if not self.capabilities(source)[capability]:
            pytest.skip(f"the target does not declare {capability}")

    def least_key(self, source):
        """What a MySQL table without a key needs after its columns, to be copied here."""
        return "" if self.capabilities(source)["holds_keyless_tables"] else ", k SERIAL INVISIBLE"

    def select(self, source, table, columns):
        return sorted(self.query(f"SELECT {columns} FROM {self.table(source.name, table)}"))

    def count(self, source, table):
        return self.query(f"SELECT count(*) FROM {self.table(source.name, table)}")[0][0]


class Postgres(Target):
    def __init__(self, name, _folder, find_server):
        self.server, self.name = find_server(), name
        self.url = clients.new_postgres_database(self.server.url, name)
        self.reconnect()

    def reconnect(self):
        self.cursor = clients.postgres(self.url)

    def close(self):
        with suppress(psycopg2.Error):
            self.cursor.connection.close()
            clients.postgres(self.server.url).execute(f"DROP DATABASE {self.name} WITH (FORCE)")

    def query(self, sql):
        self.cursor.execute(sql)
        return self.cursor.fetchall() if self.cursor.description else []

    def table(self, database, table):
        return f"{quote(database)}.{quote(table)}"

    def create(self, source, table, columns):
        self.query(f"CREATE SCHEMA IF NOT EXISTS {quote(source.name)}")
        self.query(f"CREATE TABLE {self.table(source.name, table)} ({columns})")

    def case_blind_collation(self):
        self.query(
            "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', "
            "deterministic = false)"
        )
        return "blind"

    def rows(self, database, table, columns):
        name = self.table(database, table)
        self.query(f"SELECT * FROM {name} LIMIT 0")
        types = {column.name: column.type_code for column in self.cursor.description}
        boolean, bytea, inet, bit = 16, 17, 869, 1560
        exact = {boolean: "{}::int", bytea: "{}", inet: "host({})", bit: "bit_number({})"}
        self.query(
            "CREATE OR REPLACE FUNCTION bit_number(bits varbit) RETURNS numeric STRICT RETURN "
            "(SELECT sum(substr(bits::text, i, 1)::int * 2::numeric ^ (length(bits) - i))::"
            "numeric(20) FROM generate_series(1, length(bits)) i)"
        )
        values = (exact.get(types[column], "{}::text").format(quote(column)) for column in columns)
        return self.query(f"SELECT {', '.join(values)} FROM {name}")

    def indexes(self, source, table):
        """Each index as (is it the key, is it unique, its columns)."""
        self.cursor.execute(
            "SELECT indisprimary, indisunique, ARRAY(SELECT pg_get_indexdef(indexrelid, i, true) "
            "FROM generate_series(1, indnatts) i) FROM pg_index WHERE indrelid = %s::regclass",
            (self.table(source.name, table),),
        )
        return sorted(self.cursor.fetchall())

    def required_columns(self, source, table):
        self.cursor.execute(
            "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 "
            "AND attnotnull ORDER BY attnum",
            (self.table(source.name, table),),
        )
        return [name for (name,) in self.cursor.fetchall()]

    def contents(self):
        """Every table and its rows."""
        tables = self.query(
            "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables "
            "WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
        )
        return {t: sorted(self.query(f"SELECT t::text FROM {t} t")) for (t,) in tables}

    def set_state(self, key, value):
        self.cursor.execute("UPDATE _rowferry.state SET value = %s WHERE key = %s", (value, key))

    def set_owner(self, owner):
        self.cursor.execute("UPDATE _rowferry.jobs SET owner = %s", (owner,))


class Sqlite(Target):
    def __init__(self, name, folder, _find_server):
        self.path = folder / f"{name}.sqlite"
        self.url = f"sqlite:{self.path}"
        self.home_database = None

    def close(self):
        pass

    def query(self, sql, *parameters):
        connection = sqlite3.connect(self.path, timeout=60, isolation_level=None)
        try:
            return connection.execute(sql, parameters).fetchall()
        finally:
            connection.close()

    def table(self, database, table):
        """Tables outside the URL's database have their own as a prefix."""
        at_home = self.home_database in (None, database)
        return quote(table if at_home else f"{database}_{table}")

    def create(self, source, table, columns):
        self.query(f"CREATE TABLE {self.table(source.name, table)} ({columns})")

    def case_blind_collation(self):
        return "NOCASE"

    def rows(self, database, table, columns):
        values = ", ".join(f"t.{quote(column)}" for column in columns)
        return self.query(f"SELECT {values} FROM {self.table(database, table)} t")

    def indexes(self, _source, table):
        key = self.query("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table)
        found = [(True, True, [name for (name,) in key])] if key else []
        listed = "SELECT name, [unique] FROM pragma_index_list(?) WHERE origin = 'c'"
        for index, unique in self.query(listed, table):
            columns = self.query("SELECT name FROM pragma_index_info(?)", index)
            found.append((False, bool(unique), [name for (name,) in columns]))
        return sorted(found)

    def required_columns(self, _source, table):
        listed = self.query("SELECT name FROM pragma_table_info(?) WHERE [notnull]", table)
        return [name for (name,) in listed]

    def contents(self):
        if not self.path.exists():
            return {}
        tables = self.query("SELECT name FROM sqlite_schema WHERE type = 'table'")
        return {t: sorted(map(repr, self.query(f"SELECT * FROM {quote(t)}"))) for (t,) in tables}

    def set_state(self, key, value):
        self.query("UPDATE _rowferry SET value = ? WHERE key = ?", value, key)

    def set_owner(self, owner):
        self.set_state("owner", owner)


class Cassandra(Keyspace, Target):
    has_defaults = False

    def __init__(self, name, _folder, find_server):
        super().__init__(find_server(), name, create=False)
        self.home_database = None

    def name_of(self, database, table):
        """As in SQLite. A name that is not a word is made one, and ends in a hash."""
        name = table if self.home_database in (None, database) else f"{database}_{table}"
        word = re.sub(r"\W", "_", name)
        return name if word == name else next(t for t in self.tables() if t.startswith(word))

    def table(self, database, table):
        return self.path(self.name_of(database, table))

    def create(self, source, table, columns):
        self.create_keyspace()
        self.query(f"CREATE TABLE {self.table(source.name, table)} ({columns})")

    def case_blind_collation(self):
        pytest.skip("Cassandra has no collations")

    def rows(self, database, table, columns):
        def as_clock(text):
            seconds = period(text)[2]
            return f"{'-' if seconds < 0 else ''}0:0:{abs(seconds)}"

        spell = {
            "blob": lambda text: bytes.fromhex(text[2:]),
            "timestamp": lambda text: text.removesuffix("Z"),
            "duration": as_clock,
            "inet": lambda text: bytes.fromhex(text[2:]),
        }
        types = {c.name: c.type.name for c in self.columns(self.name_of(database, table))}
        # The server would print ::ffff:1.2.3.4 as 1.2.3.4.
        exact = (f"inetAsBlob({quote(c)})" if types[c] == "inet" else quote(c) for c in columns)
        listed = f"SELECT JSON {', '.join(exact)} FROM {self.table(database, table)}"
        return [
            tuple(
                value if value is None else spell.get(types[column], lambda same: same)(value)
                for column, value in zip(columns, parse_json(text).values(), strict=True)
            )
            for (text,) in self.query(listed)
        ]

    def indexes(self, _source, table):
        listed = self.schema("columns", "kind, position, column_name", table)
        key = sorted((kind == "clustering", at, name) for kind, at, name in listed if at >= 0)
        return [(True, True, [name for *_, name in key])]

    def contents(self):
        """But for the lease, which a running process keeps renewing."""
        held = {t: self.query(f"SELECT * FROM {self.path(t)}") for t in self.tables()}
        if self.schema("tables", "id", "_rowferry"):
            held[""] = self.query(f"SELECT job, owner, key, value FROM {self.path('_rowferry')}")
        return held

    def update_job(self, change, value, row=""):
        state = self.path("_rowferry")
        ((job,),) = self.query(f"SELECT DISTINCT job FROM {state}")
        self.query(f"UPDATE {state} SET {change} = %s WHERE job = %s {row} IF EXISTS", value, job)

    def set_state(self, key, value):
        self.update_job("value", value, f"AND key = '{key}'")

    def set_owner(self, owner):
        self.update_job("owner", owner)


TARGETS = {"postgres": Postgres, "sqlite": Sqlite, "cassandra": Cassandra}
