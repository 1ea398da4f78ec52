"""What `heap` costs on millions of objects, beside guppy3's count from inside the process."""

from __future__ import annotations

import json
import os
import subprocess
import time

import table
from harness import interpreters
from harness.process import PITVIPER, TARGETS, Target, status_field

GUPPY = next(interpreters.CACHE.glob("peers/guppy/lib/python3*/site-packages"), None)
OBJECTS = 10_000_000
SHAPES = {
    "records": "records in a dict",
    "floats": "floats in a list",
    "shared": "tuples in two lists",
}


def _read(pid: int, runs: int, *flags: str) -> tuple[float, int]:
    """The least seconds of the runs, and the most memory in KiB."""
    results = []
    for _ in range(runs):
        start = time.monotonic()
        command = [str(PITVIPER), "heap", "--json", "-p", str(pid), *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            snapshot = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        assert snapshot["limit"] is None
        results.append((time.monotonic() - start, usage.ru_maxrss))
    return min(seconds for seconds, _ in results), max(peak for _, peak in results)


def _start(shape: str, count: int) -> Target:
    command = [interpreters.system().path, TARGETS / "heap/large.py", shape, count]
    target = Target(command, env={"PYTHONPATH": str(GUPPY or "")})
    target.report()
    return target


def run() -> None:
    table.start(
        f"The heap, of {OBJECTS:,} objects",
        *["objects", "the target has", "`heap`", "`--types`", "guppy3", "`heap` against guppy3"],
        *["memory against the target's", "time against a tenth of the objects"],
    )
    for shape, title in SHAPES.items():
        with _start(shape, OBJECTS // 10) as target:
            tenth, _ = _read(target.pid, 3)
        with _start(shape, OBJECTS) as target:
            resident = status_field(target.pid, "VmRSS")
            seconds, peak = _read(target.pid, 2)
            cells = [title, f"{resident >> 10} MiB", table.duration(seconds)]
            cells += [table.duration(_read(target.pid, 1, "--types")[0]), "", ""]
            if GUPPY:
                target.nudge()
                peer = target.report()
                cells[-2:] = table.duration(peer), table.fraction(seconds, peer)
        table.row([*cells, f"{peak / resident:.0%}", f"{seconds / tenth:.1f}x"])
