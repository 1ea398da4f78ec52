"""How a launched program ends: by signals, by --duration, and with descendants."""

import fcntl
import json
import os
import pty
import re
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from driving import assert_refused, each_engine, record, run
from harness.process import PITVIPER, SLOWNESS, cpu_seconds, thread_state, wait_until
from harness.stacks import count_with, parse_collapsed
from launches import Launch, is_running, launched, shell_words

WAITING = "waiting for the program"


def assert_heard_no_more(launch):
    """pitviper takes its signals in order, so any that it would repeat come before this one."""
    os.kill(launch.pid, signal.SIGUSR2)
    assert launch.report() == "end"
    assert launch.status() == 7


@pytest.mark.parametrize("name", ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"])
@each_engine
def test_signal_writes_the_profile_and_the_program_takes_its_time(python, name, tmp_path):
    with Launch(tmp_path, "--", *launched(python, "listener")) as launch:
        os.kill(launch.pid, signal.Signals[name])
        assert launch.report() == name
        launch.await_words(WAITING)
        assert launch.output.exists()
        for further in (name, "SIGINT"):
            os.kill(launch.pid, signal.Signals[further])
            assert launch.report() == further
        assert_heard_no_more(launch)


@pytest.mark.parametrize("group", ["inherited", "own"])
def test_signal_to_the_process_group_arrives_once(python, group, tmp_path):
    with Launch(tmp_path, "--", *launched(python, "listener", group)) as launch:
        for send in (os.killpg, os.kill, os.killpg):
            send(launch.pid, signal.SIGINT)
            assert launch.report() == "SIGINT"
            launch.await_words(WAITING)
            # Once this has come through, pitviper is done with the other.
            os.kill(launch.pid, signal.SIGUSR1)
            assert launch.report() == "SIGUSR1"
        assert_heard_no_more(launch)


@pytest.mark.parametrize("group", ["inherited", "own"])
def test_control_c_arrives_once(python, group, tmp_path):
    keyboard, terminal = pty.openpty()
    take_terminal = {"preexec_fn": lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)}
    with Launch(tmp_path, "--", *launched(python, "listener", group), **take_terminal) as launch:
        for key, name in [(b"\x03", "SIGINT"), (b"\x1c", "SIGQUIT")]:
            os.write(keyboard, key)
            assert launch.report() == name
            launch.await_words(WAITING)
        assert_heard_no_more(launch)
    os.close(keyboard)
    os.close(terminal)


def test_only_pitviper_itself_answers_to_its_name(python, tmp_path):
    """Else `pkill pitviper` would pass for a signal that the program has had too."""
    with Launch(tmp_path, "--", *launched(python, "listener")) as launch:
        lists = Path(f"/proc/{launch.pid}/task").glob("*/children")
        children = {int(pid) for file in lists for pid in file.read_text().split()}
        [witness] = children - {launch.program}
        for entry in ("comm", "cmdline"):
            assert "pitviper" not in Path(f"/proc/{witness}/{entry}").read_text()
        assert_heard_no_more(launch)
    assert not is_running(witness)


def test_users_signal_is_passed_on_and_ends_no_recording(python, tmp_path):
    with Launch(tmp_path, "--", *launched(python, "listener")) as launch:
        os.kill(launch.pid, signal.SIGUSR1)
        assert launch.report() == "SIGUSR1"
        assert not launch.output.exists()
        assert_heard_no_more(launch)
    assert WAITING not in launch.errors.read_text()


def test_py_spy_waits_too_but_keeps_its_status(python, tmp_path):
    (tmp_path / "py-spy").symlink_to(PITVIPER)
    command = launched(python, "saver")
    with Launch(tmp_path, "-o", "-", "--", *command, program=tmp_path / "py-spy") as launch:
        os.kill(launch.pid, signal.SIGTERM)
        launch.await_words(WAITING)
        launch.nudge()
        assert launch.status() == 0
        assert launch.process.stdout.read().endswith(b'"saved"\n')


@each_engine
def test_duration_ends_descendants_even_if_stopped_and_lets_them_save(python, tmp_path):
    script = f"setsid {shell_words(launched(python, 'saver'))}; true"
    with Launch(tmp_path, "-d", SLOWNESS, "--", "sh", "-c", script) as launch:
        os.kill(launch.program, signal.SIGSTOP)
        wait_until(lambda: thread_state(launch.program) == "T", "it has stopped")
        assert launch.report() == "saving"
        launch.await_words("waiting up to 30 s")
        launch.nudge()
        assert launch.report() == "saved"
        assert launch.status() == 0
        assert not is_running(launch.program)
    assert "is ended with SIGTERM" in launch.errors.read_text()
    assert "SIGKILL" not in launch.errors.read_text()


