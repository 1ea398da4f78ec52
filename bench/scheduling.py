"""How true the remote engine is where the scheduler has a say: in short bursts, and in a crowd."""

from __future__ import annotations

import json
import os
import tempfile
import time
from pathlib import Path

import ebpf
import profilers
import table
from harness import interpreters, truth
from harness.process import SLOWNESS, TARGETS, Target
from harness.stacks import count_with

# Under emulation the bursts are stretched too.
RATE, SECONDS = max(1000 // SLOWNESS, 100), 8 * min(SLOWNESS, 2)
CROWD = 8
STEPS = ("first", "second")


def _ways() -> list[profilers.Profiler]:
    own = profilers.denied(profilers.pitviper(), "default", "perf_event_open")
    return [
        own,
        profilers.denied(own, "without sched_setattr", "sched_setattr"),
        profilers.denied(own, "no CPU can be taken", "sched_setaffinity"),
    ]


def _record(profiler: profilers.Profiler, pid: int, rate: int) -> tuple[profilers.Usage, int, str]:
    """With its ticks, and the share of its samples that are approximate."""
    with tempfile.NamedTemporaryFile() as file:
        usage = profiler.variant("--stats", file.name).record(pid, SECONDS, rate)
        stats = json.loads(Path(file.name).read_text())
    return usage, stats["ticks"], f"{stats['losses']['approximate'] / stats['samples']:.1%}"


def _sharing(*scene: object, cpus: list[int]) -> Target:
    command = [interpreters.system().path, TARGETS / "shares.py", *scene]
    target = Target(command, preexec_fn=lambda: os.sched_setaffinity(0, cpus))
    target.report()
    return target


def run_bursts() -> None:
    table.start(
        f"Bursts of {0.5 * SLOWNESS:g} ms in two halves: percent of the time, sampled / true",
        *["pitviper is on", "setting", *STEPS, "approximate"],
    )
    own_cpus = os.sched_getaffinity(0)
    with _sharing("bursts_among_sleepers", cpus=profilers.CPUS[:1]) as target:
        for place, cpus in [("another CPU", own_cpus), ("the same CPU", {profilers.CPUS[0]})]:
            os.sched_setaffinity(0, cpus)
            for profiler in _ways():
                before, start = target.ask(), time.monotonic()
                usage, ticks, approximate = _record(profiler, target.pid, RATE)
                after, seconds = target.ask(), time.monotonic() - start
                shares = [
                    f"{100 * count_with(usage.stacks, name) / ticks:.1f} / "
                    f"{100 * (after[name] - before.get(name, 0)) / seconds:.1f}"
                    for name in STEPS
                ]
                table.row([place, profiler.name, *shares, approximate])
    os.sched_setaffinity(0, own_cpus)


def run_steady() -> None:
    table.start(
        "A thread that never sleeps", "setting", "stacks", "impossible", "wrong line", "approximate"
    )
    command = [interpreters.system().path, TARGETS / "alternating.py", "coroutines"]
    with Target(command, preexec_fn=profilers.move_to_targets_cpu) as target:
        call_lines = target.report()
        for profiler in _ways():
            usage, _, approximate = _record(profiler, target.pid, RATE)
            verdict = truth.judge(usage.stacks, call_lines)
            table.row(
                [profiler.name, verdict.stacks, verdict.mixed, verdict.wrong_line, approximate]
            )


def run_crowd() -> None:
    table.start(
        f"{CROWD} busy processes on all CPUs, at 100 Hz",
        *["profiler", "its CPU a tick", "the CPUs' time that the processes get", "samples / due"],
    )
    spy, austin = profilers.py_spy(), profilers.austin()
    if austin:
        austin.template.insert(1, "-C")
    contenders = [_ways()[0].variant("-s"), spy and spy.variant("-s"), austin]
    own_cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, profilers.CPUS)
    with _sharing("crowd", CROWD, cpus=profilers.CPUS) as target:
        pids = [target.pid, *target.report()]
        for profiler in filter(None, contenders):
            runs = []
            for seconds in (1, 1 + SECONDS):
                before = sum(map(ebpf.cpu_seconds, pids))
                usage = profiler.record(target.pid, seconds, 100)
                samples = count_with(usage.stacks, "burn_cpu_time")
                runs.append(
                    (
                        usage.cpu_seconds,
                        sum(map(ebpf.cpu_seconds, pids)) - before,
                        usage.seconds,
                        samples,
                    )
                )
            own, got, passed, taken = (long - short for short, long in zip(*runs))
            table.row(
                [
                    profiler.name,
                    table.duration(own / passed / 100),
                    f"{got / passed / len(profilers.CPUS):.1%}",
                    f"{taken / (got * 100):.2f}",
                ]
            )
    os.sched_setaffinity(0, own_cpus)


def run_truth() -> None:
    run_steady()
    run_bursts()
