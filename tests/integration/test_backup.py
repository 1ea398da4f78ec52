"""What a pitviper that is killed leaves, if its format is written only at the end."""

import json
import os
import signal
import subprocess

import pytest

from driving import BRIEFLY, NOBODY, each_engine, needs_root, run, scene, start_recording
from harness.process import PATIENCE, wait_until
from harness.stacks import count_with, parse_collapsed


def await_backup(folder):
    """Returns once it has samples."""

    def has_samples():
        found = list(folder.glob("*.partial.pitviper"))
        return found and "spin" in run("convert", *found, "-f", "raw").stdout

    wait_until(has_samples, "the backup has samples")
    [backup] = folder.glob("*.partial.pitviper")
    return backup


@pytest.mark.parametrize("name", ["out.html", "out.svg", "out.json", "-"])
@each_engine
def test_killed_pitviper_leaves_a_recording_with_times(python, name, tmp_path):
    folder = tmp_path / ("temporary" if name == "-" else "here")
    folder.mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    with scene(python, "busy") as target:
        target.report()
        output = name if name == "-" else folder / name
        profiler = start_recording(target.pid, output, env=environment, stdout=subprocess.DEVNULL)
        backup = await_backup(folder)
        profiler.kill()
        profiler.communicate()
    assert list(folder.iterdir()) == [backup]
    stats = tmp_path / "stats"
    result = run("convert", backup, "-f", "raw", "--from", 0.1, "--stats", stats)
    assert count_with(parse_collapsed(result.stdout), "spin") > 0
    assert json.loads(stats.read_text())["losses"]["cut_short"] == 1


def test_backup_replaces_nothing_and_goes_once_the_output_is_written(python, tmp_path):
    earlier = tmp_path / "out.txt.partial.pitviper"
    earlier.write_text("earlier")
    with scene(python, "busy") as target:
        target.report()
        profiler = start_recording(target.pid, tmp_path / "out.txt")
        wait_until((tmp_path / "out.txt.partial-2.pitviper").exists, "there is a backup")
        profiler.send_signal(signal.SIGINT)
        profiler.communicate(timeout=PATIENCE)
    assert set(tmp_path.iterdir()) == {earlier, tmp_path / "out.txt"}
    assert earlier.read_text() == "earlier"


def test_backup_stays_whole_if_the_output_cannot_be_written(python, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with scene(python, "busy") as target:
        target.report()
        result = run("record", "-p", target.pid, *BRIEFLY, "-o", "/dev/full", env=environment)
    [backup] = tmp_path.glob("*.partial.pitviper")
    assert result.returncode == 1 and str(backup) in result.stderr
    read = run("convert", backup, "-f", "raw")
    assert "spin" in read.stdout and "cut short" not in read.stderr


def test_backup_stays_if_its_own_end_cannot_be_written(python, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with scene(python, "many_threads", 20) as target:
        target.report()
        flags = ("-p", target.pid, "-d", 0.2, "-r", 1000, "--idle", "-o", "/dev/full")
        result = run("record", *flags, prefix=["prlimit", "--fsize=512"], env=environment)
    [backup] = tmp_path.glob("*.partial.pitviper")
    assert backup.stat().st_size == 512 and str(backup) in result.stderr


@needs_root
def test_backup_is_the_invoking_users_and_as_private_as_the_output(python, tmp_path):
    output = tmp_path / "out.html"
    output.touch(0o600)
    environment = os.environ | {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    with scene(python, "busy") as target:
        target.report()
        profiler = start_recording(target.pid, output, env=environment)
        facts = await_backup(tmp_path).stat()
        profiler.kill()
        profiler.communicate()
    assert (facts.st_uid, facts.st_mode & 0o777) == (NOBODY, 0o600)
