"""What a sample costs in the BPF program on each Python, as a multiple of its cost on 3.12."""

from __future__ import annotations

import contextlib
import os
import signal
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

import ebpf
import kernel_calls
import profilers
import table
from harness import interpreters
from harness.interpreters import Interpreter

SERIES, REFERENCE = ["3.9", "3.11", "3.12", "3.15"], "3.12"
RATES = {"100 Hz": 100, "1 kHz": 1000, "10 kHz": ebpf.HIGH_RATE}
SHORTEST_WINDOW, FEWEST_SAMPLES = 0.03, 20
FEWEST_WINDOWS, SECONDS = 7, 0.5


@dataclass
class Recording:
    """Its target and its timers are stopped, except in its windows."""

    target: int
    profiler: int
    timers: list[int]

    def switch(self, on: bool) -> None:
        os.kill(self.target, signal.SIGCONT if on else signal.SIGSTOP)
        kernel_calls.switch(self.timers, on)

    def share_in_program(self, window: float) -> float:
        """It includes the program's turning away of other processes."""
        before = kernel_calls.program_seconds(self.profiler)
        self.switch(True)
        start = time.monotonic()
        time.sleep(window)
        took = time.monotonic() - start
        self.switch(False)
        return (kernel_calls.program_seconds(self.profiler) - before) / took


@contextlib.contextmanager
def _recording(
    python: Interpreter, stack: str, profiler: profilers.Profiler, rate: int
) -> Iterator[Recording]:
    with ebpf.counting(python, 0, stack) as target, ebpf.running(profiler, target.pid, rate) as pid:
        ebpf.await_timers(pid)
        recording = Recording(target.pid, pid, kernel_calls.timers_of(pid))
        recording.switch(False)
        try:
            yield recording
        finally:
            os.kill(target.pid, signal.SIGCONT)
            for timer in recording.timers:
                os.close(timer)


def _column(
    pythons: list[Interpreter], stack: str, profiler: profilers.Profiler, rate: int
) -> list[str]:
    """The Pythons take turns, as the speed of a virtual machine drifts from second to second."""
    window = max(SHORTEST_WINDOW, FEWEST_SAMPLES / rate)
    with contextlib.ExitStack() as started:
        recordings = [started.enter_context(_recording(p, stack, profiler, rate)) for p in pythons]
        turns = [
            [recording.share_in_program(window) / rate for recording in recordings]
            for _ in range(max(FEWEST_WINDOWS, round(SECONDS / window)))
        ]
    times = {p.series: statistics.median(each) for p, each in zip(pythons, zip(*turns))}
    return [f"{cost * 1e6:.1f} µs, {cost / times[REFERENCE]:.2f}x" for cost in times.values()]


def run() -> None:
    pythons = list(filter(None, map(interpreters.series, SERIES)))
    if not interpreters.series(REFERENCE):
        print(f"\nThe BPF program is left out: its benchmark needs Python {REFERENCE}.")
        return
    if not ebpf.is_usable():
        return
    own = profilers.pitviper("bpf")
    cases = {name: ("levels", own, rate) for name, rate in RATES.items()}
    cases["`--native`, 1 kHz"] = ("levels", own.variant("--native"), 1000)
    cases["library stack, 1 kHz"] = ("library", own, 1000)
    timing = kernel_calls.enable_statistics()
    columns = [_column(pythons, *case) for case in cases.values()]
    os.close(timing)
    table.start("A sample in the BPF program", "Python", *cases)
    for python, *cells in zip(pythons, *columns):
        table.row([python.series, *cells])
