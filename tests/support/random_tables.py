"""Seeded tables of any shape, in MySQL and in CQL, with values that every target has room for."""

import json
import random

from support import cql_rows

LETTERS = {"ascii": "aB '\"\\%_,;<", "latin1": "aé€'\\", "utf8mb4": "aB'\"\\\n\t€😀{"}


def spelled(text):
    return f"_utf8mb4 X'{text.encode().hex()}'"


class MySqlTypes:
    """Each method gives a type, and a function that gives literals of it."""

    def __init__(self, dice):
        self.dice = dice

    def whole(self):
        name, bits = self.dice.choice(
            [("TINYINT", 8), ("SMALLINT", 16), ("MEDIUMINT", 24), ("INT", 32), ("BIGINT", 64)]
        )
        shift = self.dice.choice([0, 1 << (bits - 1)])
        return name + " UNSIGNED" * bool(shift), lambda: cql_rows.whole(self.dice, bits) + shift

    def decimal(self, most=65):
        digits = self.dice.randint(1, most)
        scale = self.dice.randint(0, min(digits, 30))

        def value():
            number = self.dice.choice([10**digits - 1, self.dice.randrange(10**digits), 0, 1])
            return f"'{self.dice.choice('-+')}{number}e-{scale}'"

        return f"DECIMAL({digits},{scale})", value

    def real(self):
        name, code = self.dice.choice([("FLOAT", "f"), ("DOUBLE", "d")])
        return name, lambda: f"{cql_rows.real(self.dice, code) + 0.0:.17e}"

    def bits(self):
        count = self.dice.randint(1, 64)
        return f"BIT({count})", lambda: self.dice.getrandbits(count)

    def date(self):
        return "DATE", lambda: f"'{cql_rows.day(self.dice)}'"

    def time(self):
        dice, scale = self.dice, self.dice.randint(0, 6)
        name, start = dice.choice(
            [
                ("DATETIME({})", lambda: f"{cql_rows.day(dice)} {dice.randrange(24)}"),
                ("TIMESTAMP({})", lambda: f"{dice.randint(1971, 2037)}-03-28 {dice.randrange(24)}"),
                ("TIME({})", lambda: dice.randint(-837, 837)),
            ]
        )
        return name.format(
            scale
        ), lambda: f"'{start()}{cql_rows.second(dice)[2:]}.{dice.randrange(10**scale):0{scale}}'"

    def text(self):
        dice, charset, size = self.dice, self.dice.choice([*LETTERS]), self.dice.randint(1, 60)
        name = dice.choice([f"CHAR({size})", f"VARCHAR({size})", "TINYTEXT", "MEDIUMTEXT"])
        return f"{name} CHARACTER SET {charset}", lambda: spelled(
            "".join(dice.choices(LETTERS[charset], k=dice.choice([0, size - 1, size // 2]))) + "z"
        )

    def word(self):
        return "VARCHAR(20)", lambda: spelled(f"k'é{self.dice.getrandbits(32)}")

    def binary(self):
        size = self.dice.randint(1, 40)
        name = self.dice.choice([f"BINARY({size})", f"VARBINARY({size})", "BLOB"])
        return name, lambda: f"X'{self.dice.randbytes(self.dice.randint(1, size)).hex()}'"

    def labels(self):
        count, name = self.dice.randint(1, 12), self.dice.choice(["ENUM", "SET"])
        labels = ", ".join(f"'it''s é{n}'" for n in range(count))
        most = count if name == "ENUM" else 2**count - 1
        return f"{name}({labels})", lambda: self.dice.randint(1, most)

    def document(self):
        def value(depth):
            scalars = [None, True, cql_rows.whole(self.dice, 64), 0.5, 'é"\\\n']
            if depth == 0 or self.dice.random() < 0.3:
                return self.dice.choice(scalars)
            items = [value(depth - 1) for _ in range(self.dice.randrange(4))]
            return self.dice.choice([items, {f"k {n}": item for n, item in enumerate(items)}])

        return "JSON", lambda: spelled(json.dumps([value(3)]))

    def for_a_key(self):
        return self.dice.choice([self.whole, self.word, self.date, lambda: self.decimal(28)])()

    def any(self):
        numbers = [self.whole, self.decimal, self.real, self.bits, self.date, self.time]
        return self.dice.choice([*numbers, self.text, self.binary, self.labels, self.document])()


class MySqlTable:
    def __init__(self, source, name, seed):
        self.source, self.name, self.dice = source, name, random.Random(seed)
        types = MySqlTypes(self.dice)
        key = {f"k{n}": types.for_a_key() for n in range(self.dice.randint(1, 3))}
        rest = {f"c{n}": types.any() for n in range(self.dice.randint(1, 14))}
        self.key, self.columns = (
            [*key],
            dict(self.dice.sample([*(key | rest).items()], len(key | rest))),
        )
        listed = ", ".join(f"{column} {kind}" for column, (kind, _) in self.columns.items())
        source.query(f"CREATE TABLE {name} ({listed}, PRIMARY KEY ({', '.join(key)}))")

    def value(self, column):
        is_null = column not in self.key and self.dice.random() < 0.15
        return "NULL" if is_null else str(self.columns[column][1]())

    def insert(self, count):
        rows = (f"({', '.join(map(self.value, self.columns))})" for _ in range(count))
        self.source.query(f"REPLACE INTO {self.name} VALUES {', '.join(rows)}")

    def change(self):
        self.insert(10)
        for column in self.columns:
            order = f"ORDER BY RAND({self.dice.randrange(1000)}) LIMIT 2"
            self.source.query(
                f"UPDATE IGNORE {self.name} SET {column} = {self.value(column)} {order}"
            )
        self.source.query(f"DELETE FROM {self.name} {order}")


def cql_type(dice, depth, is_ordered=False):
    """An ordered one can be in a key or a set."""
    scalars = [*cql_rows.BITS, *cql_rows.SCALARS]
    if depth == 0 or dice.random() < 0.5:
        return dice.choice([name for name in scalars if name != "duration" or not is_ordered])
    first, second = cql_type(dice, depth - 1, True), cql_type(dice, depth - 1, is_ordered)
    shapes = [f"list<{second}>", f"set<{first}>", f"map<{first}, {second}>"]
    return f"frozen<{dice.choice([*shapes, f'tuple<{first}, {second}>'])}>"


def make_cql_table(keyspace, name, seed):
    dice = random.Random(seed)
    keys = ["int", "bigint", "smallint", "uuid", "date", "timestamp"]
    partition = [f"p{n}" for n in range(dice.randint(1, 2))]
    clustering = [f"k{n}" for n in range(dice.randint(0, 2))]
    columns = [f"{column} {dice.choice(keys)}" for column in partition + clustering]
    for number in range(dice.randint(1, 12)):
        kind = cql_type(dice, 3)
        if kind.startswith("frozen") and dice.random() < 0.5:
            kind = kind.removeprefix("frozen<")[:-1]
        columns.append(f"c{number} {kind}" + " STATIC" * (bool(clustering) and dice.random() < 0.2))
    key = ", ".join([f"({', '.join(partition)})", *clustering])
    keyspace.query(f"CREATE TABLE {name} ({', '.join(columns)}, PRIMARY KEY ({key}))")
    cql_rows.fill(keyspace, name, 20)
