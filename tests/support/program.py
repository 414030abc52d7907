"""Running rowferry."""

import json
import os
import signal
import subprocess
import tempfile
import textwrap
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from devkit.clients import READER_PASSWORD
from devkit.workspace import ROWFERRY

PATIENCE_SECONDS = 600 if any(name.startswith("DEV_URL_") for name in os.environ) else 120
IS_SANITIZED = ROWFERRY.parent.name in ("sanitize", "threads")
running = []


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1]]


class Running:
    """Arguments that have a `url` stand for it."""

    def __init__(self, *arguments, **variables):
        is_copy_only = not all(getattr(word, "changes_rows", True) for word in arguments)
        if is_copy_only and any(
            word in ("sync", "load", "merge", "--repair") for word in arguments
        ):
            pytest.skip("the target can only be copied into")
        for word in arguments:
            variables = getattr(word, "variables", {}) | variables
        self.streams = [tempfile.TemporaryFile() for _ in range(2)]  # noqa: SIM115
        self.process = subprocess.Popen(
            [ROWFERRY, *(str(getattr(word, "url", word)) for word in arguments)],
            stdin=subprocess.PIPE,
            stdout=self.streams[0],
            stderr=self.streams[1],
            env=os.environ | {"HOME": os.getcwd(), "XDG_CONFIG_HOME": "config"} | variables,
        )
        running.append(self.process)

    def send(self, *lines):
        self.process.stdin.write("".join(f"{line}\n" for line in lines).encode())
        self.process.stdin.flush()

    def written(self, stream):
        return os.pread(self.streams[stream].fileno(), 1 << 30, 0).decode(errors="replace")

    def wait_until(self, condition):
        """Fails if the program ends first."""

        def holds():
            assert self.process.poll() is None, self.written(1)
            return condition()

        wait_until(holds)

    def wait_for_line(self, text, count=1):
        self.wait_until(lambda: self.written(1).count(text) >= count)

    def ends_in_time(self):
        """Given a timeout, `wait` would poll, and notice the end up to 50 ms late."""
        waiter = threading.Thread(target=self.process.wait, daemon=True)
        waiter.start()
        waiter.join(PATIENCE_SECONDS)
        return not waiter.is_alive()

    def end(self, expect=0, by=None):
        if by:
            self.process.send_signal(by)
        else:
            self.process.stdin.close()
        assert self.ends_in_time(), f"it hangs after {self.written(1)[-2000:]}"
        ended = Ended(self.process.returncode, self.written(0), self.written(1))
        assert expect is None or ended.status == expect, ended
        assert READER_PASSWORD[:6] not in ended.out + ended.err, ended
        return ended

    def stop(self):
        return self.end(by=signal.SIGTERM)

    def kill(self):
        """Fails if it had already ended."""
        return self.end(-signal.SIGKILL, by=signal.SIGKILL)


class Listening(Running):
    """`serve` or `proxy`, once it takes connections. It stands in for a Cassandra server."""

    def __init__(self, *arguments, **variables):
        super().__init__(*arguments, **variables)
        self.wait_until(lambda: self.written(0).endswith("\n"))
        self.report = json.loads(self.written(0))
        self.port = self.report["port"]
        self.url = f"cassandra://127.0.0.1:{self.port}"


def run(*arguments, expect=0, **variables):
    return Running(*arguments, **variables).end(expect)


def catch_up(source, target, *arguments, **options):
    return run("sync", source, target, "--until-caught-up", *arguments, **options)


def following(*arguments, **variables):
    """A sync that has caught up, and goes on."""
    sync = Running("sync", *arguments, **variables)
    sync.wait_for_line("caught up")
    return sync


def load(target, lines, *arguments, table="t", **options):
    """Each line is text, or an object to write as JSON."""
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    Path("input.jsonl").write_text("".join(f"{text}\n" for text in texts))
    return run("load", "input.jsonl", target, "--table", table, *arguments, **options)


def saved(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text), newline="")
    return name


def job(text):
    return "--job", saved("job.yaml", text)


def planned(source, dialect, *arguments, **options):
    """What `schema` reports of each column, by its table's bare name and its own."""
    tables = run("schema", source, "--to", dialect, "--json", *arguments, **options).json["tables"]
    return {(t["name"].split(".")[-1], c["name"]): c for t in tables for c in t["columns"]}


def crash(point, *arguments):
    return run(*arguments, expect=-signal.SIGKILL, ROWFERRY_CRASH_AT=point)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def kill_leftovers():
    while running:
        process = running.pop()
        process.kill()
        process.wait()
        process.stdin.close()
