"""PostgreSQL from conda-forge."""

import signal
from pathlib import Path

import psycopg2

from devkit.servers.server import Server
from devkit.workspace import install


def programs() -> Path:
    return install("postgresql=18")


class Postgres(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for clients to leave.
    removal_signal = signal.SIGQUIT
    account_for_root = "nobody"

    @property
    def url(self) -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def initialize(self) -> None:
        self.prepare_with(
            str(programs() / "initdb"),
            f"--pgdata={self.data}",
            "--username=postgres",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )
        (self.data / "pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )

    def command(self) -> list[str]:
        return [
            str(programs() / "postgres"),
            f"-D{self.data}",
            f"--port={self.port}",
            "--listen_addresses=127.0.0.1",
            "--unix_socket_directories=",
            "--max_wal_size=4GB",
            *(("--fsync=off", "--full_page_writes=off") if self.is_for_tests else ()),
            *self.options,
        ]

    def answers(self) -> bool:
        try:
            psycopg2.connect(self.url).close()
        except psycopg2.OperationalError:
            return False
        return True


KINDS = {"postgres": Postgres}
