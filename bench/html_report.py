"""How soon the HTML report of a large profile opens and answers, in headless Chromium."""

from __future__ import annotations

import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import profilers
import table
from harness.process import PITVIPER, ROOT

STACKS = 100_000
FUNCTIONS = 5_000
# Frames that all stacks share, as a framework's are, and the most that follow them.
SHAPES = {"shallow": (3, 12), "deep": (30, 40)}


def _collapsed(shared: int, most_own: int) -> str:
    """Each stack branches off an earlier one, in a call graph with a few hot paths."""
    chance = random.Random(1)
    stacks = [tuple(range(shared))]
    known = set(stacks)
    while len(stacks) < STACKS:
        start = chance.choice(stacks)
        start = start[: chance.randint(min(shared + 1, len(start)), len(start))]
        room = min(shared + most_own - len(start), most_own // 2)
        calls = (int(FUNCTIONS * chance.random() ** 4) for _ in range(chance.randint(0, room)))
        stack = (*start, *calls)
        if stack not in known:
            known.add(stack)
            stacks.append(stack)
    names = [f"function_{n} (app/module_{n // 20}.py:{n % 20 * 10 + 1})" for n in range(FUNCTIONS)]
    return "".join(f"{';'.join(names[n] for n in s)} {chance.randint(1, 9)}\n" for s in stacks)


def run() -> None:
    if not (ROOT / "node_modules").exists() or not shutil.which("chromium"):
        print("\nThe HTML report's section needs chromium, and 'npm ci'.")
        return
    actions = ["open", "zoom", "invert", "search"]
    table.start(
        f"The HTML report of {STACKS:,} stacks: median and worst", "stacks", "size", *actions
    )
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.html")
            Path(folder, "stacks.txt").write_text(_collapsed(*shape))
            convert = [PITVIPER, "convert", Path(folder, "stacks.txt"), "-o", report]
            subprocess.run(list(map(str, convert)), check=True, stderr=subprocess.DEVNULL)
            output = subprocess.check_output(
                ["node", str(ROOT / "bench/html_report.js"), str(report)],
                preexec_fn=lambda: os.sched_setaffinity(0, profilers.CPUS),
            )
            times = json.loads(output)
            cells = [f"{statistics.median(times[a]):.0f}, {max(times[a]):.0f} ms" for a in actions]
            table.row([name, f"{report.stat().st_size / 1e6:.1f} MB", *cells])
