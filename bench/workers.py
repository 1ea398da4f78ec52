"""How rightly native workers are charged to their caller, and what that costs."""

from __future__ import annotations

import functools
import itertools
import os
import tempfile
import time
from pathlib import Path

import ebpf
import kernel_calls
import profilers
import table
from harness import interpreters, pools
from harness.process import TARGETS, Target

ENGINES = ["bpf", "remote"] if os.geteuid() == 0 else ["remote"]
POOLS = ["openblas", "libgomp", "libomp", "threads", "sklearn"]
RATE, SECONDS = 1000, 3
SHORT_CALLS = 0.03
WARMING, WINDOW = 1, 2


def _calling(pool: str, folder: Path, scale: float = 1) -> Target:
    target = Target(
        [interpreters.system().path, TARGETS / "pools.py", "endless", 3600]
        + [pools.build(pool, folder)],
        env={"CALL_SCALE": str(scale)},
        preexec_fn=functools.partial(os.sched_setaffinity, 0, profilers.CPUS),
    )
    target.report()
    return target


def _percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f}%" if whole else ""


def run_accuracy() -> None:
    table.start(
        "Workers' samples",
        *["pool", "engine", "working", "under a line that called", "under another"],
        "under the line with three of four calls",
    )
    cases = [(pool, pool, 1.0) for pool in POOLS]
    cases += [(f"{pool}, short calls", pool, SHORT_CALLS) for pool in ("openblas", "threads")]
    with tempfile.TemporaryDirectory() as folder:
        for title, pool, scale in cases:
            with _calling(pool, Path(folder), scale) as target:
                for engine in ENGINES:
                    profiler = profilers.pitviper(engine).variant("--threads")
                    seen = pools.sort(profiler.record(target.pid, SECONDS, RATE).stacks)
                    shares = [_percent(count, seen.work) for count in (seen.right, seen.wrong)]
                    often, seldom = map(seen.under, ["calls_often", "calls_seldom"])
                    table.row([title, engine, seen.work, *shares, _percent(often, often + seldom)])


def _cost_of_a_tick(engine: str, target: Target, rate: int, *flags: str) -> float:
    """In the profiler and in its BPF program, once it is under way."""

    def spent(pid: int) -> float:
        return ebpf.cpu_seconds(pid) + (kernel_calls.program_seconds(pid) if engine == "bpf" else 0)

    with ebpf.running(profilers.pitviper(engine).variant(*flags), target.pid, rate) as pid:
        time.sleep(WARMING)
        before = spent(pid)
        time.sleep(WINDOW)
        return (spent(pid) - before) / (WINDOW * rate)


def run_cost() -> None:
    table.start(
        "CPU for one tick while workers run",
        *["pool", "engine", "rate", "--no-attribution", "default", "added"],
    )
    timing = kernel_calls.enable_statistics() if "bpf" in ENGINES else None
    with tempfile.TemporaryDirectory() as folder:
        for pool in ("openblas", "threads"):
            with _calling(pool, Path(folder)) as target:
                for engine, rate in itertools.product(ENGINES, (100, RATE)):
                    off = _cost_of_a_tick(engine, target, rate, "--no-attribution")
                    on = _cost_of_a_tick(engine, target, rate)
                    costs = [f"{cost * 1e6:.1f} µs" for cost in (off, on)]
                    table.row([pool, engine, f"{rate} Hz", *costs, f"{on / off - 1:+.0%}"])
    if timing:
        os.close(timing)
