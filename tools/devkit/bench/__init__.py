"""./dev bench: rowferry beside its baselines. Only ratios within one run mean anything."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from devkit import build, servers
from devkit.bench import cassandra, copy, schema

# Each takes the URLs of its servers.
BENCHMARKS: dict[str, tuple[Callable[..., None], tuple[str, ...]]] = {
    "copy": (copy.speed, ("mysql", "postgres")),
    "memory": (copy.memory, ("mysql", "postgres")),
    "transaction": (copy.transaction, ("mysql", "postgres")),
    "cassandra-write": (cassandra.write, ("cassandra",)),
    "cassandra-read": (cassandra.read, ("cassandra", "postgres")),
    "schema": (schema.growth, ()),
}


def run(name: str | None) -> None:
    build.build("rowferry")
    with ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rowferry-bench-")))
        home.chmod(0o755)

        @cache
        def started(kind: str) -> str:
            server = servers.KINDS[kind](home / kind)
            cleanup.callback(server.remove)
            server.start()
            return server.url

        for benchmark, kinds in [BENCHMARKS[name]] if name else BENCHMARKS.values():
            benchmark(*map(started, kinds))
