"""The life of one server process."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int, host: str = "127.0.0.1") -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Server(ABC):
    """A server whose data, log, port and process id all live in `home`."""

    stop_signal = signal.SIGTERM
    removal_signal: signal.Signals | None = None  # A quicker one, for when its data is to go.
    # With this it gives up what only a benchmark or a power cut would miss. It survives a kill.
    is_for_tests = False
    # The account to run as when root starts the server.
    account_for_root: str | None = None

    def __init__(self, home: Path) -> None:
        self.home = home
        self.data = home / "data"
        self.options: list[str] = []  # They take effect at the next start.
        home.mkdir(parents=True, exist_ok=True)
        if not (home / "port").exists():
            (home / "port").write_text(str(free_port()))
        self.port = int((home / "port").read_text())

    @property
    @abstractmethod
    def url(self) -> str:
        """How an administrator logs in."""

    @abstractmethod
    def initialize(self) -> None:
        """Creates `self.data`."""

    @abstractmethod
    def command(self) -> list[str]:
        """Runs the server in the foreground, with its options. Must mention `self.data`."""

    def answers(self) -> bool:
        return is_listening(self.port)

    def start(self) -> None:
        if self.pid() is not None:
            return
        if not self.data.exists():
            self.initialize()
        process = self.spawn(self.command())
        (self.home / "pid").write_text(str(process.pid))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.answers():
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                raise self.failure("start")
            time.sleep(0.05)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def stop(self, by: signal.Signals | None = None) -> None:
        if (pid := self.pid()) is None:
            return
        os.kill(pid, by or self.stop_signal)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.pid() is not None:
            if time.monotonic() > deadline:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)  # MySQL would take a zombie for the owner of its socket.

    def remove(self) -> None:
        self.stop(self.removal_signal)
        shutil.rmtree(self.home)

    def pid(self) -> int | None:
        """The running server's process id. An id that another program has inherited is not ours."""
        try:
            pid = int((self.home / "pid").read_text())
            command = Path(f"/proc/{pid}/cmdline").read_bytes()
        except (FileNotFoundError, ProcessLookupError):
            return None
        return pid if bytes(self.data) in command else None

    def spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        identity: dict[str, Any] = {}
        if os.getuid() == 0 and self.account_for_root:
            account = pwd.getpwnam(self.account_for_root)
            os.chown(self.home, account.pw_uid, account.pw_gid)
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        with (self.home / "log").open("ab") as log:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.home,
                start_new_session=True,
                **identity,
            )

    def prepare_with(self, *command: str) -> None:
        if self.spawn(list(command)).wait() != 0:
            shutil.rmtree(self.data, ignore_errors=True)
            raise self.failure("initialize")

    def failure(self, step: str) -> RuntimeError:
        log = (self.home / "log").read_text(errors="replace")[-3000:]
        return RuntimeError(f"the server in {self.home} did not {step}:\n{log}")
