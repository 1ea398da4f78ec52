"""What the eBPF engine costs the kernel, itself and the target, and how true its stacks are."""

from __future__ import annotations

import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cost
import kernel_calls
import profilers
import table
from harness import interpreters, truth
from harness.interpreters import Interpreter
from harness.process import PITVIPER, TARGETS, Target, wait_until
from harness.stacks import count_with

HIGH_RATE = 10000
WINDOW, WINDOWS = 0.02, 150
STEADY_SECONDS = 5
PPOLL = "271"


def counting(python: Interpreter, sleepers: int = 0, stack: str = "levels") -> Target:
    command = [python.path, Path(__file__).with_name("counting.py"), sleepers, stack]
    target = Target(command, preexec_fn=profilers.move_to_targets_cpu)
    target.report()
    return target


@contextlib.contextmanager
def running(profiler: profilers.Profiler, pid: int, rate: int) -> Iterator[int]:
    """Gives its pid."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "profile.txt"
        command = profiler.command(pid, 3600, rate, output)
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, stdout=quiet, stderr=quiet) as process:
            try:
                yield process.pid
            finally:
                process.send_signal(signal.SIGINT)


def await_timers(pid: int) -> None:
    call = Path(f"/proc/{pid}/syscall")
    wait_until(lambda: call.read_text().split()[0] == PPOLL, "its timers run")


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def _micro(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs"


def _own_cpu(profiler: profilers.Profiler, target: Target) -> float:
    """Once it is under way. Both profilers keep up with 100 Hz, if only just."""
    with running(profiler, target.pid, 100) as pid:
        time.sleep(1)
        before = cpu_seconds(pid)
        time.sleep(STEADY_SECONDS)
        return (cpu_seconds(pid) - before) / (STEADY_SECONDS * 100)


def _run_own_cpu(own: profilers.Profiler) -> None:
    spy = profilers.py_spy()
    table.start(
        "The profiler's own CPU a sample at 100 Hz",
        *["threads asleep", own.name, spy.name if spy else "", "ratio"],
    )
    for sleepers in (0, 20, 2000):
        with counting(cost.default_python(), sleepers) as target:
            ours = _own_cpu(own, target)
            theirs = _own_cpu(spy, target) if spy and sleepers < 100 else None
        peer = [table.duration(theirs), table.fraction(ours, theirs)] if theirs else ["", ""]
        table.row([sleepers, _micro(ours), *peer])


def _speed(target: Target, timers: list[int], on: bool) -> float:
    kernel_calls.switch(timers, on)
    rounds, seconds = target.ask()
    time.sleep(WINDOW)
    later_rounds, later_seconds = target.ask()
    return float((later_rounds - rounds) / (later_seconds - seconds))


def _loss_a_sample(target: Target, timers: list[int]) -> float:
    ratios = [_speed(target, timers, True) / _speed(target, timers, False) for _ in range(WINDOWS)]
    for timer in timers:
        os.close(timer)
    return (1 - statistics.median(ratios)) / HIGH_RATE


def interrupt_time(target: Target) -> float:
    """What a `counting` target loses to a timer whose program does nothing."""
    return _loss_a_sample(target, [kernel_calls.empty_timer(profilers.CPUS[0], HIGH_RATE)])


def _run_slowdown(own: profilers.Profiler) -> None:
    table.start(
        "The target's loss, from windows with the timers on and off at 10 kHz",
        *["program", "a sample", "which at 100 Hz is", "at 1 kHz"],
    )
    with counting(cost.default_python()) as target:
        losses = {"empty": interrupt_time(target)}
        for profiler in (own, own.variant("--native")):
            with running(profiler, target.pid, HIGH_RATE) as pid:
                await_timers(pid)
                losses[profiler.name] = _loss_a_sample(target, kernel_calls.timers_of(pid))
    for name, loss in losses.items():
        table.row([name, _micro(loss), f"{loss * 100:.2%}", f"{loss * 1000:.2%}"])


def _locked_megabytes(pid: int) -> float:
    facts = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return sum(int(part.split()[0]) for part in facts.split("memlock:")[1:]) / 2**20


def _run_footprint(own: profilers.Profiler) -> None:
    table.start("Start and memory", "profiler", "timers run after", "peak resident", "maps")
    with counting(cost.default_python()) as target:
        for profiler in (own, own.variant("--native"), own.variant("--kernel")):
            start = time.monotonic()
            with running(profiler, target.pid, 1000) as pid:
                await_timers(pid)
                took = time.monotonic() - start
                time.sleep(STEADY_SECONDS)
                peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
                sizes = [f"{size:.1f} MB" for size in (peak / 1024, _locked_megabytes(pid))]
            table.row([profiler.name, table.duration(took), *sizes])


def _run_truth(own: profilers.Profiler) -> None:
    table.start("Truth at 10 kHz", "Python", "samples", "impossible", "without a stack")
    for python in interpreters.newest_of_each_series():
        samples = impossible = stacks = 0
        for style in ["calls", "through-c", "coroutines"][: 2 if python.version < (3,) else None]:
            with Target([python.path, TARGETS / "alternating.py", style]) as target:
                lines = target.report()
                counts = own.record(target.pid, 1, HIGH_RATE).stacks
            verdict = truth.judge(counts, lines)
            samples += sum(counts.values())
            impossible += verdict.mixed + verdict.wrong_line
            stacks += verdict.stacks
        table.row([python.series, samples, impossible, samples - stacks])


def _run_numerics(own: profilers.Profiler) -> None:
    table.start("NumPy and SciPy with --native", "engine", "samples", "to the root")
    with Target([interpreters.system().path, TARGETS / "numerics.py"]) as target:
        target.report()
        for name, profiler in (("bpf", own), ("remote", profilers.pitviper())):
            stacks = profiler.variant("--native").record(target.pid, 10, 200).stacks
            total = sum(stacks.values())
            table.row([name, total, f"{1 - count_with(stacks, '[unwind failed]') / total:.1%}"])


def is_usable() -> bool:
    """Says so if it is not."""
    probe = [str(PITVIPER), "record", "--engine", "bpf", "-o", os.devnull, "--", "true"]
    refusal = subprocess.run(probe, capture_output=True, text=True, check=False).stderr
    if "eBPF cannot be used" in refusal or os.geteuid() != 0:
        print("\nThe eBPF engine is left out: its benchmark needs root, and a kernel that runs it.")
        return False
    return True


def run() -> None:
    if not is_usable():
        return
    own = profilers.pitviper("bpf")
    _run_own_cpu(own)
    _run_slowdown(own)
    _run_footprint(own)
    _run_truth(own)
    _run_numerics(own)
