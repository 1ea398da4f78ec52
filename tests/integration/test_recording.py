"""The recording file while it is being written."""

import fcntl
import json
import os
import signal
import subprocess

from driving import (
    NOBODY,
    assert_refused,
    await_ticks,
    each_engine,
    needs_root,
    remote_only,
    run,
    scene,
    start_recording,
)
from harness.process import PATIENCE, PITVIPER, wait_until
from harness.stacks import count_with, parse_collapsed


def read_back(path, *flags):
    """Its stacks, its counters, and what was said of it."""
    stats = path.with_name("read.json")
    result = run("convert", path, "-f", "raw", "--stats", stats, *flags)
    assert result.returncode == 0, result.stderr
    return parse_collapsed(result.stdout), json.loads(stats.read_text()), result.stderr


@each_engine
def test_recording_has_all_that_was_counted_in_under_8_bytes_a_sample(python, tmp_path):
    output, stats = tmp_path / "run.pitviper", tmp_path / "stats.json"
    with scene(python, "three_kinds") as target:
        target.report()
        flags = ["-i", "--nolineno", "-d", 1, "-r", 1000, "--no-source", "--stats", stats]
        assert run("record", "-p", target.pid, "-o", output, *flags).returncode == 0
    stacks, counters, said = read_back(output, "-t")
    assert counters == json.loads(stats.read_text())
    assert sum(stacks.values()) == counters["samples"] > output.stat().st_size / 8
    assert "cut short" not in said
    assert len({stack[0] for stack in stacks}) >= 3
    assert any(frame.line for stack in stacks for frame in stack)
    running = read_back(output, "--mode", "cpu")[0]
    assert count_with(running, "nap") < count_with(stacks, "nap") / 2
    assert count_with(running, "compress") > 0


@each_engine
def test_sigkill_loses_only_the_end_and_that_is_stated(python, tmp_path):
    output = tmp_path / "run.pitviper"
    with scene(python, "busy") as target:
        target.report()
        profiler = start_recording(target.pid, output)
        wait_until(lambda: output.exists() and output.stat().st_size, "the first chunk is written")
        wait_until(lambda: read_back(output)[1]["duration_seconds"] > 1, "a second is")
        profiler.kill()
        profiler.communicate()
        assert target.ask() == "alive"
    stacks, counters, said = read_back(output)
    assert count_with(stacks, "spin") > 0
    assert counters["duration_seconds"] > 1
    assert counters["losses"]["cut_short"] == 1
    assert "cut short" in said


@remote_only
def test_full_disk_lets_the_program_finish_and_keeps_what_was_written(python, container, tmp_path):
    (tmp_path / "disk").mkdir()
    # Its first samples fit in the one page, and then come new names until pitviper says so.
    program = """
import os, time
while not os.path.exists("disk/run.pitviper"): time.sleep(0.01)
first_size = os.path.getsize("disk/run.pitviper")
while os.path.getsize("disk/run.pitviper") == first_size: time.sleep(0.01)
while "not recorded" not in open("errors").read():
    exec(compile("time.sleep(0.002)", os.urandom(900).hex(), "exec"))
time.sleep(0.1)
print("finished")
"""
    script = f"""
        mount -t tmpfs -o size=4k none disk
        {PITVIPER} record --engine remote -i -o disk/run.pitviper 2>errors \\
            -- {python.path} -S -c '{program}'
        status=$?; cp disk/run.pitviper .; cat errors >&2; exit $status
    """
    result = run("-c", script, prefix=container, program="sh", cwd=tmp_path)
    assert_refused(result, "No space left", "can be opened", "free some space")
    assert result.stdout == "finished\n"
    stacks, counters, _ = read_back(tmp_path / "run.pitviper")
    assert count_with(stacks, "<module>") > 0
    assert f"its first {counters['duration_seconds']:.1f} s" in result.stderr


def test_old_file_stays_if_nothing_can_be_recorded(tmp_path):
    output = tmp_path / "run.pitviper"
    output.write_text("old")
    assert run("record", "-o", output, "--", "true").returncode == 1
    assert output.read_text() == "old"
    assert_refused(run("record", "-o", "no/run.pitviper", "--", "touch", "started", cwd=tmp_path))
    assert list(tmp_path.iterdir()) == [output]


@needs_root
def test_recording_belongs_to_the_user_of_sudo(python, tmp_path):
    output = tmp_path / "run.pitviper"
    environment = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    with scene(python, "busy") as target:
        target.report()
        run("record", "-p", target.pid, "-d", 0.02, "-o", output, env=environment)
    assert output.stat().st_uid == NOBODY


@remote_only
def test_pipe_that_is_not_read_holds_up_no_tick(python, tmp_path):
    reader, writer = os.pipe()
    filling = os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with scene(python, "busy") as target, open(reader, "rb") as pipe:
        target.report()
        profiler = start_recording(target.pid, "-", "-f", "recording", "-r", 100, stdout=writer)
        os.close(writer)
        wait_until(lambda: len(os.listdir(f"/proc/{profiler.pid}/task")) > 1, "a write is stuck")
        await_ticks(profiler, 100)
        profiler.send_signal(signal.SIGINT)
        (tmp_path / "run").write_bytes(pipe.read()[filling:])
        said = profiler.communicate(timeout=PATIENCE)[1]
    counters = read_back(tmp_path / "run")[1]
    assert (profiler.returncode, counters["losses"]["cut_short"]) == (0, 0)
    assert f"\n{counters['samples']} samples in" in said


def test_pipe_that_closes_ends_the_run(python):
    reader, writer = os.pipe()
    os.close(reader)
    with scene(python, "busy") as target:
        target.report()
        command = [PITVIPER, "record", "-p", str(target.pid), "-f", "recording", "-o", "-"]
        result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert result.returncode == 1
    assert b"Broken pipe" in result.stderr
