"""Where two Pythons run in one process, each thread shows the frames of the one that it is in."""

import json
import os
import signal

import pytest

from driving import (
    BRIEFLY,
    await_sleep,
    dump,
    each_engine,
    functions,
    needs_root,
    record,
    run,
    start_recording,
)
from harness import interpreters
from harness.process import PATIENCE, SLOWNESS, TARGETS, Target, cpu_seconds, wait_until
from harness.stacks import count_with, names, parse_collapsed
from hosting import UNTIL_STOPPED


@pytest.fixture(params=[("3.12", "3.9"), ("3.9", "3.13")], ids="-around-".join)
def pair(request):
    outer, inner = map(interpreters.series, request.param)
    if not outer or not inner or not inner.library:
        pytest.skip(f"needs Python {request.param[0]}, and the libpython of {request.param[1]}")
    return outer, inner


def command(pair, scene):
    outer, inner = pair
    return [outer.path, TARGETS / "two_pythons.py", scene, inner.library, inner.path.parents[1]]


def test_dump_shows_each_thread_in_its_own(pair):
    with Target(command(pair, "both_asleep")) as target:
        inside = target.report()
        await_sleep(target.pid, inside)
        threads = dump(target.pid)
    assert functions(threads[target.pid]) == ["both_asleep", "<module>"]
    assert functions(threads[inside]) == ["sleeps_inside", "<module>"]


@each_engine
@pytest.mark.parametrize(
    ("scene", "stack"),
    [
        ("idle_inner", ["<module>", "idle_inner", "spins_outside"]),
        ("idle_outer", ["<module>", "spins_inside"]),
    ],
)
def test_idle_one_does_not_hide_the_busy_one(pair, scene, stack):
    with Target(command(pair, scene)) as target:
        target.report()
        recording = record("-p", target.pid, *BRIEFLY)
    # The main thread may still be on its way from its report.
    right = sum(count for found, count in recording.stacks.items() if names(found) == stack)
    assert right >= recording.stats["samples"] - 1 > 0, recording.stacks


@each_engine
def test_native_frames_are_placed_in_the_inner_one(pair):
    with Target(command(pair, "idle_outer")) as target:
        target.report()
        recording = record("--native", "-p", target.pid, *BRIEFLY)
    through_ffi = [stack for stack in map(names, recording.stacks) if "ffi_call" in stack]
    assert through_ffi
    for stack in through_ffi:
        assert stack.index("ffi_call") < stack.index("<module>") < stack.index("spins_inside")


def await_cpu_time(pid, seconds):
    def used():
        return cpu_seconds(*os.listdir(f"/proc/{pid}/task"))

    wanted = used() + seconds
    wait_until(lambda: used() >= wanted, "the target has run")


def record_after_nudge(pair, scene, folder):
    """So soon after pitviper's start, a second Python is looked for twice a second."""
    with Target(command(pair, scene)) as target:
        target.report()
        profiler = start_recording(target.pid, folder / "out.txt", "-r", 200)
        target.nudge()
        await_cpu_time(target.pid, 1.5)
        profiler.send_signal(signal.SIGINT)
        profiler.communicate(timeout=PATIENCE)
    return parse_collapsed((folder / "out.txt").read_text())


@each_engine
@pytest.mark.parametrize("pair", [("3.12", "3.9")], ids=["3.12"], indirect=True)
@pytest.mark.parametrize(
    ("scene", "function"),
    [("inner_starts_late", "spins_inside"), ("inner_shuts_down", "spins_outside")],
)
def test_one_may_come_or_go_while_the_other_is_recorded(pair, scene, function, tmp_path):
    stacks = record_after_nudge(pair, scene, tmp_path)
    assert count_with(stacks, function) > stacks.total() / 8


def test_doctor_names_both(pair):
    with Target(command(pair, "both_asleep")) as target:
        target.report()
        report = json.dumps(json.loads(run("doctor", "--json", "-p", target.pid).stdout))
    for python in pair:
        assert "Python v{}.{}.{}".format(*python.version) in report


@needs_root
def test_agent_finds_the_busy_one(host, pair, tmp_path):
    guest = host.start(*command(pair, "idle_outer"))
    guest.report()
    pid = guest.find().pid
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED)
    await_cpu_time(pid, 0.3 * SLOWNESS)
    agent.stop()
    assert agent.lines(lambda line: line.has("spins_inside")).total() > 75
