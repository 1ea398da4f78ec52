"""Finds the CPython interpreters that are installed."""

from __future__ import annotations

import functools
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pitviper"
IS_STOCK = bool(os.environ.get("PITVIPER_STOCK"))
STOCK_ORIGINS = ("system", "pyenv")

PROBE = """
import json, platform, sys, sysconfig
print(json.dumps([platform.python_implementation(), list(sys.version_info[:3]),
                  getattr(sys, "abiflags", "").replace("m", ""),
                  sysconfig.get_paths()["include"], sysconfig.get_config_vars()]))
"""


@dataclass(frozen=True)
class Interpreter:
    path: Path
    origin: str
    version: tuple[int, ...]
    flags: str  # "t" if free-threaded, "d" for a debug build
    include: Path
    library: Path | None  # its shared libpython
    has_jit: bool

    @property
    def series(self) -> str:
        """Such as "3.13t": the builds that share a layout."""
        return f"{self.version[0]}.{self.version[1]}{'t' if self.free_threaded else ''}"

    @property
    def free_threaded(self) -> bool:
        return "t" in self.flags

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.version))}{self.flags}-{self.origin}"


def _probe(path: Path, origin: str) -> Interpreter | None:
    result = subprocess.run([path, "-c", PROBE], capture_output=True, check=False)
    if result.returncode:
        return None
    implementation, numbers, flags, include, config = json.loads(result.stdout)
    version = tuple(numbers)
    # One that is newer than pitviper knows is kept, so that the tests fail until it is added.
    if implementation != "CPython" or not (version[:2] == (2, 7) or version >= (3, 6)):
        return None
    name = f"libpython{config.get('LDVERSION') or config['VERSION']}.so.1.0"
    folders = [Path(config["LIBDIR"]), Path(config["LIBDIR"]) / (config.get("MULTIARCH") or "")]
    library = next((folder / name for folder in folders if (folder / name).exists()), None)
    # A free-threaded build may have been given one, but never uses it.
    has_jit = "-D_Py_JIT" in config.get("PY_CORE_CFLAGS", "").split() and "t" not in flags
    return Interpreter(path, origin, version, flags, Path(include), library, has_jit)


def _candidates() -> list[tuple[Path, str]]:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    system = [
        path
        for path in Path("/usr/bin").glob("python*")
        if re.fullmatch(r"python\d\.\d+t?d?", path.name)
    ]
    return [
        *((path, "system") for path in system),
        *((path, "pyenv") for path in pyenv.glob("versions/*/bin/python")),
        *((path, "conda") for path in CACHE.glob("pythons/*/bin/python")),
        *((Path(path), "extra") for path in os.environ.get("PITVIPER_PYTHONS", "").split()),
    ]


@functools.cache
def _found() -> list[Interpreter]:
    found = (_probe(path, origin) for path, origin in _candidates())
    return sorted(filter(None, found), key=lambda python: (python.version, str(python)))


def installed() -> list[Interpreter]:
    """The system's, pyenv's, tools/install-matrix's and $PITVIPER_PYTHONS; oldest first.

    With $PITVIPER_STOCK, only those that the machine came with.
    """
    return [python for python in _found() if not IS_STOCK or python.origin in STOCK_ORIGINS]


def _newest(pythons: list[Interpreter]) -> list[Interpreter]:
    return list({python.series: python for python in pythons if "d" not in python.flags}.values())


def newest_of_each_series() -> list[Interpreter]:
    return _newest(installed())


def displaced() -> set[Interpreter]:
    """Those that stand for their series only with $PITVIPER_STOCK, as the matrix has a newer."""
    return set(newest_of_each_series()) - set(_newest(_found()))


def series(name: str) -> Interpreter | None:
    return next((python for python in newest_of_each_series() if python.series == name), None)


def system() -> Interpreter:
    """The distribution's own, which any user can run."""
    wanted = Path("/usr/bin/python3").resolve()
    return next(python for python in installed() if python.path == wanted)
