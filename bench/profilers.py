"""How each profiler is run, and how its samples are read back."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness import interpreters
from harness.interpreters import Interpreter
from harness.process import PITVIPER, TARGETS
from harness.stacks import Frame, Stack, parse_collapsed

CPUS = sorted(os.sched_getaffinity(0))


def move_to_targets_cpu() -> None:
    os.sched_setaffinity(0, CPUS[:1])


def leave_targets_cpu() -> None:
    """A profiler on the target's CPU would cost it all of its own time, and find it still."""
    os.sched_setaffinity(0, CPUS[1:] or CPUS)


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    errors: int  # as py-spy reports them
    stacks: Counter[Stack] = field(default_factory=Counter)


def run_measured(command: list[str]) -> Usage:
    with tempfile.TemporaryFile() as output:
        start = time.monotonic()
        with subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as process:
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.monotonic() - start
        output.seek(0)
        errors = sum(map(int, re.findall(rb"Errors: (\d+)", output.read())))
    return Usage(seconds, usage.ru_utime + usage.ru_stime, errors)


@dataclass
class Profiler:
    name: str
    template: list[str]  # with {pid}, {seconds}, {rate}, {interval} in µs, and {output}
    reads: Callable[[Interpreter], bool] = lambda _: True
    parse: Callable[[str], Counter[Stack]] = parse_collapsed

    def command(self, pid: int, seconds: int, rate: int, output: Path) -> list[str]:
        values = {"pid": pid, "seconds": seconds, "rate": rate, "interval": 10**6 // rate}
        return [word.format(output=output, **values) for word in self.template]

    def record(self, pid: int, seconds: int, rate: int) -> Usage:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "profile.txt"
            usage = run_measured(self.command(pid, seconds, rate, output))
            usage.stacks = self.parse(output.read_text(errors="replace"))
        return usage

    def variant(self, *flags: str) -> Profiler:
        name = " ".join([self.name, *flags])
        return Profiler(name, [*self.template, *flags], self.reads, self.parse)


def _parse_frames(text: str, prefix_fields: int, weighted: bool) -> Counter[Stack]:
    """Austin and CPython's sampler write each frame as FILE:NAME:LINE, after the thread."""
    counts: Counter[Stack] = Counter()
    for line in text.splitlines():
        frames, _, weight = line.rpartition(" ")
        parts = [part.split(":") for part in frames.split(";")[prefix_fields:]]
        stack = tuple(
            Frame(part[-2], part[0], int(part[-1]))
            for part in parts
            if len(part) >= 3 and part[-1].isdigit()
        )
        if stack and not line.startswith("#"):
            counts[stack] += int(weight) if weighted else 1
    return counts


def find_peer(name: str) -> str | None:
    cached = interpreters.CACHE / "peers" / name / "bin" / name
    return str(cached) if cached.exists() else shutil.which(name)


def _version(program: str) -> str:
    text = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    return str(re.findall(r"\d+\.\d+\.\d+", text)[0])


RECORD = ["record", "-p", "{pid}", "-d", "{seconds}", "-r", "{rate}", "-f", "raw", "-o", "{output}"]


def pitviper(engine: str = "remote") -> Profiler:
    return Profiler("pitviper", [str(PITVIPER), *RECORD, "--engine", engine])


@functools.cache
def forbid() -> str:
    program = PITVIPER.with_name("forbid")
    subprocess.run(["cc", "-O2", "-o", program, TARGETS / "forbid.c"], check=True)
    return str(program)


def denied(profiler: Profiler, name: str, *calls: str) -> Profiler:
    """The same under a seccomp filter that refuses those system calls."""
    prefix = [word for call in calls for word in (forbid(), call)]
    return Profiler(name, [*prefix, *profiler.template], profiler.reads, profiler.parse)


def py_spy() -> Profiler | None:
    program = find_peer("py-spy")
    if not program:
        return None
    return Profiler(
        f"py-spy {_version(program)}",
        [program, *RECORD],
        lambda python: python.version < (3, 15) and not python.free_threaded,
    )


def rbspy() -> Profiler | None:
    program = find_peer("rbspy")
    if not program:
        return None
    words = ["record", "-p", "{pid}", "-d", "{seconds}", "-r", "{rate}", "--format", "collapsed"]
    files = ["--file", "{output}", "--raw-file", "{output}.raw", "--silent"]
    return Profiler(f"rbspy {_version(program)}", [program, *words, *files])


def austin() -> Profiler | None:
    program = find_peer("austin")
    if not program:
        return None
    return Profiler(
        f"Austin {_version(program)}",
        [program, "-s", "-p", "{pid}", "-x", "{seconds}", "-i", "{interval}", "-o", "{output}"],
        lambda python: (3, 8) <= python.version < (3, 14) and not python.free_threaded,
        lambda text: _parse_frames(text, 2, weighted=False),
    )


def cpython_sampler() -> Profiler | None:
    own = interpreters.series("3.15")
    if not own:
        return None
    return Profiler(
        f"profiling.sampling {_version(str(own.path))}",
        [
            *[str(own.path), "-m", "profiling.sampling", "attach", "{pid}", "--all-threads"],
            *["--mode", "cpu", "-d", "{seconds}", "-r", "{rate}", "--collapsed", "-o", "{output}"],
        ],
        lambda python: python == own,
        lambda text: _parse_frames(text, 1, weighted=True),
    )
