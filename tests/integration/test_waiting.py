"""The categories of time, and the wait for the GIL."""

import os
import shutil
import signal
import subprocess

import pytest

from driving import (
    await_sleep,
    bpf_only,
    compile_c,
    dump,
    each_engine,
    every_series,
    functions,
    record,
    remote_only,
    some_series,
)
from harness.process import TARGETS, Target, thread_state, wait_until
from harness.stacks import names
from refusals import in_ordinary_container

WALL = ("--mode", "wall", "-r", 200, "-d", 0.1)
STALEMATE = {"gil_wait": 1, "locks": 4, "io": 3, "sleep": 3}


def waits(python, *arguments, **options):
    return Target([python.path, TARGETS / "waits.py", *arguments], **options)


def states(pid):
    return {thread_state(int(tid)) for tid in os.listdir(f"/proc/{pid}/task")}


def await_stalemate(target):
    target.report()
    # A thread that still wants the GIL is woken before its holder sleeps.
    wait_until(lambda: all(states(target.pid) == {"S"} for _ in range(5)), "all threads sleep")
    target.nudge()
    wait_until(lambda: "hoarding" in functions(dump(target.pid)[target.pid]), "it has begun")
    await_sleep(target.pid)


def stalemate(python):
    return waits(python, "stalemate", env={"PYTHON_GIL": "1"})


def holders(recording):
    section = recording.result.stderr.split("while another thread waited:\n")[1].split("\n\n")[0]
    return {line.split()[1]: float(line.split("%")[0]) for line in section.splitlines()}


def assert_stalemate(recording):
    """The waiter wakes every 5 ms, and so is now and then seen at work."""
    waiters = {stack for stack in recording.stacks if "[gil wait]" in names(stack)}
    assert waiters
    for stack in waiters:
        assert names(stack)[-1] == "[gil wait]"
        assert "wanting" in names(stack)
    found = recording.stats["categories"]
    assert found["gil_wait"] == recording.count("[gil wait]") >= recording.count("wanting") / 2
    for category in ("locks", "io", "sleep"):
        assert found[category] == STALEMATE[category] * recording.ticks
    assert holders(recording) == {"hoarding": 100}


@every_series()
def test_each_kind_of_wait_is_told_from_the_others(python):
    with stalemate(python) as target:
        await_stalemate(target)
        assert_stalemate(record("-p", target.pid, "--engine", "remote", *WALL))


@some_series("2.7", "3.12")
@each_engine
def test_gil_wait_lies_above_native_frames_and_is_not_in_a_dump(python):
    with stalemate(python) as target:
        await_stalemate(target)
        # A pause would wake a sleeper, which then is truly runnable until it has had a CPU.
        assert_stalemate(record("-p", target.pid, "--native", "--nonblocking", *WALL))
        threads = dump(target.pid).values()
    assert not any("[gil wait]" in functions(thread) for thread in threads)


@remote_only
def test_waits_that_were_stopped_and_continued_keep_their_kind(python):
    with stalemate(python) as target:
        await_stalemate(target)
        os.kill(target.pid, signal.SIGSTOP)
        wait_until(lambda: states(target.pid) == {"T"}, "it has stopped")
        os.kill(target.pid, signal.SIGCONT)
        wait_until(lambda: states(target.pid) == {"S"}, "it sleeps again")
        assert_stalemate(record("-p", target.pid, *WALL))


@some_series("2.7", "3.6")
def test_gil_of_a_stripped_interpreter_is_found(python, tmp_path):
    """These two keep it in variables that they do not export."""
    for path in filter(None, (python.path, python.library)):
        subprocess.run(["strip", shutil.copy(path, tmp_path)], check=True)
    command = [tmp_path / python.path.name, TARGETS / "waits.py", "stalemate"]
    home = {"PYTHONHOME": str(python.path.parents[1]), "LD_LIBRARY_PATH": str(tmp_path)}
    with Target(command, env=home) as target:
        await_stalemate(target)
        assert_stalemate(record("-p", target.pid, "--engine", "remote", *WALL))


