"""What wall mode costs where eBPF watches the scheduler: for sleepers, and for context switches."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

import cost
import ebpf
import profilers
import table
from harness.process import Target

SLEEPERS = (20, 2000)
RATE, SETTLING, SECONDS = 100, 1, 4
SWITCHES_A_SECOND = 100_000
ROUNDS, WINDOWS, WINDOW = 7, 8, 0.03


def _switching() -> Target:
    command = [cost.default_python().path, Path(__file__).with_name("switching.py")]
    target = Target(command, preexec_fn=profilers.move_to_targets_cpu)
    target.report()
    return target


def _own_cpu(profiler: profilers.Profiler, sleepers: int) -> tuple[float, float]:
    """Until it has met every thread, and for each second after that. Both CPUs are kept busy."""
    python = cost.default_python()
    with (
        cost.busy(python, sleepers) as target,
        Target([python.path, "-c", "while True: pass"]),
        ebpf.running(profiler, target.pid, RATE) as pid,
    ):
        time.sleep(SETTLING)
        start = ebpf.cpu_seconds(pid)
        time.sleep(SECONDS)
        return start, (ebpf.cpu_seconds(pid) - start) / SECONDS


def _run_sleepers(own: profilers.Profiler) -> None:
    table.start("Wall mode on a busy machine", "CPU", *map("{} asleep".format, SLEEPERS), "ratio")
    starts, seconds = zip(*(_own_cpu(own, count) for count in SLEEPERS))
    for name, costs in (("to start", starts), ("each second after that", seconds)):
        table.row([name, *map(table.duration, costs), f"{costs[1] / costs[0]:.2g}"])


def _switch_time(target: Target) -> float:
    """The least of several windows, as the machine can only add to it."""
    times = []
    for _ in range(WINDOWS):
        switches, seconds = target.ask()
        time.sleep(WINDOW)
        later_switches, later_seconds = target.ask()
        times.append((later_seconds - seconds) / (later_switches - switches))
    return float(min(times))


def _run_switches(own: profilers.Profiler) -> None:
    table.start("Added to a context switch", "of", "time", f"at {SWITCHES_A_SECOND:,} a second")
    sleeping = [cost.default_python().path, "-c", "input()"]
    with _switching() as pair, Target(sleeping) as other:
        added: dict[str, list[float]] = {"the target": [], "another process": []}
        for _ in range(ROUNDS):
            alone = _switch_time(pair)
            for name, pid in zip(added, (pair.pid, other.pid)):
                with ebpf.running(own, pid, RATE) as own_pid:
                    ebpf.await_timers(own_pid)
                    added[name].append(_switch_time(pair) - alone)
    for name, times in added.items():
        each = statistics.median(times)
        table.row([name, f"{each * 1e9:.0f} ns", f"{each * SWITCHES_A_SECOND:.1%}"])


def run() -> None:
    if ebpf.is_usable():
        own = profilers.pitviper("bpf").variant("--mode", "wall")
        _run_sleepers(own)
        _run_switches(own.variant("--subprocesses"))
