"""Starts programs that generate code."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.process import Target, wait_until
from harness.stacks import Stack, names


def map_of(pid: int) -> Path:
    return Path(f"/tmp/perf-{pid}.map")


@contextlib.contextmanager
def running(*command: object, **options: Any) -> Iterator[Target]:
    """Once it has reported. Runtimes leave their files behind."""
    with Target(command, **options) as target:
        try:
            target.report()
            yield target
        finally:
            map_of(target.pid).unlink(missing_ok=True)
            Path(f"/tmp/jit-{target.pid}.dump").unlink(missing_ok=True)


def let_run(pid: int, seconds: float) -> None:
    """For so much of its CPU time."""

    def used() -> float:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rsplit(b") ", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    wanted = used() + seconds
    wait_until(lambda: used() >= wanted, "the target has run")


def has_in_order(stack: Stack, *wanted: str) -> bool:
    rest = iter(names(stack))
    return all(name in rest for name in wanted)
