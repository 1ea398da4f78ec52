"""The cpu mode counts time on a CPU: all of it, and nothing else."""

import contextlib
import json
import math
import os
import time
from pathlib import Path

import pytest

from driving import assert_share, each_engine, needs_root, record, remote_only, run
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


@each_engine
def test_wall_mode_tells_waiting_for_a_cpu_apart_and_narrows_to_cpu_time(
    python, two_cpus, tmp_path
):
    output = tmp_path / "out.pitviper"
    with sharing(python, "crowd", 4, **two_cpus[0]) as target:
        target.report()
        pids = [target.pid, *target.report()]
        before = cpu_seconds(*pids)
        flags = ["--mode", "wall", "-s", "-p", target.pid, "-d", 0.5, "-r", 500, "-o", output]
        assert "% CPU wait" in run("record", *flags, **two_cpus[1]).stderr
        most = (cpu_seconds(*pids) - before) * 500
    wall, cpu = (
        json.loads(run("convert", output, "-f", "stacks", "-o", "-", *flags).stdout)["stats"]
        for flags in ([], ["--mode", "cpu"])
    )
    most = min(most, wall["ticks"])
    assert 0 < cpu["samples"] <= most + 5 * math.sqrt(most)
    assert wall["categories"]["cpu_wait"] == wall["samples"] - cpu["samples"]
    assert wall["categories"]["cpu_wait"] >= 3 * wall["ticks"] - 5 * math.sqrt(wall["samples"])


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


@needs_root
@each_engine
def test_time_under_a_quota_is_cpu_wait_and_the_summary_says_why(python):
    with quota(5) as members, sharing(python, "crowd", 1) as target:
        target.report()
        members.write_text(str(target.pid))
        recording = record("-p", target.pid, "--mode", "wall", "-d", 0.7)
    assert recording.stats["categories"]["cpu_wait"] > 0.6 * recording.ticks
    use = recording.stats["quota"]
    assert use["millicpus"] == 50
    assert use["periods"] >= use["throttled_periods"] > 0
    said = f"quota of 0.05 CPUs throttled the program in {use['throttled_periods']} of"
    assert said in recording.result.stderr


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
