"""The target runs as it would without pitviper."""

import contextlib
import ctypes
import os
import random
import signal
import time
from pathlib import Path

import pytest

from driving import (
    await_ticks,
    c_scene,
    compile_c,
    dump,
    each_engine,
    functions,
    needs_root,
    record,
    remote_only,
    run,
    scene,
    scene_command,
    start_recording,
)
from harness.process import thread_state, wait_until

PTRACE_SEIZE = 0x4206


def status_field(pid, name):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"\n{name}:")[1].split()[0])


@pytest.mark.parametrize("milliseconds", [1, 300])
@each_engine
def test_epoll_wait_is_never_interrupted(python, milliseconds, two_cpus):
    with c_scene(python, "event_loop", milliseconds, **two_cpus[0]) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 2, "-r", 20000, "--idle", **two_cpus[1])
        target.nudge()
        counts = target.report()
    assert counts["waits"] > 0 and counts["interrupted"] == 0
    assert recording.count("event_loop") >= recording.ticks * 0.999 - recording.slack


@remote_only
def test_line_whose_write_was_cut_short_is_not_paused_again(python):
    recording = record("--native", "-r", 1000, "--", *scene_command(python, "large_writes", 100))
    short = int(recording.result.stdout)
    # A pause that is meant for Python code can still land in the write that follows.
    assert short <= 25
    assert recording.result.stderr.count("cut a large write short") == (short > 0)
    assert recording.count("large_writes") > 0


def test_thread_in_uninterruptible_sleep_is_shown(python):
    with c_scene(python, "uninterruptible") as target:
        target.report()
        wait_until(lambda: thread_state(target.pid) == "D", "it is in uninterruptible sleep")
        assert functions(dump(target.pid)[target.pid]) == ["uninterruptible", "<module>"]
        native = functions(dump(target.pid, "--native")[target.pid])
    # On aarch64 the return address is in a register that a sleeper does not show.
    assert "sleep_uninterruptibly" in native or os.uname().machine == "aarch64"


@contextlib.contextmanager
def own_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next((Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"), None)
    if not root or not os.access(root, os.W_OK):
        pytest.skip("needs a writable cgroup2 tree")
    group = root / f"pitviper-test-{os.getpid()}"
    group.mkdir()
    try:
        yield group
    finally:
        group.rmdir()


@needs_root
@each_engine
def test_frozen_process_is_shown_and_stays_frozen(python):
    with own_cgroup() as group, scene(python, "busy") as target:
        target.report()
        (group / "cgroup.procs").write_text(str(target.pid))
        (group / "cgroup.freeze").write_text("1")
        wait_until(lambda: "frozen 1" in (group / "cgroup.events").read_text(), "it is frozen")
        recording = record("-p", target.pid, "-d", 0.1, "--idle")
        assert "frozen 1" in (group / "cgroup.events").read_text()
    assert recording.count("busy") == recording.ticks > 0


def test_stopped_process_is_read_and_stays_stopped(python):
    with scene(python, "busy") as target:
        target.report()
        os.kill(target.pid, signal.SIGSTOP)
        wait_until(lambda: thread_state(target.pid) == "T", "it has stopped")
        assert "busy" in functions(dump(target.pid)[target.pid])
        assert thread_state(target.pid) == "T"


@remote_only
def test_stop_and_continue_work_during_a_recording(python, tmp_path, two_cpus):
    with scene(python, "busy", **two_cpus[0]) as target:
        target.report()
        profiler = start_recording(target.pid, tmp_path / "out.txt", "-r", 20000, **two_cpus[1])
        for _ in range(40):
            os.kill(target.pid, signal.SIGSTOP)
            wait_until(lambda: thread_state(target.pid) == "T", "it has stopped")
            os.kill(target.pid, signal.SIGCONT)
            assert target.ask() == "alive"
        profiler.terminate()
        profiler.communicate()


@each_engine
def test_process_under_a_debugger_is_read_and_left_to_it(python, two_cpus):
    with scene(python, "busy", **two_cpus[0]) as target:
        target.report()
        assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, target.pid, None, None) == 0
        recording = record("-p", target.pid, "-d", 0.2, **two_cpus[1])
        assert status_field(target.pid, "TracerPid") == os.getpid()
    assert recording.count("busy") == recording.busy_ticks > 0


@remote_only
def test_nonblocking_never_stops_the_target(python, two_cpus):
    with scene(python, "busy", **two_cpus[0]) as target:
        target.report()
        sleeps = [status_field(target.pid, "voluntary_ctxt_switches")]
        for flags in (["--nonblocking"], []):
            record("-p", target.pid, "-d", 0.2, "-r", 1000, *flags, **two_cpus[1])
            sleeps.append(status_field(target.pid, "voluntary_ctxt_switches"))
    assert sleeps[0] == sleeps[1] < sleeps[2]


@remote_only
def test_target_runs_on_whenever_pitviper_is_killed_or_suspended(python, tmp_path, two_cpus):
    chance = random.Random(1)
    with scene(python, "busy", **two_cpus[0]) as target:
        target.report()
        for number in [signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP] * 15:
            # A process group of its own keeps SIGTSTP from being discarded as an orphan's.
            profiler = start_recording(
                target.pid, tmp_path / "out.txt", "-r", 100000, preexec_fn=os.setpgrp
            )
            time.sleep(chance.random() / 200)
            profiler.send_signal(number)
            if number != signal.SIGKILL:
                wait_until(lambda pid=profiler.pid: thread_state(pid) == "T", "pitviper is held")
            if number == signal.SIGSTOP:
                profiler.send_signal(signal.SIGCONT)
            assert target.ask() == "alive"
            profiler.kill()
            profiler.communicate()
        assert status_field(target.pid, "TracerPid") == 0


@remote_only
def test_kill_while_a_stack_is_copied_interrupts_no_call(python, tmp_path, two_cpus):
    library = compile_c("die_in_pause.c", tmp_path / "die.so", "-shared", "-fPIC", "-ldl")
    preload = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    with c_scene(python, "event_loop", 1, **two_cpus[0]) as target:
        target.report()
        for _ in range(50):
            flags = ("-p", target.pid, "-r", 20000, "-o", tmp_path / "out.txt")
            result = run("record", *flags, env=os.environ | preload, **two_cpus[1])
            assert result.returncode == -signal.SIGKILL
        target.nudge()
        assert target.report()["interrupted"] == 0


@remote_only
def test_each_signal_is_delivered_once(python, tmp_path, two_cpus):
    with c_scene(python, "signal_counter", **two_cpus[0]) as target:
        number = target.report()
        profiler = start_recording(target.pid, tmp_path / "out.txt", "-r", 20000)
        for _ in range(100):
            for _ in range(50):
                os.kill(target.pid, number)
            await_ticks(profiler, 2)
        profiler.terminate()
        profiler.communicate()
        wait_until(lambda: status_field(target.pid, "ShdPnd") == 0, "all are delivered")
        assert target.ask() == 5000


def test_exec_from_any_thread_goes_through_while_others_are_being_paused(tmp_path):
    program = compile_c("exec_storm.c", tmp_path / "app")
    recording = record("--engine", "remote", "-n", "-r", 20000, "--", program, 200)
    assert recording.count("exec_again") > 0
