"""What the suites ask of a target's own client."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

import pytest

from support.program import run


@dataclass
class Declared:
    name: str
    type: str  # smallint, int, bigint, float or text.
    is_key: bool


def declared(columns):
    """Reads the columns that tests give to `create`, such as "id int PRIMARY KEY, v text"."""
    found = re.findall(r"(\w+) (\w+)([^,]*)", columns)
    return [Declared(name, kind, "PRIMARY KEY" in rest) for name, kind, rest in found]


class Target(ABC):
    """Made with a name, a folder and a function that finds its server. It has a `url`.

    A `source` is anything with a `name`, the database's.
    """

    server_kind = None  # In devkit.servers, if that is not the target's own kind.
    met = "the engine"  # For the capabilities page.
    # CI runs the tests with this mark, or with None all of them, and --long the rest.
    mark_for_ci = "core"
    is_variant = False  # Of another kind, whose capabilities it has. Its suite needs --long.
    changes_rows = True  # Otherwise a test that needs sync or load is skipped.
    has_defaults = True
    parses_json = True  # Otherwise an escape in it is just text.
    holds_empty_values = True
    holds_wide_keys = True
    has_columns = True  # Whether a table has them apart from its rows.
    # For a type of support.every_type, the values there that the target must refuse.
    out_of_range = {}
    left_out = {}  # More, which only its stand-in cannot hold, or only MariaDB has.
    has_64_bit_integers = True  # Otherwise `create` makes a bigint a wider number.
    variables = {}  # For rowferry's environment.
    # Why a table never counts as free of additions, in the words of the message. None if it can.
    always_loses = None
    # Of "key", "retype", "drop" (of a column) and "relax" (of NOT NULL): what needs a new table.
    cannot_alter = ()
    home_database = None  # The URL's, once a test copies several.

    @property
    def holds_negative_zero(self):
        return "-0e0" not in self.out_of_range.get("DOUBLE", ())

    def capabilities(self, source):
        """As rowferry declares them."""
        if not hasattr(self, "declared_capabilities"):
            self.declared_capabilities = run("status", source, self, "--json").json["target"]
        return self.declared_capabilities

    def need(self, source, capability):
        if not self.capabilities(source)[capability]:
            pytest.skip(f"the target does not declare {capability}")

    def need_columns(self):
        if not self.has_columns:
            pytest.skip("the target's tables have no columns of their own")

    def need_nul_in_text(self):
        """Skips a test where the target holds it, and its stand-in does not."""
        return

    def least_key(self, source):
        """What a MySQL table without a key needs after its columns, to be copied here."""
        return "" if self.capabilities(source)["holds_keyless_tables"] else ", k SERIAL INVISIBLE"

    def case_blind_collation(self):
        pytest.skip("the target has no collations")

    def indexes(self, source, table):
        """Each index as (is it the key, is it unique, its columns), sorted."""
        raise NotImplementedError

    def required_columns(self, source, table):
        raise NotImplementedError

    def add_column(self, source, table, column):
        """Of text."""
        raise NotImplementedError

    def drop_column(self, source, table, column):
        raise NotImplementedError

    def add_index(self, source, table, column, unique=False):
        """Named by_hand. Only where the target holds indexes."""
        raise NotImplementedError

    def history(self, source, table):
        """A list that only grows, where a client can read a table's earlier versions."""
        return []

    def rename(self, source, table, new_name):
        raise NotImplementedError

    @abstractmethod
    def close(self): ...

    @abstractmethod
    def create(self, source, table, columns):
        """As a user would. See `declared`."""

    @abstractmethod
    def drop(self, source, table): ...

    @abstractmethod
    def insert(self, source, table, **row): ...

    @abstractmethod
    def update(self, source, table, key, **changes):
        """Of the one row that has the values of `key`, a dict."""

    @abstractmethod
    def delete(self, source, table, **key): ...

    @abstractmethod
    def select(self, source, table, columns):
        """Sorted tuples of integers and text, for columns such as "id, v"."""

    @abstractmethod
    def count(self, source, table): ...

    @abstractmethod
    def rows(self, database, table, columns):
        """Values of any type, as support.values and support.cql_values read them."""

    @abstractmethod
    def contents(self):
        """Every table and its rows, and the job's state but for a lease that is being renewed."""

    @abstractmethod
    def set_state(self, key, value): ...

    @abstractmethod
    def set_owner(self, owner):
        """Does what another process does when it takes the job over."""


class SqlTarget(Target):
    """One that understands the statements that SQL and CQL share."""

    @abstractmethod
    def query(self, sql): ...

    @abstractmethod
    def table(self, database, table):
        """Its name in a statement."""

    def quote(self, name):
        """For a name that is a word in lower case."""
        return name

    def literal(self, value):
        return "NULL" if value is None else repr(value)

    def pairs(self, values, separator):
        return separator.join(f"{name} = {self.literal(value)}" for name, value in values.items())

    def alter(self, source, table, change):
        self.query(f"ALTER TABLE {self.table(source.name, table)} {change}")

    def drop(self, source, table):
        self.query(f"DROP TABLE {self.table(source.name, table)}")

    def rename(self, source, table, new_name):
        self.alter(source, table, f"RENAME TO {new_name}")

    def add_column(self, source, table, column):
        self.alter(source, table, f"ADD {column} text")

    def drop_column(self, source, table, column):
        self.alter(source, table, f"DROP {column}")

    def add_index(self, source, table, column, unique=False):
        on = f"{self.table(source.name, table)} ({self.quote(column)})"
        self.query(f"CREATE {'UNIQUE ' * unique}INDEX {self.quote('by_hand')} ON {on}")

    def insert(self, source, table, **row):
        names, values = ", ".join(row), ", ".join(map(self.literal, row.values()))
        self.query(f"INSERT INTO {self.table(source.name, table)} ({names}) VALUES ({values})")

    def update(self, source, table, key, **changes):
        changed, where = self.pairs(changes, ", "), self.pairs(key, " AND ")
        self.query(f"UPDATE {self.table(source.name, table)} SET {changed} WHERE {where}")

    def delete(self, source, table, **key):
        self.query(f"DELETE FROM {self.table(source.name, table)} WHERE {self.pairs(key, ' AND ')}")

    def select(self, source, table, columns):
        return sorted(self.query(f"SELECT {columns} FROM {self.table(source.name, table)}"))

    def count(self, source, table):
        return self.query(f"SELECT count(*) FROM {self.table(source.name, table)}")[0][0]
