"""The target runs as it would without pitviper."""

import contextlib
import ctypes
import os
import pty
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from driving import (
    BRIEFLY,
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
from harness.process import PITVIPER, Target, status_field, thread_state, wait_until
from refusals import as_nobody, in_ordinary_container

PTRACE_SEIZE = 0x4206


each_way = pytest.mark.parametrize(
    ("engine", "flags"),
    [("bpf", []), ("remote", []), ("remote", ["--blocking"])],
    ids=["bpf", "remote", "blocking"],
    indirect=["engine"],
)


@pytest.mark.parametrize("milliseconds", [1, 300])
@each_way
def test_epoll_wait_is_never_interrupted(python, milliseconds, flags, two_cpus):
    with c_scene(python, "event_loop", milliseconds, **two_cpus[0]) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 1, "-r", 20000, "-i", *flags, **two_cpus[1])
        target.nudge()
        counts = target.report()
    assert counts["waits"] > 0 and counts["interrupted"] == 0
    assert recording.count("event_loop") >= recording.ticks * 0.999 - recording.slack


def short_calls(python, *flags, **options):
    recording = record(
        "-r", 1000, *flags, "--", *scene_command(python, "large_calls", 300), **options
    )
    assert recording.count("large_calls") > 0
    return int(recording.result.stdout), recording.result.stderr


@pytest.mark.parametrize("flags", [[], ["--idle"], ["--native"]], ids=str)
@each_engine
def test_no_system_call_comes_back_short(python, flags):
    short, said = short_calls(python, *flags)
    assert short == 0 and "paused" not in said


@pytest.mark.parametrize("flags", [[], ["--native", "--nonblocking"]], ids=str)
def test_no_system_call_comes_back_short_in_an_ordinary_container(python, public, flags):
    short, said = short_calls(python, *flags, **in_ordinary_container(public))
    assert short == 0 and "paused" not in said


def test_native_without_perf_events_warns_and_keeps_away_from_system_calls(python, public):
    short, said = short_calls(python, "--native", **in_ordinary_container(public))
    assert said.count("may be paused for their native frames") == 1
    # Each of the three call sites is left alone once a pause has found it in a call.
    assert short <= 3


@pytest.mark.parametrize("flags", [[], ["--blocking"]], ids=str)
@remote_only
def test_only_blocking_stops_a_running_thread(python, flags, two_cpus):
    with scene(python, "busy", **two_cpus[0]) as target:
        target.report()
        before = status_field(target.pid, "voluntary_ctxt_switches")
        for more in ([], ["--gil"], ["--native"]):
            record("-p", target.pid, "-d", 0.2, "-r", 1000, *more, *flags, **two_cpus[1])
        for more in ([], ["--native"], ["--locals", *(flags or ["--nonblocking"])]):
            dump(target.pid, *more, *flags, **two_cpus[1])
        stops = status_field(target.pid, "voluntary_ctxt_switches") - before
    assert (stops > 0) == bool(flags)


def test_unbuffered_lines_reach_a_terminal_whole(python, public, tmp_path):
    options = in_ordinary_container(public)
    command = [*options["prefix"], PITVIPER, "record", "-r", 1000, "-o", tmp_path / "out.txt", "--"]
    command += scene_command(python, "long_lines", 5000)
    terminal, device = pty.openpty()
    with subprocess.Popen(
        [*map(str, command)],
        stdout=device,
        stderr=subprocess.DEVNULL,
        env=options["env"] | {"PYTHONUNBUFFERED": "1"},
    ) as profiler:
        os.close(device)
        received = 0
        with contextlib.suppress(OSError), open(terminal, "rb", buffering=0) as screen:
            while block := screen.read(1 << 16):
                received += block.count(b"x")
    assert (profiler.returncode, received) == (0, 5000 * 3000)


