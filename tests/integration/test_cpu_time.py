"""The cpu mode counts time on a CPU: all of it, and nothing else."""

import contextlib
import math
import os
import time
from pathlib import Path

import pytest

from driving import assert_share, each_engine, needs_root, record, remote_only
from harness.process import TARGETS, Target, cpu_seconds
from refusals import forbidding


def sharing(python, *scene, **options):
    return Target([python.path, TARGETS / "shares.py", *scene], **options)


@pytest.mark.alone
@pytest.mark.parametrize("cpu", [0, 1], ids=["same-cpu", "other-cpu"])
@pytest.mark.parametrize("denied", [[], ["sched_setattr"], ["sched_setaffinity"]], ids=str)
@remote_only
def test_short_bursts_get_their_shares(python, public, two_cpus, cpu, denied):
    options = forbidding(public, *denied) | two_cpus[cpu]
    with sharing(python, "bursts_among_sleepers", **two_cpus[0]) as target:
        target.report()
        before, start = target.ask(), time.monotonic()
        recording = record("-p", target.pid, "-d", 2, "-r", 1000, **options)
        after, seconds = target.ask(), time.monotonic() - start
    for name in ("first", "second"):
        share = (after[name] - before.get(name, 0)) / seconds
        noise = 5 * math.sqrt(share * (1 - share) / recording.ticks)
        assert abs(recording.count(name) / recording.ticks - share) <= 0.03 + noise, name


@each_engine
def test_processes_that_share_a_cpu_are_not_counted_while_they_wait(python, two_cpus):
    with sharing(python, "crowd", 4, **two_cpus[0]) as target:
        target.report()
        pids = [target.pid, *target.report()]
        for options in two_cpus:
            before = cpu_seconds(*pids)
            recording = record("-s", "-p", target.pid, "-d", 0.5, "-r", 500, **options)
            most = min((cpu_seconds(*pids) - before) * 500, recording.ticks + 500 * 0.05)
            assert 0 < recording.stats["samples"] <= most + 5 * math.sqrt(most)


@contextlib.contextmanager
def quota(milliseconds):
    """Gives a cgroup's file of processes, which then get so much CPU time in each 100 ms."""
    for line in Path("/proc/mounts").read_text().splitlines():
        _, place, kind, options, *_ = line.split()
        offered = Path(place, "cgroup.subtree_control")
        if kind == "cgroup" and "cpu" in options.split(","):
            limit = "cpu.cfs_quota_us"
        elif kind == "cgroup2" and "cpu" in offered.read_text().split():
            limit = "cpu.max"
        else:
            continue
        group = Path(place, f"pitviper-quota-{os.getpid()}")
        group.mkdir()
        try:
            (group / limit).write_text(str(milliseconds * 1000))
            yield group / "cgroup.procs"
        finally:
            group.rmdir()
        return
    pytest.skip("needs the cgroup controller for CPUs")


@needs_root
@each_engine
def test_time_under_a_quota_is_not_cpu_time(python):
    with quota(20) as members, sharing(python, "two_steps") as target:
        target.report()
        members.write_text(str(target.pid))
        before = target.ask()
        recording = record("-p", target.pid, "-d", 2, "-r", 500)
        after = target.ask()
    first, second = (after.get(name, 0) - before.get(name, 0) for name in ("first", "second"))
    samples = recording.count("first") + recording.count("second")
    assert_share(recording.count("first"), samples, first / (first + second))
    assert samples <= (first + second) * 500 + 5 * math.sqrt(samples)


@pytest.mark.alone
@needs_root
@remote_only
def test_real_time_thread_is_sampled_approximately(python, two_cpus):
    with sharing(python, "crowd", 1, **two_cpus[0]) as target:
        target.report()
        os.sched_setscheduler(target.pid, os.SCHED_FIFO, os.sched_param(1))
        recording = record("-p", target.pid, "-d", 0.3, "-r", 500, **two_cpus[1])
    # The kernel keeps a twentieth of a CPU for other threads, in turns of 50 ms.
    assert recording.count("first") >= recording.ticks * 0.6
    assert recording.approximate >= recording.count("first") * 0.9
