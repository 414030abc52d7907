"""Measuring one command."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def peak_mib(pid: int) -> float:
    """So far; 0 once it has ended. The figure from wait4 would count our own size at the fork."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def measure(command: Sequence[str | Path]) -> Cost:
    """Runs the command to its end, which must be a success."""
    with tempfile.TemporaryFile() as output:
        started, peak = time.monotonic(), 0.0
        process = subprocess.Popen(command, stdout=output, stderr=output)
        while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
            peak = max(peak, peak_mib(process.pid))
            time.sleep(0.01)
        seconds = time.monotonic() - started
        _, process.returncode, usage = ended
        if process.returncode != 0:
            output.seek(0)
            raise RuntimeError(f"{command[0]} failed: {output.read().decode(errors='replace')}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak)


def spread(figures: Sequence[float]) -> str:
    return f"{statistics.median(figures):.2f} ({min(figures):.2f} to {max(figures):.2f})"
