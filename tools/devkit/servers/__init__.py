"""Throwaway database servers on loopback."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from devkit.servers.cassandra import Cassandra
from devkit.servers.mysql import MariaDb, MySql
from devkit.servers.postgres import Postgres
from devkit.servers.server import Server
from devkit.workspace import ROOT

__all__ = ["KINDS", "Server", "down", "up"]

KINDS: dict[str, Callable[[Path], Server]] = {
    "mysql": partial(MySql, version="8.4"),
    "mysql-no-gtid": partial(MySql, version="8.4", gtids=False),
    "mysql-5.7": partial(MySql, version="5.7"),
    "mysql-8.0": partial(MySql, version="8.0"),
    "mysql-9": partial(MySql, version="9"),
    "mariadb": MariaDb,
    "postgres": Postgres,
    "cassandra": Cassandra,
    "cassandra-2": Cassandra,
}

# Each user's checkout has its own servers.
_CHECKOUT = hashlib.sha256(f"{os.getuid()} {ROOT}".encode()).hexdigest()[:8]
_HOME = Path(tempfile.gettempdir()) / f"rowferry-dev-{_CHECKOUT}"


def up(name: str) -> Server:
    """The server of this name, started if it is not running. It outlives this process."""
    server = KINDS[name](_HOME / name)
    server.start()
    return server


def down() -> None:
    for name, kind in KINDS.items():
        if (_HOME / name).exists():
            kind(_HOME / name).remove()
