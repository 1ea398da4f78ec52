"""Builds a guest's disk from copies of this machine's files, each at the path that it has here."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from harness import interpreters
from harness.process import PITVIPER, ROOT

PACKAGES = [
    *("base-files", "coreutils", "dash", "libc-bin", "libcap2-bin", "mount", "util-linux"),
    *("bpftool", "busybox", "gcc", "libc6-dev", "python3-pytest"),
]
# With the system's Python, one of each way in which CPython has laid out its frames.
OTHER_PYTHONS = ["3.9", "3.12", "3.14"]
UNPACKAGED = ["/etc/group", "/etc/ld.so.cache", "/etc/passwd", "/usr/bin/cc"]
NOT_SOURCE = {".git", ".mypy_cache", "build", "node_modules"}
UNUSED = re.compile(r"/usr/share/(doc|info|locale|man)/|.*/(lto1|.*lto-dump.*|lib.san\..*)$")
SIZE = "8G"


def output_of(*command: str | Path) -> str:
    """Some of the packages or files that are asked about are expected to be unknown."""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def with_dependencies(packages: Iterable[str]) -> set[str]:
    found: set[str] = set()
    new = set(packages)
    while new:
        found |= new
        needs = output_of("dpkg-query", "-W", "-f", "${Depends},${Pre-Depends},", *new)
        new = set(re.findall(r"(?:^|[,|]) *([a-z0-9][\w.+-]+)", needs)) - found
    return found


def packaged_files() -> list[Path]:
    lines = output_of("dpkg-query", "-L", *with_dependencies(PACKAGES)).splitlines()
    files = [Path(line) for line in lines if line.startswith("/") and not UNUSED.match(line)]
    # Compiling Python under emulation would take longer than the tests.
    caches = {file.parent / "__pycache__" for file in files if file.suffix == ".py"}
    return files + [file for cache in caches for file in cache.glob("*.pyc")]


def python_files(python: interpreters.Interpreter) -> list[Path]:
    library = python.path.parents[1] / "lib" / f"python{python.series}"
    unused = {"site-packages", "test", "idlelib"}
    parts = [part for part in library.iterdir() if part.name not in unused]
    files = [python.path, *parts, *(file for part in parts for file in part.rglob("*"))]
    return files + libraries_of(python.path, *library.glob("lib-dynload/*.so"))


def libraries_of(*programs: Path) -> list[Path]:
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", output_of("ldd", *programs))]


@functools.cache
def copy(path: Path, root: Path) -> Path:
    """Also copies each link on the way. Returns the path without links, as a link that was copied
    may point out of `root`."""
    if path == path.parent:
        return path
    folder = copy(path.parent, root)
    if path.name == "..":
        return folder.parent
    source = folder / path.name
    copied = root / source.relative_to("/")
    if source != path:
        return copy(source, root)
    if source.is_symlink():
        copied.symlink_to(source.readlink())
        return copy(folder / source.readlink(), root)
    if source.is_dir():
        copied.mkdir(exist_ok=True)
    elif source.is_file() and os.access(source, os.R_OK):
        shutil.copy2(source, copied)
    return source


def write(disk: Path, root: Path, files: list[Path]) -> None:
    """Adds those files and the project's to what is in `root`."""
    parts = [part for part in ROOT.iterdir() if part.name not in NOT_SOURCE]
    project = [*parts, *(file for part in parts for file in part.rglob("*"))]
    for file in filter(Path.exists, [*files, *project]):
        copy(file, root)
    shutil.copy(Path(__file__).with_name("init"), root)
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-d", root, disk, SIZE], check=True)


def set_job(disk: Path, script: str) -> None:
    """Makes or replaces /job, which init reads."""
    disk.with_name("job").write_text(script)
    subprocess.run(
        ["/sbin/debugfs", "-w", "-f", "-", disk],
        input=b"rm job\nwrite job job\n",
        cwd=disk.parent,
        capture_output=True,
        check=True,
    )


def build(disk: Path) -> list[Path]:
    """Returns the Pythons on it, apart from the system's."""
    pythons = [python for name in OTHER_PYTHONS if (python := interpreters.series(name))]
    files = [
        *packaged_files(),
        *map(Path, UNPACKAGED),
        *(file for python in pythons for file in python_files(python)),
        *(PITVIPER, *libraries_of(PITVIPER)),
    ]
    with tempfile.TemporaryDirectory(dir=disk.parent) as folder:
        write(disk, Path(folder), files)
    return [python.path for python in pythons]
