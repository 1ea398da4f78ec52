"""What --native costs, and how many of its stacks are whole."""

from __future__ import annotations

import functools
import os
import tempfile
from pathlib import Path

import cost
import profilers
import table
from harness import interpreters
from harness.process import PITVIPER, TARGETS, Target
from harness.stacks import Stack, count_with, names

SECONDS = 10
# py-spy drops the frames below a main thread's <module>, so that counts as the root for all.
ROOTS = {"<module>", "start_thread"}


def _is_whole(stack: Stack) -> bool:
    return "[unwind failed]" not in names(stack) and not ROOTS.isdisjoint(names(stack))


def _run_numerics(contenders: list[profilers.Profiler], programs: list[object]) -> None:
    table.start(
        "NumPy and SciPy with --native",
        *["profiler", "samples", "to the root", "on native threads", "peak memory", "dump"],
    )
    command = [interpreters.system().path, TARGETS / "numerics.py"]
    everywhere = functools.partial(os.sched_setaffinity, 0, profilers.CPUS)
    with Target(command, preexec_fn=everywhere) as target, tempfile.TemporaryDirectory() as folder:
        target.report()
        for profiler, program in zip(contenders, programs):
            usage = profiler.record(target.pid, SECONDS, 100)
            # A sample that py-spy gives up on shows only as a count in its last line.
            total = sum(usage.stacks.values()) + usage.errors
            whole = sum(count for stack, count in usage.stacks.items() if _is_whole(stack))
            foreign = count_with(usage.stacks, "start_thread")
            output = Path(folder) / "profile"
            peak = cost.peak_memory(profiler.command(target.pid, SECONDS, 100, output))
            dump = table.duration(cost.dump_time(program, target.pid, "--native"))
            table.row([profiler.name, total, f"{100 * whole / total:.1f}%", foreign, peak, dump])


def run() -> None:
    contenders = [p.variant("--native") for p in (profilers.pitviper(), profilers.py_spy()) if p]
    programs: list[object] = [PITVIPER, profilers.find_peer("py-spy")]
    cost.start_table("Cost of a sample with --native")
    with cost.busy(cost.default_python(), 0) as target:
        for rate in cost.RATES:
            cost.compare(cost.default_python().series, target, contenders, rate)
        times = [cost.dump_time(program, target.pid, "--native") for program in programs if program]
    table.start("dump --native", *(profiler.name for profiler in contenders))
    table.row(map(table.duration, times))
    _run_numerics(contenders, programs)
