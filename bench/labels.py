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
ROUNDS, SETTLING, WINDOW = 3, 0.4, 0.5
SCENES = {"no request": "", "WSGI": "wsgi", "ASGI, 1,000 tasks": "asgi"}


def _start(scene: str) -> Target:
    if not scene:
        return cost.busy(cost.default_python(), 0)
    command = [cost.default_python().path, Path(__file__).with_name("serving.py"), scene]
    target = Target(command, preexec_fn=profilers.move_to_targets_cpu)
    target.report()
    return target


def _spent(pid: int, profiler: profilers.Profiler) -> float:
    """pitviper's own CPU, and its program's in the kernel."""
    has_program = "bpf" in profiler.template
    return ebpf.cpu_seconds(pid) + (kernel_calls.program_seconds(pid) if has_program else 0)


def _sample_time(profiler: profilers.Profiler, target: Target, rate: int) -> float:
    with ebpf.running(profiler, target.pid, rate) as pid:
        time.sleep(SETTLING)
        before = _spent(pid, profiler)
        time.sleep(WINDOW)
        spent = _spent(pid, profiler) - before
    return spent / (WINDOW * rate)


def _run_case(engine: str, name: str, rate: int, interrupt: float) -> None:
    plain = profilers.pitviper(engine)
    with _start(SCENES[name]) as target:
        rounds = [
            [_sample_time(each, target, rate) for each in (plain, plain.variant("--requests"))]
            for _ in range(ROUNDS)
        ]
    without, labelled = (interrupt + statistics.median(times) for times in zip(*rounds))
    times = [f"{seconds * 1e6:.1f} µs" for seconds in (without, labelled)]
    table.row([engine, name, f"{rate} Hz", *times, f"{labelled / without:.2f}"])


def run_engine(engine: str, interrupt: float = 0) -> None:
    for name in SCENES:
        for rate in RATES:
            _run_case(engine, name, rate, interrupt)


def run_bpf() -> None:
    with ebpf.counting(cost.default_python()) as target:
        interrupt = ebpf.interrupt_time(target)
    table.row(
        ["bpf", "the timer's interrupt, which is included", "", table.duration(interrupt), "", ""]
    )
    timing = kernel_calls.enable_statistics()
    run_engine("bpf", interrupt)
    os.close(timing)


def run() -> None:
    has_bpf = ebpf.is_usable()
    table.start("Labels", "engine", "target", "rate", "a sample", "with `--requests`", "ratio")
    if has_bpf:
        run_bpf()
    run_engine("remote")
