"""`dump --when-stuck` waits for a hang, and for nothing else."""

import json
import os
import signal
import subprocess
import time

import pytest

from driving import assert_refused, await_sleep, compile_c, every_series, functions, run
from harness import interpreters
from harness.process import PATIENCE, PITVIPER, TARGETS, Target, status_field, wait_until
from refusals import seccomp_prefix

PYTHON = interpreters.system()
PROGRESS = ["same_sleep", "same_spin", "same_nap", "counted_calls", "callbacks"]
PROGRESS += ["loop_turns", "joined_progress"]
WAITS = ["child", "child_output", "launcher", "pool", "accept", "selected", "datagram"]
WAITS += ["event_loop", "terminal", "queue_read"]


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    library = compile_c(
        "stuck.c", tmp_path_factory.mktemp("stuck") / "stuck.so", "-shared", "-fPIC"
    )
    return lambda python, *names: [python.path, TARGETS / "stuck.py", library, *names]


@pytest.fixture(params=["watchpoints", "no perf events"])
def prefix(request, public):
    return seccomp_prefix(public, "perf_event_open") if request.param == "no perf events" else ()


def await_hang(pid, prefix=(), seconds=0.1):
    result = run("dump", "--json", "--when-stuck", seconds, "-p", pid, prefix=prefix)
    assert result.returncode == 0, result.stderr
    assert f"process {pid} " in result.stderr.splitlines()[0]
    [main] = [thread for thread in json.loads(result.stdout) if thread["os_thread_id"] == pid]
    return main


@pytest.mark.parametrize("scene", ["lock", "sleep", "socket_read", "joined_hang", "deadlock"])
def test_thread_that_sleeps_in_one_call_is_stuck(scenes, scene):
    with Target(scenes(PYTHON, scene)) as target:
        began = time.monotonic()
        assert scene in functions(await_hang(target.report()))
        assert time.monotonic() - began > 0.1


# Without perf events it takes a CPU that is not too busy, and the last scene's threads use two.
@pytest.mark.parametrize(
    "scene", ["native_poll", "regex", pytest.param("kept_from_gil", marks=pytest.mark.alone)]
)
def test_thread_that_runs_in_one_call_is_stuck(scenes, scene, prefix):
    with Target(scenes(PYTHON, scene)) as target:
        assert scene in functions(await_hang(target.report(), prefix))


@every_series()
def test_native_spin_is_stuck_whatever_other_threads_do(scenes, python, prefix):
    with Target(scenes(python, "spin")) as target:
        assert "spin" in functions(await_hang(target.report(), prefix))


def test_native_spin_is_found_while_all_cpus_are_busy_but_not_called_certain(
    scenes, public, two_cpus
):
    """As in an MPI job, whose other ranks spin on all the other CPUs."""
    with (
        Target(scenes(PYTHON, "regex"), **two_cpus[0]) as target,
        Target(scenes(PYTHON, "regex"), **two_cpus[1]) as other,
    ):
        other.report()
        flags = ["--when-stuck", 0.2, "-p", target.report()]
        prefix = seccomp_prefix(public, "perf_event_open")
        result = run("dump", *flags, prefix=prefix, **two_cpus[1])
    note = result.stderr.splitlines()[0]
    assert f"process {target.pid} seems to have been in one call for " in note
    assert note.endswith("a long call that is repeated can look the same")
    assert "regex (stuck.py:" in result.stdout


def test_rank_that_waits_for_a_message_is_stuck(scenes):
    with Target(scenes(PYTHON, "queue_read"), env={"RANK": "3"}) as target:
        assert await_hang(target.report())["rank"] == 3


def assert_never_stuck(command, prefix):
    limit = 0.3
    with Target(command) as target:
        words = [*prefix, PITVIPER, "dump", "--when-stuck", limit, "-p", target.report()]
        with Target(words, stderr=subprocess.STDOUT) as watcher:
            # Each step is followed by a sleep, and it takes at most five to find a hang.
            end = time.monotonic() + 4 * limit
            wait_until(
                lambda: (
                    watcher.process.poll() is not None
                    or (
                        time.monotonic() > end
                        and status_field(watcher.pid, "voluntary_ctxt_switches") > 8
                    )
                ),
                "it has watched for several times the limit",
            )
            watcher.process.send_signal(signal.SIGINT)
            output = watcher.process.stdout.read().decode()
            assert (watcher.process.wait(), output) == (0, "")


@every_series()
def test_new_call_at_the_same_line_is_progress(scenes, python, prefix):
    assert_never_stuck(scenes(python, *PROGRESS), prefix)


def test_launchers_and_servers_are_not_stuck(scenes):
    assert_never_stuck(scenes(PYTHON, *WAITS), [])


def test_launched_program_is_dumped_whole_then_runs_on_and_gives_its_status(scenes, tmp_path):
    program = ["sh", "-c", '"$@"; exit', "sh", *scenes(PYTHON, "accept", "nudged")]
    command = [PITVIPER, "dump", "--when-stuck", 0.1, "--", *program]
    with Target(command, stderr=subprocess.PIPE, env={"SLURM_PROCID": "4"}) as watcher:
        first = watcher.process.stdout.readline()
        note = watcher.process.stderr.readline().decode()
        assert note.startswith(f"pitviper: process {int(first)} (rank 4) has been in one call for ")
        assert ", at await_nudge (reporting.py:" in note
        assert b"waiting for the program" in watcher.process.stderr.readline()
        watcher.nudge()
        assert watcher.process.wait(PATIENCE) == 7
        os.killpg(watcher.pid, signal.SIGKILL)
        text = watcher.process.stdout.read().decode()
    assert text.count("\nRank 4 on ") == 2 and text.endswith('"went on"\n')


def test_program_that_never_hangs_passes_through():
    code = "import sys; print(input()); sys.exit(3)"
    result = run("dump", "--when-stuck", 600, "--", PYTHON.path, "-c", code, input="in\n")
    assert (result.returncode, result.stdout, result.stderr) == (3, "in\n", "")


def test_signal_is_passed_on_to_a_launched_program(scenes):
    with Target(
        [PITVIPER, "dump", "--when-stuck", 600, "--", *scenes(PYTHON, "nudged")]
    ) as watcher:
        await_sleep(watcher.report())
        os.kill(watcher.pid, signal.SIGTERM)
        assert watcher.process.wait(PATIENCE) == 128 + signal.SIGTERM


def test_wait_ends_with_the_process(scenes):
    with Target(scenes(PYTHON, "nudged")) as target:
        command = [PITVIPER, "dump", "-v", "--when-stuck", 600, "-p", target.report()]
        with Target(command, stderr=subprocess.PIPE) as watcher:
            while b"layout from" not in (line := watcher.process.stderr.readline()):
                assert line
            target.nudge()
            output, notes = watcher.process.communicate(timeout=PATIENCE)
    assert (watcher.process.returncode, output) == (0, b"")
    assert b"ended without getting stuck" in notes


@pytest.mark.parametrize(
    ("words", "cause", "status"),
    [
        ("0 -p 1", "not valid for --when-stuck", 2),
        ("1", "give either", 2),
        ("1 -p 1 -- true", "give either", 2),
        ("1 --core x", "contradicts", 2),
        (f"1 -p {2**31 - 1}", "no process", 1),
        ("1 -- /absent", "cannot start", 1),
    ],
)
def test_mistakes_are_refused(words, cause, status):
    assert_refused(run("dump", "--when-stuck", *words.split()), cause, status=status)
