"""What --tasks costs with many tasks."""

from __future__ import annotations

import json
import statistics
import subprocess

import cost
import profilers
import table
from harness import interpreters
from harness.process import PITVIPER, TARGETS, Target
from harness.stacks import count_with

SECONDS = 3
RATE = 100
CASES = [("3.12", "c", 100), ("3.12", "c", 10000), ("3.12", "python", 10000), ("3.14", "c", 10000)]


def _count_dumped(pid: int) -> int:
    output = subprocess.check_output([PITVIPER, "dump", "--tasks", "--json", "-p", str(pid)])
    return sum(len(thread["tasks"]) for thread in json.loads(output))


def _own_dump_time(python: interpreters.Interpreter, pid: int) -> str:
    """That of `python -m asyncio ps`, which came with 3.14."""
    if python.version < (3, 14):
        return ""
    command = [str(python.path), "-m", "asyncio", "ps", str(pid)]
    return table.duration(statistics.median(profilers.run_measured(command).seconds for _ in "123"))


def run() -> None:
    table.start(
        "Tasks",
        *["Python", "tasks in", "tasks dumped", "dump", "`asyncio ps`"],
        *[f"ticks kept at {RATE} Hz", "CPU while recording"],
    )
    for series, flavour, count in CASES:
        python = interpreters.series(series)
        if not python:
            continue
        command = [python.path, TARGETS / "tasks.py", "crowd", flavour, count]
        with Target(command, preexec_fn=profilers.move_to_targets_cpu) as target:
            target.report()
            dump = table.duration(cost.dump_time(PITVIPER, target.pid, "--tasks"))
            usage = profilers.pitviper().variant("--tasks").record(target.pid, SECONDS, RATE)
            kept = count_with(usage.stacks, "[task: janitor]") / (SECONDS * RATE)
            cells = [series, flavour.title(), _count_dumped(target.pid), dump]
            cells += [_own_dump_time(python, target.pid), f"{kept:.0%}"]
            table.row([*cells, f"{usage.cpu_seconds / usage.seconds:.1%}"])
