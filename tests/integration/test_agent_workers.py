"""The agent charges native workers to their caller, in every interval."""

import os

import pytest

from driving import needs_root
from harness import pools
from harness.process import TARGETS, wait_until
from hosting import RATE, each_way, prefix_for

# A caller and its worker need a CPU each.
pytestmark = [needs_root, pytest.mark.alone]


def start_pool(host, python, folder, name, scene="endless", **options):
    command = [python.path, TARGETS / "pools.py", scene, 3600, pools.build(name, folder)]
    guest = host.start(*command, **options)
    guest.report()
    return guest


def caller_of(line):
    """The innermost Python function below a worker's frames, or None."""
    marks = [i for i, frame in enumerate(line.frames) if frame.startswith("[worker: ")]
    below = [frame for frame in line.frames[: marks[0]] if frame.endswith("_[p]")] if marks else []
    return below[-1].split(" (")[0] if below else None


def is_left(line):
    return any(frame.startswith("[native thread: ") for frame in line.frames)


def sort_work(lines):
    """The samples of workers that did not spin: those charged rightly, wrongly, and not at all."""
    work = {line: n for line, n in lines.items() if not line.frames[-1].startswith("[spinning]")}
    right = sum(n for line, n in work.items() if (caller_of(line) or "").startswith("calls_"))
    charged = sum(n for line, n in work.items() if caller_of(line))
    return right, charged - right, sum(n for line, n in work.items() if is_left(line))


def await_intervals(folder, count):
    wait_until(lambda: len(list(folder.glob("profile_*.col"))) >= count, "intervals have passed")


@each_way
def test_work_lands_under_the_function_that_called(host, python, programs, tmp_path, way):
    if way == "clocks" and os.uname().machine != "x86_64":
        pytest.skip("without perf events, only x86-64 charges workers")
    start_pool(host, python, tmp_path, "libgomp", "never_sleeping")
    flags = ("-f", RATE, "-d", 2, "--no-flamegraph")
    agent = host.start_agent(tmp_path / "out", *flags, prefix=prefix_for(way, programs))
    agent.wait()
    right, wrong, left = sort_work(agent.lines())
    assert right > 30 and right > 2 * (wrong + left), (right, wrong, left)


def test_call_that_outlasts_intervals_is_charged_in_each(host, python, tmp_path):
    """Its caller sleeps all the while, and so is read only once."""
    guest = start_pool(host, python, tmp_path, "threads", env={"CALL_SCALE": "100000"})
    folder = tmp_path / "out"
    agent = host.start_agent(folder, "-c", "-f", RATE, "-d", 1, "--no-flamegraph")
    await_intervals(folder, 3)
    agent.stop()
    assert guest.process.poll() is None
    for interval in agent.intervals()[1:3]:
        right, wrong, left = sort_work(interval.lines)
        assert (wrong, left) == (0, 0)
        assert right > 0


def test_no_attribution_leaves_workers_alone(host, python, tmp_path):
    start_pool(host, python, tmp_path, "libgomp")
    agent = host.start_agent(tmp_path / "out", "-f", RATE, "-d", 1, "--no-attribution")
    agent.wait()
    right, wrong, left = sort_work(agent.lines())
    assert (right, wrong) == (0, 0) and left > 0
