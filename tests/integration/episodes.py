"""Reads the views of requests, slow calls and stalls, and compares them with a program's log."""

import json
import re
from dataclasses import dataclass

from driving import run
from harness.process import TARGETS

EPISODE = re.compile(r" +(about|at most|at least) ([\d.]+) (m?s)  at ([\d.]+) s(.*)")
# A late tick is read after its time. The programs' episodes are several times as long.
SLACK = 0.1


@dataclass
class Episode:
    heading: str
    bound: str
    start: float
    end: float
    facts: str

    def lies_within(self, start, end):
        return start - SLACK <= self.start and self.end <= end + SLACK

    def is_true_of(self, start, end):
        has_all = self.start <= start + SLACK and end - SLACK <= self.end
        is_within = self.lies_within(start, end)
        return {"about": has_all and is_within, "at least": is_within}.get(self.bound, has_all)


def view(name, *arguments):
    """Its lines after the run's facts, without indentation."""
    result = run("report", "--view", name, *arguments)
    assert result.returncode == 0, result.stderr
    lines = [line.strip() for line in result.stdout.splitlines()]
    return [line for line in lines[2:] if line]


def episodes_of(name, path):
    found, heading = [], ""
    for line in run("report", "--view", name, "--limit", "all", path).stdout.splitlines():
        if match := EPISODE.fullmatch(line):
            bound, length, unit, start, facts = match.groups()
            end = float(start) + float(length) / (1000 if unit == "ms" else 1)
            found.append(Episode(heading, bound, float(start), end, facts))
        elif not line.startswith(" "):
            heading = line
    return found


def record_scene(python, scene, path, *flags):
    """The program's log in the recording's time, and the summary."""
    program = python.path, TARGETS / "episodic.py", scene
    result = run("record", "--announce-start", "-o", path, *flags, "--", *program)
    assert result.returncode == 0, result.stderr
    announced, log = result.stdout.splitlines()
    origin = int(announced) / 1e9
    return [(name, a - origin, b - origin) for name, a, b in json.loads(log)], result.stderr


def only(log, name):
    [span] = [(start, end) for each, start, end in log if each == name]
    return span


def assert_finds_stalls(python, loop, path, mode="wall"):
    log, summary = record_scene(python, f"on_{loop}", path, "--mode", mode)
    stalls = episodes_of("stalls", path)
    for name in ["compute", "block"] if mode == "wall" else ["compute"]:
        start, end = only(log, name)
        [stall] = [each for each in stalls if each.start < (start + end) / 2 < each.end]
        assert stall.is_true_of(start, end), (stall, start, end)
        assert {"compute": "burn (", "block": "block ("}[name] in stall.heading
        assert ("in a blocking call" in stall.facts) == (name == "block")
    assert re.search(r"^An event loop stalled .* (at|near) \S+ \(.*:\d+\)\.$", summary, re.M)
    # A loaded machine can keep a brief step from its CPU, and that is a stall too.
    brief = [(start, end) for name, start, end in log if name == "brief"]
    gaps = [(a[0], b[1]) for a, b in zip(brief, brief[1:])]
    for stall in stalls:
        if brief[0][0] < stall.start and stall.end < brief[-1][1]:
            assert any(b - a > 0.03 and stall.lies_within(a, b) for a, b in gaps), stall
    # Nor is it one to sleep in the poll.
    idle = (only(log, "compute")[1] + only(log, "block")[0]) / 2
    assert not [each for each in stalls if each.start < idle - 0.06 and idle + 0.06 < each.end]
