"""./dev bench: rowferry beside its baselines. Only ratios within one run mean anything."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from devkit import build, servers
from devkit.bench import copy

BENCHMARKS: dict[str, Callable[[str, str], None]] = {
    "copy": copy.speed,
    "memory": copy.memory,
    "transaction": copy.transaction,
}


def run(name: str | None) -> None:
    build.build("rowferry")
    with ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rowferry-bench-")))
        home.chmod(0o755)
        pair = [servers.KINDS[kind](home / kind) for kind in ("mysql", "postgres")]
        for server in pair:
            cleanup.callback(server.stop)
            server.start()
        for chosen in [name] if name else BENCHMARKS:
            BENCHMARKS[chosen](pair[0].url, pair[1].url)
