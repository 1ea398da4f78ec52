"""A launched program behaves as if it had been run directly."""

import json
import os
import pty
import shutil
import signal
from pathlib import Path

import pytest

from driving import NOBODY, assert_refused, each_engine, needs_root, record, run, scene_command
from harness.process import PATIENCE, PITVIPER, SLOWNESS, wait_until


@pytest.mark.parametrize(("exit_with", "status"), [(0, 0), (7, 7), (-signal.SIGTERM, 143)])
@each_engine
def test_input_output_and_status_pass_through(python, exit_with, status):
    command = scene_command(python, "chatter", exit_with)
    recording = record("--", *command, input="hello\n", status=status)
    assert recording.result.stdout == "out:hello\n"
    assert recording.result.stderr.startswith(f"err:{os.getuid()}\n")
    assert recording.count("spin") > 0


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 4096)
    return seen


def on_terminal(*arguments):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.alarm(PATIENCE)
        os.execve(
            PITVIPER, [str(word) for word in (PITVIPER, *arguments)], os.environ | {"TERM": "xterm"}
        )
    return pid, terminal


def test_program_reads_the_terminal(python, tmp_path):
    command = scene_command(python, "chatter", 0)
    pid, terminal = on_terminal("record", "-o", tmp_path / "out.txt", "--", *command)
    os.write(terminal, b"typed\n")
    assert b"out:typed" in read_until(terminal, b"out.txt")
    assert os.waitpid(pid, 0)[1] == 0


def test_terminal_shows_progress_and_control_c_writes_the_profile(python, tmp_path):
    started = tmp_path / "started"
    command = [python.path, "-c", f"open({str(started)!r}, 'w').close()\nwhile True: pass"]
    pid, terminal = on_terminal("record", "--capture", "-o", tmp_path / "out.txt", "--", *command)
    assert b"\r" in read_until(terminal, b"samples")
    # A Python that is interrupted as it starts exits with 1.
    wait_until(started.exists, "the program runs")
    os.write(terminal, b"\x03")
    read_until(terminal, b"out.txt")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGINT
    assert (tmp_path / "out.txt").exists()


@pytest.mark.parametrize("shell_prelude", ["", "trap '' TERM;"], ids=["obeys", "ignores SIGTERM"])
@each_engine
def test_program_is_ended_when_the_duration_runs_out(python, shell_prelude):
    wrapper = ["sh", "-c", shell_prelude + 'exec "$@"', "sh"]
    recording = record(
        "-d", f"{SLOWNESS}.0", "--kill-after", 0, "--", *wrapper, *scene_command(python, "busy")
    )
    assert not Path(f"/proc/{json.loads(recording.result.stdout)['pid']}").exists()
    assert recording.ticks + recording.stats["losses"]["missed_ticks"] == 100 * SLOWNESS


def test_captured_output_is_shown_only_on_failure(python):
    quiet = record("--capture", "--", *scene_command(python, "chatter", 0)).result
    failed = record("--capture", "--", *scene_command(python, "chatter", 3), status=3).result
    assert quiet.stdout == failed.stdout == ""
    assert "out:" not in quiet.stderr and "out:" in failed.stderr


@each_engine
def test_program_inherits_nothing_of_pitvipers(python):
    code = """if True:
        import os, resource, time
        time.sleep(0.1)
        print([line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn"))],
              os.listdir("/proc/self/fd"), resource.getrlimit(resource.RLIMIT_NOFILE),
              open("/proc/self/timerslack_ns").read())"""
    direct = run("-c", code, program=python.path).stdout
    assert record("--", python.path, "-c", code).result.stdout == direct != ""


@each_engine
def test_program_that_cannot_start_or_is_not_python_is_reported(tmp_path):
    assert_refused(run("record", "--", "/no/such/python", cwd=tmp_path), "cannot start")
    result = run("record", "--", "sh", "-c", "sleep 0.3; exit 5", cwd=tmp_path)
    assert_refused(result, "not a Python program", status=5)
    assert not list(tmp_path.iterdir())


@needs_root
@each_engine
def test_under_sudo_the_invoking_user_runs_the_program_and_owns_the_output(
    python, public, tmp_path
):
    environment = os.environ | {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    command = [python.path, public / "scenes.py", "chatter", 0]
    result = run("record", "-o", tmp_path / "out.svg", "--", *command, env=environment, input="")
    assert result.stderr.startswith(f"err:{NOBODY}\n")
    facts = (tmp_path / "out.svg").stat()
    assert (facts.st_uid, facts.st_gid) == (NOBODY, NOBODY)


@needs_root
def test_ordinary_user_records_own_program(python, public):
    command = [python.path, public / "scenes.py", "busy", 0.3]
    recording = record("--", *command, program=public / "pitviper", user=NOBODY, group=NOBODY)
    assert recording.count("spin") > 0


@needs_root
def test_setuid_binary_refuses_to_run(public):
    copy = Path(shutil.copy(PITVIPER, public / "setuid"))
    copy.chmod(0o4755)
    try:
        result = run("dump", "-p", os.getpid(), program=copy, user=NOBODY, group=NOBODY)
    finally:
        copy.unlink()
    assert_refused(result, "setuid")
