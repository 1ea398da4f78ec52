"""How fast `report` reads a large pprof file, beside `go tool pprof -top`."""

from __future__ import annotations

import gzip
import random
import re
import subprocess
import tempfile
from pathlib import Path

import profilers
import table
from harness.pprof import Profile
from harness.process import PITVIPER

FUNCTIONS = 5_000
LINES_EACH = 4
THREADS = 8
SIZES = (10_000, 100_000)
RUNS = 3


def _generate(stacks: int) -> bytes:
    """Each stack leaves an earlier one at a random depth, and goes on to a depth of 10 to 50."""
    chance = random.Random(1)
    profile = Profile("samples/count", "cpu/nanoseconds", period=("cpu/nanoseconds", 10**7))
    profile.mapping(1, "[python]")
    for function in range(1, FUNCTIONS + 1):
        profile.function(function, f"Class{function}.method", f"/srv/module{function % 300}.py", 1)
    locations = range(1, FUNCTIONS * LINES_EACH + 1)
    for location in locations:
        function, line = divmod(location - 1, LINES_EACH)
        profile.location(location, (function + 1, line + 2), mapping=1)
    paths: list[list[int]] = [[]]
    for _ in range(stacks):
        depth = chance.randint(10, 50)
        path = chance.choice(paths)[: chance.randrange(depth)]
        path += chance.choices(locations, k=depth - len(path))
        paths.append(path)
        count = chance.randint(1, 20)
        thread = {"thread_name": f"worker-{chance.randrange(THREADS)}"}
        profile.sample(reversed(path), [count, count * 10**7], thread)
    return gzip.compress(profile.encode(), compresslevel=6)


def _output(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _cpu_seconds(command: list[str], runs: int) -> float:
    return min(profilers.run_measured(command).cpu_seconds for _ in range(runs))


def _compare(stacks: int, path: Path, peer: str | None) -> None:
    path.write_bytes(_generate(stacks))
    report = [str(PITVIPER), "report", str(path), "--limit", "all"]
    own = _cpu_seconds(report, RUNS)
    cells = [f"{stacks:,}", f"{path.stat().st_size / 1e6:.1f} MB", table.duration(own)]
    if peer:
        top = [peer, "-top", "-sample_index=0", str(path)]
        if stacks == SIZES[0]:
            [total] = re.findall(r"of (\d+) total", _output(top))
            assert _output(report).startswith(f"{total} samples")
        theirs = _cpu_seconds(top, RUNS if stacks == SIZES[0] else 1)
        cells += [table.duration(theirs), table.fraction(own, theirs)]
    table.row(cells)


def run() -> None:
    go = profilers.find_peer("go")
    # Go builds the tool when it is first asked for, and then says where it is.
    peer = _output([str(go), "tool", "-n", "pprof"]).strip() if go else None
    headings = ["go tool pprof -top", "pitviper's share"] if peer else []
    table.start("CPU time to report on a pprof file", "stacks", "file", "report", *headings)
    with tempfile.TemporaryDirectory() as folder:
        for stacks in SIZES:
            _compare(stacks, Path(folder, "large.pb.gz"), peer)
