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

SETTINGS = list(pools.SETTINGS) if os.geteuid() == 0 else ["neither"]
POOLS = ["openblas", "libgomp", "libomp", "threads", "sharing", "sklearn", "numba"]
RATE, SECONDS = 1000, 3
SHORT_CALLS = 0.03
CASES = [(pool, 1.0) for pool in POOLS] + [("openblas", SHORT_CALLS), ("threads", SHORT_CALLS)]
WARMING, WINDOW = 1, 3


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


def _pitviper(setting: str) -> profilers.Profiler:
    engine, forbidden = pools.SETTINGS[setting]
    return profilers.denied(profilers.pitviper(engine), setting, *forbidden)


def run_accuracy() -> None:
    table.start(
        "Workers' samples",
        *["pool", "setting", "working", "under a line that called", "under another"],
        *[
            "under the line with three of four calls",
            "of all, spinning too, under a line that called",
        ],
    )
    with tempfile.TemporaryDirectory() as folder:
        for pool, scale in CASES:
            title = pool if scale == 1 else f"{pool}, short calls"
            with _calling(pool, Path(folder), scale) as target:
                for setting in SETTINGS:
                    profiler = _pitviper(setting).variant("--threads")
                    seen = pools.sort(profiler.record(target.pid, SECONDS, RATE).stacks)
                    shares = [_percent(count, seen.work) for count in (seen.right, seen.wrong)]
                    often, seldom = map(seen.under, ["calls_often", "calls_seldom"])
                    shares.append(_percent(often, often + seldom))
                    shares.append(_percent(often + seldom, seen.work + seen.spinning.total()))
                    table.row([title, setting, seen.work, *shares])


def _costs_of_a_tick(setting: str, target: Target, rate: int) -> list[float]:
    """Without charging and with it, in the profiler and in its BPF program, once it is under way.
    The two run at once, as the speed of a virtual machine drifts from second to second."""

    def spent(pid: int) -> float:
        in_kernel = kernel_calls.program_seconds(pid) if setting == "bpf" else 0
        return ebpf.cpu_seconds(pid) + in_kernel

    profiler = _pitviper(setting)
    with (
        ebpf.running(profiler.variant("--no-attribution"), target.pid, rate) as off,
        ebpf.running(profiler, target.pid, rate) as on,
    ):
        time.sleep(WARMING)
        before = {pid: spent(pid) for pid in (off, on)}
        time.sleep(WINDOW)
        return [(spent(pid) - earlier) / (WINDOW * rate) for pid, earlier in before.items()]


def run_cost() -> None:
    table.start(
        "CPU for one tick while workers run",
        *["pool", "setting", "rate", "--no-attribution", "default", "added"],
    )
    timing = kernel_calls.enable_statistics() if "bpf" in SETTINGS else None
    with tempfile.TemporaryDirectory() as folder:
        for pool in ("openblas", "threads"):
            with _calling(pool, Path(folder)) as target:
                for setting, rate in itertools.product(SETTINGS, (100, RATE)):
                    off, on = _costs_of_a_tick(setting, target, rate)
                    costs = [f"{cost * 1e6:.1f} µs" for cost in (off, on)]
                    table.row([pool, setting, f"{rate} Hz", *costs, f"{on / off - 1:+.0%}"])
    if timing:
        os.close(timing)
