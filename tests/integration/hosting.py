"""What the agent's tests share. The agent only ever runs on a host of the test's own."""

import math

import pytest

from harness.process import TARGETS
from refusals import seccomp_prefix

RATE = 500
# One interval, which lasts until the agent is stopped.
UNTIL_STOPPED = ("-f", RATE, "-d", 1000, "--no-flamegraph")

# The system calls that are taken away for each way of sampling.
FORBIDDEN = {"bpf": [], "perf": ["bpf"], "clocks": ["bpf", "perf_event_open"]}
each_way = pytest.mark.parametrize("way", FORBIDDEN)


def prefix_for(way, programs):
    return seccomp_prefix(programs, *FORBIDDEN[way])


def burner(python, name, *arguments):
    return [python.path, "-S", TARGETS / "burner.py", name, *arguments]


def burn(guest, seconds):
    """For the scene `on_request`. Returns the CPU time that it took."""
    guest.process.stdin.write(b"%f\n" % seconds)
    return guest.report()


def assert_weight(samples, seconds, lost=0):
    """Six standard deviations, and a tenth for a virtual CPU whose time is stolen."""
    expected = seconds * RATE
    slack = 6 * math.sqrt(expected) + expected / 10
    assert expected - slack - lost <= samples <= expected + slack, (samples, expected, lost)
