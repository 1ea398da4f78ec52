"""Samples are of stacks that existed, in the shares in which they did."""

import math

import pytest

from driving import (
    assert_share,
    each_engine,
    every_series,
    record,
    remote_only,
    run,
    scene,
    some_series,
)
from harness.process import TARGETS, Target, wait_until
from harness.truth import judge
from refusals import forbidding


def alternating(python, style, two_cpus, *ways, seconds=1):
    """Each way is the flags and the options of a recording."""
    with Target([python.path, TARGETS / "alternating.py", style], **two_cpus[0]) as target:
        lines = target.report()
        recordings = [
            record("-p", target.pid, "-d", seconds, "-r", 5000, *flags, **options, **two_cpus[1])
            for flags, options in ways
        ]
    return [(judge(recording.stacks, lines), recording) for recording in recordings]


def at_most(share, count):
    return share * count + 5 * math.sqrt(share * count)


@every_series()
@each_engine
def test_no_stack_is_impossible(python, two_cpus, engine):
    paths = set()
    for style in ["calls", "through-c", "coroutines"][: 2 if python.version < (3,) else 3]:
        [(verdict, recording)] = alternating(python, style, two_cpus, ([], {}), seconds=0.5)
        assert verdict.mixed + verdict.wrong_line <= recording.approximate, style
        # An interrupt cannot wait for a thread to finish linking a frame.
        ticks = recording.busy_ticks
        assert ticks - verdict.stacks <= at_most(0.001 if engine == "remote" else 0.03, ticks) + 3
        paths |= verdict.paths.keys()
    assert len(paths) >= 8


@pytest.mark.alone
@some_series("3.9", "3.12", "3.15")
@remote_only
def test_running_thread_is_read_exactly_without_a_pause(python, two_cpus):
    [(verdict, recording)] = alternating(python, "coroutines", two_cpus, ([], {}), seconds=0.4)
    assert recording.approximate < verdict.stacks / 2
    assert verdict.mixed + verdict.wrong_line <= recording.approximate


@pytest.fixture
def moving(public):
    """A way of recording in which no CPU can be taken."""
    return [], forbidding(public, "sched_setaffinity")


@pytest.mark.alone  # a thread that shares its CPU is often still when it is read
@some_series("3.11", "3.12", "3.13", "3.14", "3.14t", "3.15")
@remote_only
def test_moving_reads_are_counted_and_nearly_all_possible(python, two_cpus, moving):
    """How far they move time among calls this short depends on the machine: see the benchmark."""
    [(read, recording)] = alternating(python, "calls", two_cpus, moving)
    # The others are of moments at which another program had just taken its CPU.
    assert recording.approximate >= read.stacks * 0.9
    assert read.mixed <= at_most(0.002, read.stacks)
    assert read.stacks >= recording.busy_ticks * 0.97


@some_series("2.7", "3.6", "3.10")
@remote_only
def test_moving_reads_of_scattered_frames_do_not_mix_functions(python, two_cpus, moving):
    [(verdict, recording)] = alternating(python, "calls", two_cpus, moving)
    assert verdict.mixed <= at_most(0.002, verdict.stacks)
    assert verdict.stacks >= recording.busy_ticks * 0.97
    assert len(verdict.paths) >= 5


def test_dump_says_that_a_stack_is_approximate(python, two_cpus, moving):
    with scene(python, "busy", **two_cpus[0]) as target:
        target.report()

        def says_so():
            result = run("dump", "-p", target.pid, **moving[1], **two_cpus[1])
            assert result.returncode == 0 and "busy" in result.stdout
            return "1 stack is approximate" in result.stderr

        wait_until(says_so, "it is caught on its CPU")


@each_engine
def test_program_in_step_with_the_rate_does_not_alias(python):
    with scene(python, "rhythm") as target:
        target.report()
        recording = record("-p", target.pid, "-d", 4)
    assert_share(recording.count("three_quarters"), recording.count("rhythm"), 0.75)


def test_brief_work_of_one_sleeper_among_many_gets_its_share(python):
    with scene(python, "bursts_among_sleepers") as target:
        target.report()
        recording = record("-p", target.pid, "-d", 2, "-r", 500)
        target.nudge()
        share = target.report()
    assert_share(recording.count("burn"), recording.ticks, share)


@some_series("2.7", "3.6", "3.8", "3.11", "3.12", "3.14t", "3.15")
@pytest.mark.parametrize("mode", ["cpu", "wall", "gil"])
@each_engine
def test_each_mode_samples_its_threads(python, mode):
    with scene(python, "three_kinds") as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.5, "-r", 400, "--mode", mode)
    shares = [recording.count(name) / recording.ticks for name in ("spin", "compress", "nap")]
    if mode == "cpu":
        # How much of a CPU each thread gets is up to the machine.
        shares = [math.ceil(min(share, 1)) for share in shares]
    expected = {"cpu": [1, 1, 0], "wall": [1, 1, 1], "gil": [1, 0, 0]}[mode]
    # The threads need the GIL, or a CPU, for a moment now and then.
    assert shares == pytest.approx(expected, abs=0.25)
    assert recording.stats["mode"] == mode
