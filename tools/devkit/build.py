"""Compiling and packaging."""

import subprocess
import tarfile
import tempfile
from pathlib import Path

from devkit.workspace import RELEASE, ROOT, run


def configure(preset: str = "release") -> None:
    run("cmake", "--preset", preset, "--log-level=WARNING")


def build(*targets: str, preset: str = "release") -> None:
    configure(preset)
    run("cmake", "--build", "--preset", preset, "--target", *targets)


def package() -> Path:
    """An archive of the program and the libraries that it loads, which runs from any folder."""
    build("rowferry")
    version = subprocess.check_output([RELEASE / "rowferry", "--version"], text=True).split()[-1]
    archive = ROOT / "build" / f"rowferry-{version}.tar.gz"
    with tempfile.TemporaryDirectory() as staging:
        run("cmake", "--install", RELEASE, "--prefix", staging, "--strip")
        with tarfile.open(archive, "w:gz") as packed:
            packed.add(staging, arcname=f"rowferry-{version}")
    return archive
