"""Samples are of stacks that existed, in the shares in which they did."""

import math

import pytest

from driving import assert_share, each_engine, every_series, record, remote_only, scene, some_series
from harness.process import TARGETS, Target
from harness.truth import judge


def alternating(python, style, two_cpus, *flag_sets, seconds=1):
    with Target([python.path, TARGETS / "alternating.py", style], **two_cpus[0]) as target:
        lines = target.report()
        recordings = [
            record("-p", target.pid, "-d", seconds, "-r", 5000, *flags, **two_cpus[1])
            for flags in flag_sets
        ]
    return [(judge(recording.stacks, lines), recording.busy_ticks) for recording in recordings]


@every_series()
@each_engine
def test_no_stack_is_impossible(python, two_cpus, engine):
    for style in ["calls", "through-c", "coroutines"][: 2 if python.version < (3,) else 3]:
        [(verdict, ticks)] = alternating(python, style, two_cpus, [], seconds=0.5)
        assert (verdict.mixed, verdict.wrong_line) == (0, 0), style
        # An interrupt cannot wait for a thread to finish linking a frame, nor can a pause if
        # another program has taken the thread's CPU.
        assert ticks - verdict.stacks <= at_most(0.001 if engine == "remote" else 0.03, ticks) + 3
        assert len(verdict.paths) >= 8


def at_most(share, count):
    return share * count + 5 * math.sqrt(share * count)


@some_series("3.11", "3.12", "3.13", "3.14", "3.14t", "3.15")
@remote_only
def test_unpaused_stacks_are_nearly_all_true_and_unbiased(python, two_cpus):
    (paused, _), (unpaused, ticks) = alternating(python, "calls", two_cpus, [], ["--nonblocking"])
    assert unpaused.mixed <= at_most(0.002, unpaused.stacks)
    assert unpaused.stacks >= ticks * 0.97
    # Nine shares, each measured twice.
    noise = 5 * math.sqrt(1 / paused.stacks + 1 / unpaused.stacks)
    assert unpaused.distance(paused) <= 0.10 + noise


@some_series("2.7", "3.6", "3.10")
@remote_only
def test_unpaused_stacks_of_scattered_frames_do_not_mix_functions(python, two_cpus):
    [(verdict, ticks)] = alternating(python, "calls", two_cpus, ["--nonblocking"])
    assert verdict.mixed <= at_most(0.002, verdict.stacks)
    assert verdict.stacks >= ticks * 0.97
    assert len(verdict.paths) >= 5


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
def test_each_mode_samples_its_threads(python, mode, engine):
    with scene(python, "three_kinds") as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.5, "-r", 400, "--mode", mode)
    shares = [recording.count(name) / recording.ticks for name in ("spin", "compress", "nap")]
    if (engine, mode) == ("bpf", "cpu"):
        # How much of a CPU each thread gets is up to the machine.
        shares = [math.ceil(min(share, 1)) for share in shares]
    expected = {"cpu": [1, 1, 0], "wall": [1, 1, 1], "gil": [1, 0, 0]}[mode]
    # The threads need the GIL, or a CPU, for a moment now and then.
    assert shares == pytest.approx(expected, abs=0.25)
    assert recording.stats["mode"] == mode
