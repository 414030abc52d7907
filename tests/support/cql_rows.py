"""Seeded rows for any CQL table, with many values at the edges of their types."""

import json
import random
import struct
import uuid

from support.names import quote

BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64, "varint": 200}


def whole(dice, bits):
    top = 1 << (bits - 1)
    return dice.choice([-top, top - 1, 0, *(dice.randrange(-top, top) >> n for n in (0, 0, 5))])


EDGES_OF_REALS = [0.1, -0.0]


def real(dice, code):
    number = struct.unpack(code, dice.randbytes(struct.calcsize(code)))[0]
    return dice.choice([number if number - number == 0 else 1.5, *EDGES_OF_REALS, dice.random()])


def day(dice):
    return f"{dice.randint(1600, 9999)}-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}"


def second(dice):
    return f"{dice.randrange(24):02}:{dice.randrange(60):02}:{dice.randrange(60):02}"


SCALARS = {
    "boolean": lambda dice: dice.random() < 0.5,
    "decimal": lambda dice: f"{whole(dice, 150)}E{dice.randint(-60, 20)}",
    "float": lambda dice: real(dice, "f"),
    "double": lambda dice: real(dice, "d"),
    "text": lambda dice: "".join(dice.choices("aB '\"\\\n\té😀{,", k=dice.randint(1, 12))),
    "ascii": lambda dice: "".join(dice.choices("aB '\"\\\x7f", k=dice.randint(1, 8))),
    "blob": lambda dice: "0x" + dice.randbytes(dice.randint(1, 20)).hex(),
    "uuid": lambda dice: str(uuid.UUID(int=dice.getrandbits(128), version=dice.choice([1, 4]))),
    "timeuuid": lambda dice: str(uuid.UUID(int=dice.getrandbits(128), version=1)),
    "inet": lambda dice: dice.choice([f"10.0.0.{dice.randrange(256)}", "2001:db8::7", "::"]),
    "date": day,
    "timestamp": lambda dice: f"{day(dice)} {second(dice)}.{dice.randrange(1000):03}Z",
    "time": lambda dice: f"{second(dice)}.{dice.randrange(10**9):09}",
    "duration": lambda dice: "{}{}mo{}d{}ns".format(
        dice.choice(["", "-"]), *(dice.getrandbits(dice.randint(0, n)) for n in (31, 31, 62))
    ),
}


def value(dice, kind, most_elements=4):
    """As INSERT JSON takes it."""
    if kind.name in BITS:
        return whole(dice, BITS[kind.name])
    if not kind.parts:
        return SCALARS[kind.name](dice)
    if kind.name in ("tuple", "record"):
        members = [value(dice, part) if dice.random() < 0.8 else None for part in kind.parts]
        return dict(zip(map(quote, kind.fields), members, strict=True)) if kind.fields else members
    count = kind.size or dice.randint(1, most_elements)
    elements = [value(dice, kind.parts[0]) for _ in range(count)]
    if kind.name != "map":
        return elements
    keys = (each if isinstance(each, str) else json.dumps(each) for each in elements)
    return {key: value(dice, kind.parts[1]) for key in keys}


def records(columns, count, seed=1):
    """Partitions have a few rows each, and a few cells are left out."""
    dice, row = random.Random(seed), {}
    for number in range(count):
        stays = number > 0 and dice.random() < 0.6 and any(c.kind == "clustering" for c in columns)
        row = {
            c.name: row[c.name]
            if stays and c.kind == "partition_key"
            else value(dice, c.type, 2 if c.is_in_key else 4)  # MySQL's keys are short.
            for c in columns
            if c.is_in_key or dice.random() < 0.85
        }
        yield row


def fill(keyspace, table, count):
    """Cells of one row are written at different times, and some expire."""
    columns, dice = keyspace.columns(table), random.Random(2)
    key = [column for column in columns if column.is_in_key]
    counters = [quote(column.name) for column in columns if column.type.name == "counter"]
    for counter in counters:
        where = " AND ".join(f"{quote(column.name)} = fromJson(?)" for column in key)
        keyspace.write_all(
            f"UPDATE {keyspace.path(table)} SET {counter} = {counter} + ? WHERE {where}",
            (
                [whole(dice, 40), *(json.dumps(row[column.name]) for column in key)]
                for row in records(key, count)
                if dice.random() < 0.8
            ),
        )
    if counters:
        return
    names, writes = {column.name for column in key}, []
    for row in records(columns, count):
        later = {name for name in row if name not in names and dice.random() < 0.3}
        for chosen in (row.keys() - later, later | names):
            text = json.dumps({quote(name): row[name] for name in sorted(chosen)})
            writes.append((text, dice.randrange(10**15, 17 * 10**14), dice.choice([0, 0, 86400])))
    insert = f"INSERT INTO {keyspace.path(table)} JSON ? DEFAULT UNSET USING TIMESTAMP ? AND TTL ?"
    keyspace.write_all(insert, writes)


EVERY_TYPE = """
    CREATE TYPE point (x double, "Label" text);
    CREATE TYPE route (stops frozen<list<frozen<point>>>, fares frozen<map<date, decimal>>);
    CREATE TABLE scalars (id int PRIMARY KEY, c_ascii ascii, c_bigint bigint, c_blob blob,
      c_boolean boolean, c_date date, c_decimal decimal, c_double double, c_duration duration,
      c_float float, c_inet inet, c_smallint smallint, c_text text, c_time time,
      c_timestamp timestamp, c_timeuuid timeuuid, c_tinyint tinyint, c_uuid uuid, c_varint varint);
    CREATE TABLE nested (id uuid, seq timeuuid, owner text STATIC, seen list<timestamp> STATIC,
      spans list<duration>, ids set<uuid>, sums map<varint, frozen<set<inet>>>, home point,
      trip frozen<route>, pair tuple<blob, time, boolean>, reals set<float>,
      by_point map<frozen<tuple<int, text>>, frozen<point>>, near vector<float, 3>,
      words vector<text, 2>, small vector<smallint, 2>,
      PRIMARY KEY (id, seq)) WITH CLUSTERING ORDER BY (seq DESC);
    CREATE TABLE "Keys" (a frozen<point>, b varint, c frozen<set<text>>, "D" tuple<int, date>,
      e time, f frozen<map<int, blob>>, v int, PRIMARY KEY ((a, b), c, "D", e, f))
      WITH CLUSTERING ORDER BY (c ASC, "D" DESC, e ASC, f DESC);
    CREATE TABLE counts (page text, day date, views counter, likes counter,
      PRIMARY KEY (page, day));
"""
