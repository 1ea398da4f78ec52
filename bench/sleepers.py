"""How the remote engine's cost grows with threads that sleep."""

from __future__ import annotations

import statistics
import time

import cost
import ebpf
import profilers
import table

COUNTS = (200, 2000)
RATE, SETTLING, SECONDS = 100, 1.5, 2


def _tick_cost(profiler: profilers.Profiler, pid: int) -> float:
    """Once it has met every thread."""
    with ebpf.running(profiler, pid, RATE) as own_pid:
        time.sleep(SETTLING)
        costs = []
        for _ in range(cost.ROUNDS):
            before = ebpf.cpu_seconds(own_pid)
            time.sleep(SECONDS)
            costs.append((ebpf.cpu_seconds(own_pid) - before) / (SECONDS * RATE))
    return statistics.median(costs)


def run() -> None:
    table.start("CPU a tick, beside one busy thread", "mode", *map("{} asleep".format, COUNTS), "")
    python = cost.default_python()
    for mode in ("cpu", "wall"):
        costs = []
        for count in COUNTS:
            with cost.busy(python, count) as target:
                costs.append(_tick_cost(profilers.pitviper().variant("--mode", mode), target.pid))
        table.row([mode, *map(table.duration, costs), table.fraction(costs[1], costs[0])])
