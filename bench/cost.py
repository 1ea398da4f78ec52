"""What a sample costs the profiler and the target, and what `dump` and memory cost."""

from __future__ import annotations

import math
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import chart
import profilers
import table
from harness import interpreters
from harness.interpreters import Interpreter
from harness.process import PITVIPER, Target
from harness.stacks import count_with

RATES = (100, 1000)  # caches go cold between ticks at the first, and stay warm at the second
SHORT, LONG = 1, 3  # seconds; their difference cancels start-up and exit
ROUNDS = 3
DUMPS = 15
CHART = PITVIPER.with_name("cost.svg")


@dataclass
class Cost:
    cpu: float
    lost: float


def busy(python: Interpreter, sleepers: int) -> Target:
    target = Target(
        [python.path, Path(__file__).with_name("busy.py"), sleepers],
        preexec_fn=profilers.move_to_targets_cpu,
    )
    target.report()
    return target


def _idle_loss(target: Target) -> float:
    """The share of time that the busy thread spends off the CPU with no profiler at all."""
    shares = []
    for _ in range(3):
        before = target.ask()
        time.sleep(1)
        shares.append(float(target.ask() - before))
    return statistics.median(shares)


def _measure(profiler: profilers.Profiler, target: Target, rate: int) -> Cost:
    """The target's loss includes whatever else the machine did meanwhile."""
    totals = []
    for seconds in (SHORT, LONG):
        before = target.ask()
        usage = profiler.record(target.pid, seconds, rate)
        totals.append((count_with(usage.stacks, "spin"), usage.cpu_seconds, target.ask() - before))
    samples, cpu, lost = (long - short for short, long in zip(*totals))
    return Cost(cpu / samples, lost / samples) if samples > 0 else Cost(math.nan, math.nan)


def compare(
    title: str, target: Target, contenders: list[profilers.Profiler], rate: int
) -> list[chart.Bar]:
    """Rounds are interleaved, so that a noisy spell does not fall on one contender alone."""
    rounds = [[_measure(profiler, target, rate) for profiler in contenders] for _ in range(ROUNDS)]
    costs = [
        Cost(statistics.median(c.cpu for c in runs), statistics.median(c.lost for c in runs))
        for runs in zip(*rounds)
    ]
    own = costs[0]
    title = f"{title}, {rate} Hz"
    for profiler, cost in zip(contenders, costs):
        ratios = [table.fraction(own.cpu, cost.cpu), table.fraction(own.lost, cost.lost)]
        if profiler.name.startswith("pitviper"):
            ratios = ["", ""]
        table.row(
            [title, profiler.name, table.duration(cost.cpu), table.duration(cost.lost), *ratios]
        )
    table.row([title, "none", "", table.duration(_idle_loss(target) / rate), "", ""])
    return [
        chart.Bar(profiler.name, (cost.cpu, cost.lost), profiler.name.startswith("pitviper"))
        for profiler, cost in zip(contenders, costs)
    ]


def start_table(title: str) -> None:
    table.start(
        title, "target", "profiler", "its CPU", "target's loss", "pitviper's CPU", "pitviper's loss"
    )


def default_python() -> Interpreter:
    return interpreters.series("3.12") or interpreters.system()


def run_samples() -> None:
    start_table("Cost of a sample")
    # As in an ordinary container, which is where the remote engine is used.
    own = profilers.denied(profilers.pitviper(), "pitviper", "perf_event_open")
    peers = [profilers.py_spy(), profilers.austin(), profilers.cpython_sampler()]
    # Before 3.11 frames lie scattered, and before 3.12 code has no version to be told apart by.
    scenes = [(series, 0, rate) for series in ("3.9", "3.12", "3.15") for rate in RATES]
    scenes += [("3.12", 200, RATES[0]), ("3.15", 200, RATES[0])]
    charted = {}
    for series, sleepers, rate in scenes:
        if python := interpreters.series(series):
            others = [own.variant("--blocking")] * ((series, sleepers) == ("3.12", 0))
            with busy(python, sleepers) as target:
                contenders = [own, *others, *(p for p in peers if p and p.reads(python))]
                bars = compare(f"{python.series}, {sleepers} asleep", target, contenders, rate)
            if python == default_python() and rate == RATES[0]:
                charted[f"With {sleepers} asleep" if sleepers else "One busy thread"] = bars
    titles = ["The profiler's CPU for a sample", "The time that the program loses"]
    CHART.write_text(chart.draw(titles, charted), encoding="utf-8")
    print(f"\nThe chart is in {CHART}")


def dump_time(program: object, pid: int, *flags: str) -> float:
    command = [str(program), "dump", "-p", str(pid), *flags]
    return statistics.median(profilers.run_measured(command).seconds for _ in range(DUMPS))


def peak_memory(command: list[str]) -> str:
    """Read from /proc as it runs: the kernel's own figure includes the parent's before exec."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = int(line.split()[1]) if line.startswith("VmHWM:") else peak
            time.sleep(0.002)
    return f"{peak / 1024:.1f} MB"


def run_footprint() -> None:
    table.start(
        "dump, and peak memory", "target", "profiler", "dump", "2 s at 1 kHz", "10 s at 1 kHz"
    )
    for sleepers in (0, 200):
        with busy(default_python(), sleepers) as target, tempfile.TemporaryDirectory() as folder:
            contenders = [profilers.pitviper(), None if sleepers else profilers.py_spy()]
            for profiler, program in zip(contenders, [PITVIPER, profilers.find_peer("py-spy")]):
                commands = [
                    profiler.command(target.pid, seconds, 1000, Path(folder) / "profile")
                    for seconds in (2, 10)
                    if profiler
                ]
                if program:
                    peaks = [*map(peak_memory, commands)] or ["", ""]
                    took = table.duration(dump_time(program, target.pid))
                    table.row([f"{sleepers} asleep", Path(program).name, took, *peaks])
