"""How fast `report` reads the agent's folder, beside `go tool pprof -top` on the same files."""

from __future__ import annotations

import gzip
import itertools
import random
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import profilers
import table
from harness.intervals import RATE, SECOND, Source, python_stack, stem_of, write_interval
from harness.pprof import field
from harness.process import PITVIPER

START = 1_800_000_000
DAY = 24 * 60  # intervals
SAMPLES = 2 * 60 * RATE  # of an interval in which two CPUs are busy
STACKS = 20_000
FUNCTIONS = 5_000
APPLICATIONS = 12
PATTERNS = 24  # different intervals, which then repeat with other times
TIME_NANOS = 9  # pprof's field
# Each adds a file to every interval, which is then read in place of the one before.
KINDS = {"--no-flamegraph": ".col", "default": ".html", "--format pprof": ".pb.gz"}


def _stacks(chance: random.Random) -> list[tuple[Source, str]]:
    """Each leaves an earlier one at a random depth, and goes on to a depth of 10 to 50."""
    names = [f"Class{number}.method" for number in range(FUNCTIONS)]
    paths: list[list[str]] = [[]]
    for _ in range(STACKS):
        depth = chance.randint(10, 50)
        path = chance.choice(paths)[: chance.randrange(depth)]
        paths.append(path + chance.choices(names, k=depth - len(path)))
    sources = [(f"app{n}.py", f"web{n}", f"pod-{n}") for n in range(APPLICATIONS)]
    return [(chance.choice(sources), python_stack(*path)) for path in paths[1:]]


def _patterns(folder: Path, extension: str) -> list[bytes]:
    """The n-th most common stack has 1/n of the first one's samples."""
    chance = random.Random(1)
    stacks = _stacks(chance)
    weights = list(itertools.accumulate(1 / rank for rank in range(1, STACKS + 1)))
    files = []
    for _ in range(PATTERNS):
        counts = Counter(chance.choices(stacks, cum_weights=weights, k=SAMPLES))
        path = write_interval(folder, START, 60, counts)
        if extension != ".col":
            command = [PITVIPER, "convert", path, "-o", path.with_suffix(extension)]
            subprocess.run(list(map(str, command)), check=True, capture_output=True)
        files.append(path.with_suffix(extension).read_bytes())
    return files


def _write_day(folder: Path, extension: str, patterns: list[bytes]) -> None:
    for minute in range(DAY):
        start, content = START + 60 * minute, patterns[minute % PATTERNS]
        if extension == ".pb.gz":
            times = field(TIME_NANOS, START * SECOND), field(TIME_NANOS, start * SECOND)
            content = gzip.compress(gzip.decompress(content).replace(*times), compresslevel=1)
        else:
            content = content.replace(b"%d000" % START, b"%d000" % start, 1)
        (folder / f"{stem_of(start + 60)}{extension}").write_bytes(content)


def _measure(*words: object) -> tuple[str, float, str]:
    """Gives the output, the CPU time and the peak of memory."""
    command = ["time", "--format=%U %S %M", *map(str, words)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    user, system, kibibytes = map(float, result.stderr.split()[-3:])
    return result.stdout, user + system, f"{kibibytes / 1024:.0f} MiB"


def _report(folder: Path, minutes: int) -> tuple[float, str]:
    until = START + 60 * minutes
    text, seconds, memory = _measure(PITVIPER, "report", folder, "--until", f"@{until}")
    assert f"{SAMPLES * minutes} samples in {60 * minutes}.0 s" in text
    return seconds, f"{table.duration(seconds)}, {memory}"


def _compare(folder: Path, own: float, peer: str) -> str:
    files = sorted(folder.glob("*.pb.gz"))[:60]
    text, seconds, memory = _measure(peer, "-top", "-sample_index=0", *files)
    assert re.findall(r"of (\d+) total", text) == [str(SAMPLES * 60)]
    return f"{table.duration(seconds)}, {memory}: pitviper takes {table.fraction(own, seconds)}"


def run() -> None:
    go = profilers.find_peer("go")
    peer = _measure(go, "tool", "-n", "pprof")[0].strip() if go else None
    headings = "the agent's options", "an hour", "a day", "a day as HTML", "pprof -top, an hour"
    table.start("CPU time and peak memory to read the agent's folder", *headings)
    with tempfile.TemporaryDirectory() as top:
        folder, scratch = Path(top, "profiles"), Path(top, "scratch")
        folder.mkdir()
        for options, extension in KINDS.items():
            _write_day(folder, extension, _patterns(scratch, extension))
            own, hour = _report(folder, 60)
            _, seconds, memory = _measure(PITVIPER, "convert", folder, "-o", scratch / "day.html")
            theirs = _compare(folder, own, peer) if peer and extension == ".pb.gz" else ""
            page = f"{table.duration(seconds)}, {memory}"
            table.row([options, hour, _report(folder, DAY)[1], page, theirs])
