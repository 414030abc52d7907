"""./dev lint and ./dev format."""

import os
import sys
from pathlib import Path

from devkit import build, layers
from devkit.workspace import RELEASE, ROOT, install_clients, run

PYTHON = ("tools", "tests", "deploy")
SHELL = ("dev", ".ci/run")


def cpp_files() -> list[Path]:
    folders = (ROOT / name for name in ("src", "include", "examples", "tests", "tools"))
    return sorted(file for at in folders for kind in ("*.h", "*.cpp") for file in at.rglob(kind))


def lint() -> None:
    if broken := list(layers.violations(ROOT / "src")):
        sys.exit("\n".join(broken))
    run("clang-format", "--dry-run", "--Werror", *cpp_files())
    run("ruff", "check", *PYTHON)
    run("ruff", "format", "--check", *PYTHON)
    install_clients()
    run("mypy")
    run("shellcheck", *SHELL)
    build.configure()
    run("run-clang-tidy", "-quiet", "-p", RELEASE, "-j", str(len(os.sched_getaffinity(0))))


def reformat() -> None:
    run("clang-format", "-i", *cpp_files())
    run("ruff", "check", "--select", "I", "--fix", *PYTHON)
    run("ruff", "format", *PYTHON)
