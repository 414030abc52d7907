"""PgBouncer from Debian."""

from pathlib import Path
from urllib.parse import urlsplit

from devkit.servers.server import Server
from devkit.workspace import install_from_debian


class PgBouncer(Server):
    """A pooler in front of one PostgreSQL server. Its options are lines of its settings."""

    account_for_root = "nobody"

    def __init__(self, home: Path, server_url: str) -> None:
        super().__init__(home)
        self.server_port = urlsplit(server_url).port

    @property
    def url(self) -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def initialize(self) -> None:
        self.data.mkdir()
        (self.data / "users").write_text('"postgres" ""\n')

    def command(self) -> list[str]:
        settings = [
            "[databases]",
            f"* = host=127.0.0.1 port={self.server_port}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = trust",
            f"auth_file = {self.data / 'users'}",
            *self.options,
        ]
        (self.data / "settings.ini").write_text("\n".join(settings) + "\n")
        return [install_from_debian("pgbouncer", "pgbouncer"), str(self.data / "settings.ini")]
