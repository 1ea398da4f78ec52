"""What `dump --merge` costs for many ranks, and `dump --when-stuck` while it waits."""

from __future__ import annotations

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

import profilers
import table
from harness.process import PITVIPER, Target, cpu_seconds

SIZES = (1_000, 10_000)
THREADS, DEPTH = 4, 20
PARSE = "import json, sys; [len(json.load(open(path))) for path in sys.argv[1:]]"

SETTLING, SPAN = 12, 30
# Each of the ranks that it forks makes the same call again and again, the dearest case.
JOB = """
import os, sys, threading, time
def step():
    time.sleep(0.05)
for _ in range(int(sys.argv[1]) - 1):
    if not os.fork():
        break
else:
    print(1, flush=True)
for _ in range(3):
    threading.Thread(target=time.sleep, args=[999]).start()
while True:
    step()
"""
WAITS = [(1, 1), (1, 60), (8, 5), (64, 60)]  # processes, and the limit in seconds


def _dump(rank: int) -> str:
    """The leaf of each stack is at the line `rank`."""
    threads = []
    for thread in range(THREADS):
        frames = [
            {
                "name": f"Module{depth}.forward",
                "filename": f"/opt/venv/lib/python3.12/site-packages/torch/nn/module{depth}.py",
                "module": None,
                "short_filename": f"torch/nn/module{depth}.py",
                "line": rank if depth == 0 else thread + 1,
                "locals": None,
                "is_entry": False,
                "is_shim_entry": False,
            }
            for depth in range(DEPTH)
        ]
        ids = {"pid": 100, "host": f"node{rank // 8}", "rank": rank, "os_thread_id": 100 + thread}
        threads.append({**ids, "active": False, "owns_gil": False, "frames": frames})
    return json.dumps(threads)


def run_merge() -> None:
    peer = "Python {}.{}'s json.load".format(*sys.version_info)
    title = f"Time to merge dumps of {THREADS} threads of {DEPTH} frames"
    table.start(title, "ranks", "size", "alike", "all different", peer, "pitviper's share")
    template = _dump(77777)
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            paths = [f"{folder}/{rank}" for rank in range(size)]
            times = []
            for varied in ('"rank": 77777', "77777"):
                for rank, path in enumerate(paths):
                    Path(path).write_text(template.replace(varied, varied[:-5] + str(rank)))
                command = [str(PITVIPER), "dump", "--group", "--merge", *paths]
                times.append(profilers.run_measured(command).cpu_seconds)
            theirs = profilers.run_measured([sys.executable, "-c", PARSE, *paths]).cpu_seconds
            cells = [*map(table.duration, [*times, theirs]), table.fraction(times[1], theirs)]
            table.row([f"{size:,}", f"{size * len(template) / 1e6:.0f} MB", *cells])


def run_wait() -> None:
    headings = ("processes", "SECONDS", "with watchpoints", "without perf events")
    table.start("Share of a core that --when-stuck takes while it waits", *headings)
    with contextlib.ExitStack() as stack:
        watchers = []
        for count, limit in WAITS:
            job = stack.enter_context(Target([sys.executable, "-c", JOB, count]))
            job.report()
            command = [PITVIPER, "dump", "--when-stuck", limit, "-p", job.pid]
            prefixes: tuple[list[str], ...] = ([], [profilers.forbid(), "perf_event_open"])
            watchers.append([stack.enter_context(Target([*x, *command])) for x in prefixes])
        time.sleep(SETTLING)
        before = {x.pid: cpu_seconds(x.pid) for pair in watchers for x in pair}
        time.sleep(SPAN)
        for wait, pair in zip(WAITS, watchers):
            assert [x.process.poll() for x in pair] == [None, None]
            table.row(
                [*wait, *(f"{(cpu_seconds(x.pid) - before[x.pid]) / SPAN:.3%}" for x in pair)]
            )
