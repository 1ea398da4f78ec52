"""Builds the libraries for targets/pools.py, and sorts the samples of their workers."""

from __future__ import annotations

import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness.process import TARGETS
from harness.stacks import Stack, names

RECIPES = {
    "libgomp": ["gcc", "pool_openmp.c", "-fopenmp", "-DNAME=first_work"],
    "libgomp-second": ["gcc", "pool_openmp.c", "-fopenmp", "-DNAME=second_work"],
    "libomp": ["clang", "pool_openmp.c", "-fopenmp=libomp", "-DNAME=first_work"],
    "threads": ["g++", "pool_threads.cpp", "-s"],
    "sharing": ["gcc", "pool_sharing.c"],
    "borrowed": ["gcc", "pool_user.c"],
}
# How registers are had: the engine, and the system calls that are denied, as Docker does.
SETTINGS: dict[str, tuple[str, list[str]]] = {
    "bpf": ("bpf", []),
    "perf": ("remote", []),
    "neither": ("remote", ["bpf", "perf_event_open"]),
}
LINKED_TO = {"borrowed": "threads"}
PACKAGES = ["openblas", "gemv", "sklearn", "numba"]


def build(name: str, folder: Path) -> str:
    """Gives the pool as the target takes it."""
    if name in PACKAGES:
        return name
    compiler, source, *flags = RECIPES[name]
    library = folder / f"uses_{name}.so"
    if not library.exists():
        flags += [build(LINKED_TO[name], folder)] if name in LINKED_TO else []
        common = ["-O2", "-shared", "-fPIC", "-pthread", "-o", str(library)]
        subprocess.run([compiler, *common, str(TARGETS / source), *flags, "-lm"], check=True)
    return str(library)


def caller_of(stack: Stack) -> str | None:
    """The innermost Python function above which a worker's sample was charged."""
    marks = [i for i, name in enumerate(names(stack)) if name.startswith("[worker: ")]
    in_python = (
        [frame for frame in stack[: marks[0]] if frame.file.endswith(".py")] if marks else []
    )
    return in_python[-1].name if marks else None


@dataclass
class Charges:
    """Samples by the caller's name, or None for those that were left."""

    working: Counter[str | None]
    spinning: Counter[str | None]

    @property
    def right(self) -> int:
        return self.working["calls_often"] + self.working["calls_seldom"]

    @property
    def wrong(self) -> int:
        both = self.working + self.spinning
        return sum(n for name, n in both.items() if name and not name.startswith("calls_"))

    def under(self, caller: str) -> int:
        return self.working[caller] + self.spinning[caller]

    @property
    def work(self) -> int:
        return sum(self.working.values())


def sort(stacks: Counter[Stack]) -> Charges:
    """For stacks that were recorded with --threads. Python's own threads are left out."""
    charges = Charges(Counter(), Counter())
    for stack, count in stacks.items():
        is_left = stack[1].name.startswith("[native thread: ")
        if caller_of(stack) or (is_left and not stack[0].name.endswith(": MainThread")):
            kind = charges.spinning if stack[-1].name == "[spinning]" else charges.working
            kind[caller_of(stack)] += count
    return charges
