"""What the agent's tests share. The agent only ever runs on a host of the test's own."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.process import SLOWNESS, TARGETS
from refusals import seccomp_prefix

RATE = 500 // SLOWNESS
# One interval, which lasts until the agent is stopped.
UNTIL_STOPPED = ("-f", RATE, "-d", 1000, "--no-flamegraph")

# The system calls that are taken away for each way of sampling.
FORBIDDEN = {"bpf": [], "perf": ["bpf"], "clocks": ["bpf", "perf_event_open"]}
each_way = pytest.mark.parametrize("way", FORBIDDEN)


def prefix_for(way, programs):
    return seccomp_prefix(programs, *FORBIDDEN[way])


def burner(python, name, *arguments):
    return [python.path, "-S", TARGETS / "burner.py", name, *arguments]


@dataclass
class Usage:
    """What a target has used. A stint is a stretch of time on a CPU, between two switches."""

    seconds: float = 0
    stints: int = 0

    def __add__(self, other):
        return Usage(self.seconds + other.seconds, self.stints + other.stints)


def burn(guest, seconds):
    """For the scene `on_request`."""
    guest.process.stdin.write(b"%f\n" % seconds)
    return Usage(*guest.report())


def unowned_seconds():
    """The time in interrupts and that stolen from virtual CPUs, which may be in no CPU time."""
    ticks = Path("/proc/stat").read_text().split()[6:9]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


class Scale:
    """Holds samples against CPU time. Make it before the work begins."""

    def __init__(self):
        self.unowned_before = unowned_seconds()

    def assert_weight(self, samples, usage, lost=0):
        """`lost` samples were counted as losses, and may or may not have been the target's.

        A CPU has two periodic timers. In a stint, each fires as often as is due, rounded up or down
        by chance: a variance of at most 1/4, and never more than the mean. Five standard
        deviations are allowed, which chance exceeds less than once in a million runs. The timers
        also fire in time that is nobody's, which /proc/stat gives to within 10 ms.
        """
        expected = usage.seconds * RATE
        noise = 5 * math.sqrt(min(expected, (usage.stints + 1) * 2 / 4))
        unowned = (unowned_seconds() - self.unowned_before + 0.01) * RATE
        assert expected - noise - lost <= samples <= expected + noise + unowned, (usage, lost)