@each_engine
def test_waiter_that_has_woken_but_gets_no_cpu_still_waits(python):
    cpu = [min(os.sched_getaffinity(0))]
    pinned = {"preexec_fn": lambda: os.sched_setaffinity(0, cpu)}
    with (
        waits(python, "stalemate", **pinned) as target,
        waits(python, "in_python", **pinned) as hog,
    ):
        await_stalemate(target)
        hog.report()
        for tid in os.listdir(f"/proc/{target.pid}/task"):
            os.sched_setscheduler(int(tid), os.SCHED_IDLE, os.sched_param(0))
        wait_until(lambda: "R" in states(target.pid), "the waiter is runnable")
        assert_stalemate(record("-p", target.pid, *WALL, "-d", 0.3))


@some_series("3.12")
@each_engine
def test_holder_of_another_gil_is_not_blamed(python):
    with waits(python, "two_gils") as target:
        target.report()
        target.nudge()
        await_sleep(target.report())
        recording = record("-p", target.pid, *WALL, "-d", 0.3)
    assert recording.count("lone_holder") == recording.ticks
    assert recording.count("[gil wait]")
    assert holders(recording).keys() == {"rival"}


@each_engine
def test_holder_is_blamed_only_while_the_gil_is_wanted(python):
    """It is launched, so that its first samples have no Python frames."""
    command = [python.path, TARGETS / "waits.py", "taking_turns"]
    recording = record("--mode", "wall", "-r", 1000, "--nolineno", "--", *command)
    shares = holders(recording)
    assert shares["greedy"] > 5 * shares.get("polite", 0)


@some_series("3.9")
def test_gil_wait_is_seen_on_musl(python, tmp_path):
    flags = [f"-I{python.include}", f"-I{python.include}/internal", "-w", "-rdynamic"]
    program = compile_c("musl_stand_in.c", tmp_path / "app", *flags, compiler="musl-gcc")
    with Target([program, "with waiters"]) as target:
        target.report()
        wait_until(lambda: states(target.pid) == {"S"}, "all threads sleep")
        recording = record("-p", target.pid, "--engine", "remote", *WALL)
    assert recording.count("[gil wait]") == 2 * recording.ticks
    assert recording.stats["categories"]["locks"] == 2 * recording.ticks


def test_uninterruptible_sleep_is_io(python):
    with waits(python, "uninterruptible") as target:
        target.report()
        wait_until(lambda: thread_state(target.pid) == "D", "it sleeps")
        recording = record("-p", target.pid, "--engine", "remote", *WALL)
    assert recording.stats["categories"]["io"] == recording.stats["samples"] > 0


def categories_of(python, scene, *flags, target_options=None, **options):
    with waits(python, *scene.split(), **(target_options or {})) as target:
        target.report()
        return record("-p", target.pid, "-r", 1000, "-d", 0.2, *flags, **options)


@bpf_only
@pytest.mark.parametrize(
    "scene, category",
    [
        ("in_python", "python"),
        ("in_library attached", "native"),
        ("in_library detached", "native"),
        ("in_kernel", "kernel"),
    ],
)
def test_ebpf_sees_where_a_thread_runs(python, scene, category):
    stats = categories_of(python, scene).stats
    assert stats["categories"][category] > 0.75 * stats["samples"]
    assert stats["rough_categories"] == 0


@pytest.mark.alone  # where its CPU cannot be taken on time, every sample is rough
@remote_only
@pytest.mark.parametrize(
    "scene, category", [("in_python", "python"), ("in_library attached", "native")]
)
def test_preempted_thread_shows_whose_code_it_runs(python, two_cpus, scene, category):
    """On a loaded machine it is often waiting for its CPU, and is then taken for Python."""
    stats = categories_of(python, scene, target_options=two_cpus[0], **two_cpus[1]).stats
    rough = stats["rough_categories"]
    exact = stats["categories"][category] - (rough if category == "python" else 0)
    assert exact > 0.75 * (stats["samples"] - rough) > 0


@remote_only
def test_threads_that_vie_for_the_gil_on_one_cpu_are_not_taken_for_native_code(python, two_cpus):
    """Three of the four wait, or have just handed the GIL over."""
    pinned = two_cpus[0]
    stats = categories_of(
        python, "rivals", "--idle", "-r", 200, "-d", 0.4, target_options=pinned
    ).stats
    assert stats["categories"]["gil_wait"] > 4 * stats["categories"]["native"]


@remote_only
def test_summary_says_when_it_went_by_the_gil_alone(python, public):
    recording = categories_of(python, "in_library attached", **in_ordinary_container(public))
    assert "Time: " in recording.result.stderr
    assert "only the GIL told Python from native code" in recording.result.stderr