def test_sigkill_follows_after_kill_after(python, tmp_path):
    script = f"{shell_words(launched(python, 'listener'))}; true"
    with Launch(tmp_path, "-d", 1, "--kill-after", 0.3, "--", "sh", "-c", script) as launch:
        assert launch.status() == 0
        assert not is_running(launch.program)
    assert f"sending SIGKILL to process {launch.program} (" in launch.errors.read_text()


def test_duration_leaves_the_children_that_pitviper_was_started_with(python, tmp_path):
    script = 'sleep 1000 > /dev/null & echo $! > sibling; exec "$@"'
    command = ["-d", 1, "--", *launched(python, "master", 1e6)]
    with Launch(tmp_path, *command, prefix=["sh", "-c", script, "sh"], cwd=tmp_path) as launch:
        assert launch.status() == 0
        assert thread_state(int((tmp_path / "sibling").read_text())) == "S"
    assert "still running" not in launch.errors.read_text()


def test_help_says_that_the_duration_ends_the_program():
    text = " ".join(run("record", "--help").stdout.split())
    assert "end PROGRAM and its descendants with SIGTERM" in text
    assert_refused(run("record", "--kill-after", 1, "--", "true"), "--duration", status=2)


@pytest.mark.parametrize("status", [0, 5])
@each_engine
def test_daemon_is_recorded_to_its_end_and_the_first_status_stays(python, status):
    command = launched(python, "daemon", status, 0.3)
    recording = record("-s", "-d", 1000, "--", *command, status=status)
    assert recording.count("as_daemon") > 0
    assert "SIGTERM" not in recording.result.stderr


@each_engine
def test_daemon_that_a_shell_leaves_behind_is_ended_by_the_duration(python):
    script = f"{shell_words(launched(python, 'daemon', 0, 1e6))} & exit 5"
    recording = record("-s", "-d", SLOWNESS, "--", "sh", "-c", script, status=5)
    assert recording.count("as_daemon") > 0
    assert not is_running(json.loads(recording.result.stdout)["pid"])


@each_engine
def test_daemon_is_found_below_a_parent_that_is_still_exiting(python, tmp_path):
    with Launch(tmp_path, "-s", "-d", 1000, "--", *launched(python, "heavy_daemon")) as launch:
        os.kill(launch.pid, signal.SIGSTOP)
        wait_until(lambda: thread_state(launch.pid) == "T", "it has stopped")
        launch.nudge()
        daemon = launch.report()
        wait_until(lambda: cpu_seconds(daemon) > 0.5 * SLOWNESS, "the daemon has worked")
        os.kill(daemon, signal.SIGKILL)
        assert launch.status() == 0
    assert count_with(parse_collapsed(launch.output.read_text()), "as_daemon")


def test_descendant_that_is_not_python_does_not_prolong_the_recording(python, tmp_path):
    script = f"sleep 1000 > /dev/null & {shell_words(launched(python, 'master', 0.1))}"
    with Launch(tmp_path, "-s", "-d", 1000, "--", "sh", "-c", script) as launch:
        assert launch.status() == 0
    assert re.search(r"still running: process \d+ \(sleep 1000\)", launch.errors.read_text())


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_without_a_duration_a_daemon_is_left_alone_and_named(python, flags, tmp_path):
    with Launch(tmp_path, *flags, "--", *launched(python, "daemon", 0, 1e6)) as launch:
        assert launch.status() == 0
        assert is_running(launch.program)
    assert f"still running: process {launch.program} (" in launch.errors.read_text()
    assert not count_with(parse_collapsed(launch.output.read_text()), "[unreadable]")


def test_quitting_top_ends_the_program_with_sigterm(python):
    reader, writer = os.pipe()
    os.close(reader)
    command = [PITVIPER, "top", "--delay", "0.01", "--", *launched(python, "spin")]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert result.returncode == 0
    assert "is ended with SIGTERM" in result.stderr and "still running" not in result.stderr


def test_top_that_cannot_write_leaves_its_program_alone(python, tmp_path):
    done = tmp_path / "done"
    program = f"import time; time.sleep(0.5); open({str(done)!r}, 'w')"
    command = [PITVIPER, "top", "--delay", "0.05", "--", python.path, "-c", program]
    with open("/dev/full", "w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.exists() and b"cannot write" in result.stderr


def test_program_that_cannot_be_profiled_outlasts_the_duration_after_a_signal(tmp_path):
    script = "trap '' INT; kill -INT $PPID; sleep 1; exit 5"
    result = run("record", "-d", 0.5, "--", "sh", "-c", script, cwd=tmp_path)
    assert result.returncode == 5, result.stderr


@each_engine
def test_child_that_pitviper_inherited_is_not_the_programs(python):
    spin = shell_words(launched(python, "as_daemon", 1))
    prefix = ["sh", "-c", f'{spin} >/dev/null 2>&1 & exec "$@"', "sh"]
    program = [python.path, "-c", "import time; time.sleep(0.5)"]
    recording = record("-s", "--idle", "--", *program, prefix=prefix)
    assert recording.count("<module>") > 0 and recording.count("as_daemon") == 0
