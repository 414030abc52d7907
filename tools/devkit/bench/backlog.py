"""A binary log full of changes to the orders table, and the means to take it up again and again."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from devkit import clients, debezium
from devkit.bench.copy import new_orders, without_tls
from devkit.bench.measure import Cost, measure
from devkit.servers.server import PATIENCE_SECONDS
from devkit.workspace import ROWFERRY


@dataclass
class Backlog:
    source: str
    postgres_url: str
    changes: int
    files: list[Path]  # They hold nothing else.
    folder: Path
    copied: Cost  # Of the copy from before the changes.

    def target(self) -> str:
        """A copy from before the changes."""
        admin = clients.postgres(self.postgres_url)
        admin.execute("DROP DATABASE IF EXISTS bench WITH (FORCE)")
        admin.execute("CREATE DATABASE bench TEMPLATE before_backlog STRATEGY FILE_COPY")
        return clients.in_database(self.postgres_url, "bench")

    def debezium(self) -> list[str]:
        """The command that reads it from the server."""
        shutil.copytree(self.folder / "before", self.folder / "now", dirs_exist_ok=True)
        return debezium.command(self.source, self.changes, stored_in(self.folder / "now"))


def stored_in(folder: Path) -> dict[str, str]:
    return {
        "offset.storage": "org.apache.kafka.connect.storage.FileOffsetBackingStore",
        "offset.storage.file.filename": str(folder / "offsets"),
        "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
        "schema.history.internal.file.filename": str(folder / "history"),
    }


def leave_debezium_here(source: str, folder: Path) -> None:
    """It stores its position with a heartbeat."""
    folder.mkdir()
    eager = {"offset.flush.interval.ms": "0", "heartbeat.interval.ms": "100"}
    command = debezium.command(source, 1 << 60, stored_in(folder) | eager)
    deadline = time.monotonic() + PATIENCE_SECONDS
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as peer:
        try:
            while not (debezium.is_reading(source) and (folder / "offsets").exists()):
                if peer.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("Debezium did not store a position")
                time.sleep(0.5)
        finally:
            peer.kill()


def changeable_orders(mysql_url: str, millions: int) -> str:
    source = new_orders(mysql_url, "changing", millions)
    clients.run_mysql_script(source, Path(__file__).with_name("changes.sql").read_text())
    return source


def log_call(source: str, call: str) -> list[Path]:
    """The files that it fills. Two flushes to disk for each commit would take many minutes."""
    cursor = clients.mysql(source)

    def rotate() -> list[str]:
        cursor.execute("FLUSH BINARY LOGS")
        cursor.execute("SHOW BINARY LOGS")
        return [row[0] for row in cursor.fetchall()[:-1]]

    earlier = rotate()
    cursor.execute("SET GLOBAL sync_binlog = 0, GLOBAL innodb_flush_log_at_trx_commit = 2")
    cursor.execute(f"CALL {call}")
    cursor.execute("SET GLOBAL sync_binlog = 1, GLOBAL innodb_flush_log_at_trx_commit = 1")
    cursor.execute("SELECT @@datadir")
    home = Path(cursor.fetchone()[0])
    return [home / name for name in rotate() if name not in earlier]


@contextmanager
def backlog(mysql_url: str, postgres_url: str, kind: str, scale: int = 1) -> Iterator[Backlog]:
    """500,000 changes to 2 million orders, times the scale. The kinds are in changes.sql."""
    source, rounds = changeable_orders(mysql_url, 2 * scale), 100_000 * scale
    before = clients.new_postgres_database(postgres_url, "before_backlog")
    copied = measure([ROWFERRY, "copy", without_tls(source), before])
    clients.postgres(before).execute("VACUUM ANALYZE")  # As autovacuum would have, by then.
    with tempfile.TemporaryDirectory() as folder:
        leave_debezium_here(source, Path(folder, "before"))
        print(f"Making {5 * rounds:,} changes", flush=True)
        files = log_call(source, f"{kind}_changes({rounds})")
        yield Backlog(source, postgres_url, 5 * rounds, files, Path(folder), copied)
