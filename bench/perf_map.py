"""What a large perf map costs."""

from __future__ import annotations

import os
import random
import subprocess
import tempfile
from pathlib import Path

import agent
import cost
import profilers
import table
from harness import interpreters, jits
from harness.process import PITVIPER, TARGETS

SECONDS, LINES = 3, 1_000_000


def _bytes_read(command: list[str]) -> int:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        return int(Path(f"/proc/{process.pid}/io").read_text().split()[1])


def _row(name: str, pid: int, folder: Path) -> None:
    dump = [str(PITVIPER), "dump", "--native", "-p", str(pid)]
    best = min((profilers.run_measured(dump) for _ in range(5)), key=lambda usage: usage.seconds)
    path = jits.map_of(pid)
    record = [PITVIPER, "record", "-n", "-p", pid, "-d", SECONDS, "-o", folder / "profile.txt"]
    with subprocess.Popen(["sh", "-c", 'while sleep 0.1; do echo 1 1 f >>"$0"; done', path]) as pen:
        read = _bytes_read(list(map(str, record)))
        pen.terminate()
    sizes = (f"{size / agent.MB:.0f} MB" for size in (path.stat().st_size, read))
    table.row([name, table.duration(best.cpu_seconds), cost.peak_memory(dump), *sizes])


def run() -> None:
    python = interpreters.series("3.12")
    if not python:
        print("\nThe section on perf maps needs Python 3.12.")
        return
    headings = ["map", "CPU of dump", "its memory", "file", f"read in {SECONDS} s of record"]
    table.start("A map of a million lines", *headings)
    lines = [f"{i << 9:x} 300 py::handler{i}:/srv/app/routes/orders.py\n" for i in range(LINES)]
    orders = {"its own": lines[:0], "in order": lines, "shuffled": random.sample(lines, LINES)}
    for name, extra in orders.items():
        command = [python.path, "-X", "perf", TARGETS / "jit" / "compiled.py"]
        with jits.running(*command) as target, tempfile.TemporaryDirectory() as folder:
            path = jits.map_of(target.pid)
            own = path.read_text()
            path.unlink()
            path.write_text("".join(extra) + own)
            _row(name, target.pid, Path(folder))