def test_write_after_a_product_on_workers_is_whole(python, public):
    options = in_ordinary_container(public)
    options["env"] |= {"PYTHONUNBUFFERED": "1", "OPENBLAS_NUM_THREADS": "2"}
    command = scene_command(python, "product_then_write", 30_000_000)
    recording = record("-r", 1000, "--", *command, **options)
    assert len(recording.result.stdout) == 30_000_000


@needs_root
@remote_only
def test_ordinary_user_gets_native_frames_without_a_stop(python, public):
    """With kernel.perf_event_paranoid at 2, which lets a user sample outside the kernel."""
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("needs perf events for ordinary users")
    user = as_nobody(public)
    with Target([*user["prefix"], python.path, public / "scenes.py", "busy"]) as target:
        target.report()
        before = status_field(target.pid, "voluntary_ctxt_switches")
        recording = record("--native", "-p", target.pid, *BRIEFLY, **user)
        assert status_field(target.pid, "voluntary_ctxt_switches") == before
    whole = recording.count("busy") - recording.stats["losses"].get("not_unwound", 0)
    assert recording.count("_start") == whole > 0
    assert "paused" not in recording.result.stderr


def test_thread_in_uninterruptible_sleep_is_shown(python):
    with c_scene(python, "uninterruptible") as target:
        target.report()
        wait_until(lambda: thread_state(target.pid) == "D", "it is in uninterruptible sleep")
        assert functions(dump(target.pid)[target.pid]) == ["uninterruptible", "<module>"]
        native = functions(dump(target.pid, "--native")[target.pid])
    # On aarch64 the return address is in a register that a sleeper does not show.
    assert "sleep_uninterruptibly" in native or os.uname().machine == "aarch64"


@needs_root
@each_engine
def test_frozen_process_is_shown_and_stays_frozen(python, cgroup):
    with scene(python, "busy") as target:
        target.report()
        (cgroup / "cgroup.procs").write_text(str(target.pid))
        (cgroup / "cgroup.freeze").write_text("1")
        wait_until(lambda: "frozen 1" in (cgroup / "cgroup.events").read_text(), "it is frozen")
        recording = record("-p", target.pid, "-d", 0.1, "--idle")
        assert "frozen 1" in (cgroup / "cgroup.events").read_text()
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
        flags = ("-r", 20000, "--blocking")
        profiler = start_recording(target.pid, tmp_path / "out.txt", *flags, **two_cpus[1])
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
        recording = record("-p", target.pid, *BRIEFLY, "--blocking", **two_cpus[1])
        assert status_field(target.pid, "TracerPid") == os.getpid()
    assert recording.count("busy") == recording.busy_ticks > 0


@pytest.mark.parametrize("flags", [[], ["--blocking"]], ids=str)
@remote_only
def test_target_runs_on_whenever_pitviper_is_killed_or_suspended(python, tmp_path, flags, two_cpus):
    chance = random.Random(1)
    with scene(python, "busy", **two_cpus[0]) as target:
        target.report()
        for number in [signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP] * 10:
            # A process group of its own keeps SIGTSTP from being discarded as an orphan's.
            profiler = start_recording(
                target.pid, tmp_path / "out.txt", "-r", 100000, *flags, preexec_fn=os.setpgrp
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
            flags = ("-p", target.pid, "-r", 20000, "--blocking", "-o", tmp_path / "out.txt")
            result = run("record", *flags, env=os.environ | preload, **two_cpus[1])
            assert result.returncode == -signal.SIGKILL
        target.nudge()
        assert target.report()["interrupted"] == 0


@remote_only
def test_each_signal_is_delivered_once(python, tmp_path, two_cpus):
    with c_scene(python, "signal_counter", **two_cpus[0]) as target:
        number = target.report()
        profiler = start_recording(target.pid, tmp_path / "out.txt", "-r", 20000, "--blocking")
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
    recording = record("--engine", "remote", "--blocking", "-n", "-r", 20000, "--", program, 200)
    assert recording.count("exec_again") > 0
