"""What --requests adds to the cost of a sample."""

from __future__ import annotations

import os
import statistics
import time
from pathlib import Path

import cost
import ebpf
import kernel_calls
import profilers
import table
from harness.process import Target

RATES = (100, 1000)
ROUNDS, SETTLING, WINDOW = 3, 0.3, 0.7
SCENES = {"no request": "", "WSGI": "wsgi", "ASGI, 1,000 tasks": "asgi"}


def _start(scene: str) -> Target:
    if not scene:
        return cost.busy(cost.default_python(), 0)
    command = [cost.default_python().path, Path(__file__).with_name("serving.py"), scene]
    target = Target(command, preexec_fn=profilers.move_to_targets_cpu)
    target.report()
    return target


def _sample_time(profiler: profilers.Profiler, target: Target, rate: int) -> float:
    """pitviper's own CPU, and its program's in the kernel. The timer's interrupt is left out."""
    with ebpf.running(profiler, target.pid, rate) as pid:
        time.sleep(SETTLING)
        before = ebpf.cpu_seconds(pid) + kernel_calls.program_seconds(pid)
        time.sleep(WINDOW)
        spent = ebpf.cpu_seconds(pid) + kernel_calls.program_seconds(pid) - before
    return spent / (WINDOW * rate)


def run_case(engine: str, name: str, rate: int) -> None:
    plain = profilers.pitviper(engine)
    with _start(SCENES[name]) as target:
        rounds = [
            [_sample_time(each, target, rate) for each in (plain, plain.variant("--requests"))]
            for _ in range(ROUNDS)
        ]
    without, labelled = map(statistics.median, zip(*rounds))
    times = [f"{seconds * 1e6:.1f} µs" for seconds in (without, labelled)]
    table.row([engine, name, f"{rate} Hz", *times, f"{labelled / without:.2f}"])


def run() -> None:
    has_bpf = ebpf.is_usable()
    timing = kernel_calls.enable_statistics() if has_bpf else None
    table.start("Labels", "engine", "target", "rate", "a sample", "with `--requests`", "ratio")
    for engine in ["bpf"] * has_bpf + ["remote"]:
        for name in SCENES:
            for rate in RATES:
                run_case(engine, name, rate)
    if timing is not None:
        os.close(timing)
