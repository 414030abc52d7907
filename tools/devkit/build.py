"""Compiling and packaging."""

import os
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from devkit.workspace import RELEASE, ROOT, TOOLCHAIN, install, run


def configure(preset: str = "release") -> None:
    run("cmake", "--preset", preset, "--log-level=WARNING")


def build(*targets: str, preset: str = "release") -> None:
    configure(preset)
    run("cmake", "--build", "--preset", preset, "--target", *targets)


def toolchain_libraries(program: Path) -> list[Path]:
    loaded = re.findall(r"=> (/.*) \(0x", subprocess.check_output(["ldd", program], text=True))
    paths = (Path(os.path.normpath(path)) for path in loaded)
    return [path for path in paths if path.is_relative_to(TOOLCHAIN)]


def package() -> Path:
    """An archive of the program and the libraries that it loads, which runs from any folder."""
    build("rowferry")
    built = RELEASE / "rowferry"
    name = "rowferry-" + subprocess.check_output([built, "--version"], text=True).split()[-1]
    archive = ROOT / "build" / f"{name}.tar.gz"
    # MySQL's login methods are plug-ins, which the program looks for beside the client library.
    plugins = [
        TOOLCHAIN / "lib" / "mariadb" / "plugin" / f"{plugin}.so"
        for plugin in ("caching_sha2_password", "sha256_password", "client_ed25519")
    ]
    with tempfile.TemporaryDirectory() as folder:
        run("cmake", "--install", RELEASE, "--prefix", folder, "--strip")
        program = Path(folder, "bin", "rowferry")
        search = "$ORIGIN/../lib:$ORIGIN/../lib/mariadb"
        run(install("patchelf") / "patchelf", "--force-rpath", "--set-rpath", search, program)
        with tarfile.open(archive, "w:gz", compresslevel=6, dereference=True) as packed:
            packed.add(program, f"{name}/bin/rowferry")
            for library in [*toolchain_libraries(built), *plugins]:
                packed.add(library, f"{name}/{library.relative_to(TOOLCHAIN)}")
            for document in ("README.md", "LICENSE", "docs"):
                packed.add(ROOT / document, f"{name}/{document}")
    return archive
