"""How true the stacks of a program that never holds still are."""

from __future__ import annotations

import profilers
import table
from harness import interpreters, truth
from harness.interpreters import Interpreter
from harness.process import TARGETS, Target

RATE = 3000
SECONDS = 1
STYLES = ["calls", "through-c", "coroutines"]


def _percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.2f}%" if whole else "no samples"


def _judge(
    profiler: profilers.Profiler, target: Target, call_lines: dict[str, int]
) -> tuple[truth.Verdict, int]:
    stacks = profiler.record(target.pid, SECONDS, RATE).stacks
    return truth.judge(stacks, call_lines), sum(stacks.values())


def _compare(python: Interpreter, style: str, others: list[profilers.Profiler]) -> None:
    command = [python.path, TARGETS / "alternating.py", style]
    with Target(command, preexec_fn=profilers.move_to_targets_cpu) as target:
        call_lines = target.report()
        paused, _ = _judge(profilers.pitviper().variant("--blocking"), target, call_lines)
        for profiler in others:
            verdict, samples = _judge(profiler, target, call_lines)
            # Peers drop what they cannot read, without a trace in their output.
            ticks = samples if profiler.name.startswith("pitviper") else RATE * SECONDS
            table.row(
                [
                    python.series,
                    style,
                    profiler.name,
                    _percent(verdict.mixed, verdict.stacks),
                    _percent(verdict.wrong_line, verdict.stacks),
                    _percent(verdict.stacks, ticks),
                    _percent(verdict.distance(paused), 1) if verdict.stacks else "",
                    paused.mixed + paused.wrong_line,
                ]
            )


def run() -> None:
    table.start(
        "Truth",
        *["Python", "chains of", "profiler", "impossible", "wrong call line"],
        *["ticks with a stack", "time moved", "impossible when paused"],
    )
    own = profilers.denied(profilers.pitviper(), "pitviper", "perf_event_open")
    moving = profilers.denied(own, "pitviper, moving read", "sched_setaffinity")
    spy = profilers.py_spy()
    peers = [spy and spy.variant("--nonblocking"), profilers.austin(), profilers.cpython_sampler()]
    for python in interpreters.newest_of_each_series():
        for style in STYLES[: 2 if python.version < (3,) else None]:
            others = [own, moving]
            if style == "calls" and python.series in ("3.12", "3.15"):
                others += [peer for peer in peers if peer and peer.reads(python)]
            _compare(python, style, others)
