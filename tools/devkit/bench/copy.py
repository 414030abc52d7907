"""Copying the orders table from MySQL to PostgreSQL."""

import shlex
import tempfile
from functools import cache
from pathlib import Path

from devkit import clients
from devkit.bench.measure import Cost, measure, spread
from devkit.servers import postgres
from devkit.servers.mysql import mariadb_program
from devkit.workspace import ROWFERRY

ROUNDS = 5

PIPE_TABLE = """
    CREATE TABLE orders (
      id bigint NOT NULL, customer_id integer NOT NULL, status text NOT NULL,
      amount numeric(12,2) NOT NULL, weight double precision, quantity smallint NOT NULL,
      reference varchar(32) NOT NULL, email varchar(120) NOT NULL, note text, ship_date date,
      created_at timestamp(6) NOT NULL)"""


@cache
def orders(mysql_url: str, millions: int) -> str:
    print(f"Loading {millions} million orders", flush=True)
    url = clients.new_mysql_database(mysql_url, f"orders_{millions}m")
    script = Path(__file__).with_name("orders.sql").read_text()
    clients.run_mysql_script(url, f"SET sql_log_bin = 0, @millions = {millions};\n{script}")
    clients.mysql(url).execute("ANALYZE TABLE orders")
    return url


def empty_target(postgres_url: str) -> str:
    """With nothing left over for the server to write out from the last trial."""
    url = clients.new_postgres_database(postgres_url, "bench")
    clients.postgres(url).execute("CHECKPOINT")
    return url


def by_pipe(source: str, target: str, rows: int) -> Cost:
    dump = clients.mysql_command(source, mariadb_program("mariadb"))
    dump += ["--skip-ssl", "-B", "-N", "--quick", "-e", "SELECT * FROM orders"]
    load = [str(postgres.programs() / "psql"), "-X", "-v", "ON_ERROR_STOP=1", target]
    load += ["-c", PIPE_TABLE, "-c", "COPY orders FROM STDIN (NULL 'NULL')"]
    load += ["-c", "ALTER TABLE orders ADD PRIMARY KEY (id)"]
    cost = measure(["bash", "-o", "pipefail", "-c", f"{shlex.join(dump)} | {shlex.join(load)}"])
    check = clients.postgres(target)
    check.execute("SELECT count(*) FROM orders")
    if check.fetchone() != (rows,):
        raise RuntimeError("the pipe lost rows")
    return cost


def by_rowferry(source: str, target: str) -> Cost:
    urls = [source + "?ssl-mode=DISABLED", target]  # As for the pipe.
    cost = measure([ROWFERRY, "copy", *urls])
    measure([ROWFERRY, "verify", *urls])
    return cost


def speed(mysql_url: str, postgres_url: str) -> None:
    source, rows = orders(mysql_url, 2), 2_000_000
    pipe, ours = [], []
    for _ in range(ROUNDS):
        pipe.append(by_pipe(source, empty_target(postgres_url), rows))
        ours.append(by_rowferry(source, empty_target(postgres_url)))
    ratios = [slow.seconds / fast.seconds for slow, fast in zip(pipe, ours, strict=True)]
    print(f"Copy of {rows:,} rows with their primary key: median (range) of {ROUNDS} rounds")
    print(f"  the pipe, seconds             {spread([cost.seconds for cost in pipe])}")
    print(f"  rowferry, seconds             {spread([cost.seconds for cost in ours])}")
    print(f"  times as fast as the pipe     {spread(ratios)}")
    print(f"  million rows per CPU-second   {spread([rows / c.cpu_seconds / 1e6 for c in ours])}")
    print(f"  peak memory, MiB              {spread([cost.peak_mib for cost in ours])}")


def memory(mysql_url: str, postgres_url: str) -> None:
    small, large = (by_rowferry(orders(mysql_url, n), empty_target(postgres_url)) for n in (2, 20))
    print("Peak memory of a copy")
    print(f"  2 million rows, MiB           {small.peak_mib:.1f}")
    print(f"  20 million rows, MiB          {large.peak_mib:.1f}")
    print(f"  ratio                         {large.peak_mib / small.peak_mib:.2f}")


def transaction(mysql_url: str, postgres_url: str) -> None:
    source, target = orders(mysql_url, 2), empty_target(postgres_url)
    with tempfile.TemporaryDirectory() as state:
        sync = [str(ROWFERRY), "sync", source, target, "--until-caught-up", "--state-dir", state]
        measure(sync)
        print("Peak memory of a sync that applies one transaction")
        for rows in (200_000, 2_000_000):
            clients.mysql(source).execute(f"UPDATE orders SET amount = -amount WHERE id <= {rows}")
            print(f"  {f'{rows:,} updates, MiB':30}{measure(sync).peak_mib:.1f}")
    measure([ROWFERRY, "verify", source, target])
