"""Where things are, and how programs get into the cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["DEV_CACHE"])
TOOLCHAIN = Path(os.environ["DEV_TOOLCHAIN"])
RELEASE = ROOT / "build" / "release"
ROWFERRY = Path(os.environ.get("DEV_PROGRAM", RELEASE / "rowferry"))


class UnavailableError(Exception):
    """Something cannot be had on this machine. Tests that need it are counted as skipped."""


def run(*command: str | Path) -> None:
    """Runs a command from the checkout's root; a failure raises."""
    subprocess.run([str(word) for word in command], cwd=ROOT, check=True)


def install(*packages: str) -> Path:
    """The `bin` folder of a cached conda-forge environment with these packages."""
    prefix = CACHE / "programs" / packages[0].replace("=", "-")
    stamp = prefix / "installed"
    if not stamp.exists() or stamp.read_text().split() != list(packages):
        print(f"Installing {' '.join(packages)} into {prefix}", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        create = [os.environ["DEV_CONDA"], "create", "--yes", "--quiet", "--prefix", str(prefix)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, *packages], stdout=sys.stderr, check=True)
        stamp.write_text(" ".join(packages))
    return prefix / "bin"


def install_from_pypi(name: str, version: str) -> Path:
    """The program of a Python package that conda-forge lacks, in an environment of its own."""
    prefix = CACHE / "programs" / f"{name}-{version}"
    program = prefix / "bin" / name
    if not program.exists():
        print(f"Installing {name} into {prefix}", file=sys.stderr)
        run(sys.executable, "-m", "venv", "--clear", prefix)
        run(prefix / "bin" / "pip", "install", "--quiet", f"{name}=={version}.*")
    return program
