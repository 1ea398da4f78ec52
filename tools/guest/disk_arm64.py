"""Builds the disk of an arm64 guest from Debian's packages, and what was cross-built."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import disk
import sysroot
from harness import interpreters
from harness.process import PITVIPER, ROOT

BUILD = PITVIPER.parent / "aarch64"
PROGRAMS = ["pitviper", "pitviper-push", "decode-lines", "unit-tests"]

# What the packages' scripts would have made.
LINKS = {
    "usr/bin/awk": "mawk",
    "usr/bin/cc": "gcc",
    "usr/bin/c++": "g++",
    "usr/bin/java": "../lib/jvm/default-java/bin/java",
    "usr/bin/javac": "../lib/jvm/default-java/bin/javac",
    "usr/lib/aarch64-linux-gnu/libblas.so.3": "openblas-pthread/libblas.so.3",
    "usr/lib/aarch64-linux-gnu/liblapack.so.3": "openblas-pthread/liblapack.so.3",
    "usr/lib/aarch64-linux-gnu/libopenblas.so.0": "openblas-pthread/libopenblas.so.0",
    "etc/passwd": "../usr/share/base-passwd/passwd.master",
    "etc/group": "../usr/share/base-passwd/group.master",
}


def compile_library(python: str | Path, *folders: Path) -> None:
    """Under emulation that would take longer than the tests. Bytecode is the same on any CPU."""
    unused = "/(tests?|idlelib|lib2to3|pip|setuptools)/"
    subprocess.run(
        [python, "-W", "ignore", "-m", "compileall", "-qq", "-x", unused, *folders], check=False
    )


def other_pythons() -> list[Path]:
    """Those that `tools/install-matrix arm64` has installed."""
    pythons = sorted(sysroot.HOME.glob("pythons/*/bin/python"))
    for python in pythons:
        library = next(python.parents[1].glob("lib/python*/os.py")).parent.resolve()
        if twin := interpreters.series(library.name.removeprefix("python")):
            compile_library(twin.path, library)
    return pythons


def link_tree(source: Path, copy: Path) -> None:
    def unused(folder: str, names: list[str]) -> list[str]:
        inside = (
            Path("/usr", Path(folder).relative_to(source)).as_posix().replace("/usr/usr", "/usr")
        )
        return [name for name in names if disk.UNUSED.match(f"{inside}/{name}")]

    shutil.copytree(
        source, copy, symlinks=True, copy_function=os.link, ignore=unused, dirs_exist_ok=True
    )


def build(image: Path) -> list[Path]:
    """Returns the Pythons on it, apart from the system's."""
    subprocess.run([ROOT / "tools/cross-build", PITVIPER.parent, *PROGRAMS], check=True)
    system, pythons = sysroot.fetch("guest"), other_pythons()
    compile_library(sys.executable, *system.glob("usr/lib/python3*"))
    files = [*(BUILD / name for name in PROGRAMS), *(BUILD / "native-fixtures").iterdir()]
    files += (PITVIPER.parent / "dist").glob("*aarch64*")
    with tempfile.TemporaryDirectory(dir=sysroot.HOME) as folder:
        root = Path(folder)
        link_tree(system, root)
        for python in pythons:
            link_tree(python.parents[1], root / python.parents[1].relative_to("/"))
        for name, target in LINKS.items():
            (root / name).symlink_to(target)
        (root / "etc/hosts").write_text("127.0.0.1 localhost\n::1 localhost\n")
        disk.write(image, root, files)
    return pythons
