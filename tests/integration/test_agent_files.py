"""The agent's intervals, and their files."""

import datetime
import gzip
import itertools
import os
import re
import signal
import stat
from pathlib import Path

from driving import assert_refused, needs_root, run
from harness.host import Interval
from harness.process import PITVIPER, wait_until
from hosting import RATE, UNTIL_STOPPED, Usage, burn, burner

pytestmark = needs_root

SIGNATURE = '# {"generator":"pitviper",'


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def stem_for(seconds_ago):
    time = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(seconds=seconds_ago)
    return time.strftime("profile_%Y-%m-%dT%H:%M:%S")


def test_gprofilers_command_gives_its_files_without_a_gap(host, tmp_path, python, assert_weight):
    folder = tmp_path / "made" / "here"
    worker = host.start(*burner(python, "worker", "on_request", "hunter2"))
    worker.report()
    flags = f"""--perf-mode=smart --python-mode=pyperf --profiling-frequency={RATE} -v -c
        --profiling-duration=1 --no-java --no-ruby --format pprof,recording"""
    agent = host.start_agent(folder, *flags.split())
    used = Usage()
    while len(list(folder.glob("profile_*.col"))) < 2:
        used += burn(worker, 0.1)
    used += burn(worker, 0.1)
    agent.stop()

    intervals = agent.intervals()
    counters = [interval.counters for interval in intervals]
    for first, second in itertools.pairwise(counters):
        assert first["start_ns"] + first["duration_ns"] == second["start_ns"]
    assert not any(counter["losses"]["ring_full"] for counter in counters)
    assert_weight(agent.count("worker"), used, sum(x["losses"]["throttled"] for x in counters))
    for interval in intervals[:2]:
        (line, _), *_ = interval.lines.most_common()
        assert (line.container, line.name) == ("", "worker")
        assert any(re.fullmatch(r"spin \(/.*/burner.py:\d+\)_\[p\]", x) for x in line.frames)
        assert interval.header["application_metadata"][0] is None
        assert "python" in interval.header["application_metadata"][line.application]["exe"]
        assert interval.header["metadata"]["hostname"] == os.uname().nodename

    stems = sorted(path.stem for path in folder.glob("profile_*.col"))
    assert all(re.fullmatch(r"profile_\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", stem) for stem in stems)
    links = {
        "last_profile.col": ".col",
        "last_flamegraph.html": ".html",
        "last_profile.pb.gz": ".pb.gz",
        "last_profile.pitviper": ".pitviper",
    }
    assert names_in(folder) == {stem + end for stem in stems for end in links.values()} | {*links}
    for link, extension in links.items():
        assert os.readlink(folder / link) == stems[-1] + extension

    for extension in (".pitviper", ".pb.gz", ".col"):
        text = run("convert", folder / (stems[0] + extension), "-s", "-f", "raw", "-o", "-").stdout
        assert sum(int(line.split()[-1]) for line in text.splitlines()) == counters[0]["samples"]
        assert "spin (" in text
        assert "hunter2" not in text
    for path in folder.iterdir():
        content = path.read_bytes()
        assert b"hunter2" not in (gzip.decompress(content) if path.suffix == ".gz" else content)


def test_command_lines_are_exported_on_request_and_kept_private(host, tmp_path, python):
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, "--command-lines")
    host.run(*burner(python, 'a;b\n"\x1b', "job", 0.15, "hunter2"))
    os.kill(agent.pid, signal.SIGINT)
    agent.wait()
    (interval,) = agent.intervals()
    line = next(line for line in interval.lines if line.has("spin"))
    assert line.name == 'a\\x3bb\\x0a"\\x1b'
    assert interval.header["application_metadata"][line.application]["command"].endswith("hunter2")
    assert stat.S_IMODE((tmp_path / "last_profile.col").stat().st_mode) == 0o600


def test_one_interval_ends_by_itself_and_a_directory_has_one_agent(host, tmp_path):
    agent = host.start_agent(tmp_path, "-d", 1)
    assert_refused(host.run(PITVIPER, "agent", "-o", tmp_path, check=False), "another agent")
    agent.wait()
    (interval,) = agent.intervals()
    assert interval.header["metadata"]["run_arguments"]["frequency"] == 11
    assert interval.counters["duration_ns"] >= 1e9


def test_keep_deletes_only_its_own_oldest_files(host, tmp_path):
    def run_once(*flags):
        before = names_in(tmp_path)
        host.start_agent(tmp_path, "--no-flamegraph", *flags).stop()
        return before - names_in(tmp_path)

    old, large, recent, gprofilers = (stem_for(seconds) for seconds in (7200, 600, 300, 9000))
    files = {
        f"{old}.col": SIGNATURE,
        f"{old}.html": "",
        f"{old}.col.saved": SIGNATURE,
        f"{large}.col": SIGNATURE,
        f"{large}.pb.gz": "x" * 2**20,
        f"{recent}.col": SIGNATURE,
        f"{gprofilers}.col": '# {"containers": []}' + " " * 2**21,
        f"{gprofilers}.html": "",
        "notes.txt": "",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)

    assert run_once("--keep", "1h") == {f"{old}.col", f"{old}.html"}
    assert run_once("--keep", "1d,1MB") == {f"{large}.col", f"{large}.pb.gz"}
    last = os.readlink(tmp_path / "last_profile.col")
    assert run_once("--rotating-output") == {last}
    assert Interval(tmp_path / "last_profile.col").counters["engine"] == "bpf"


def test_full_disk_loses_only_what_could_not_be_written(host, tmp_path):
    host.run("mount", "-t", "tmpfs", "-o", "size=1M", "small", tmp_path)
    disk = Path(f"/proc/{host.init}/root{tmp_path}")
    host.run("fallocate", "-l", "1M", tmp_path / "ballast")
    agent = host.start_agent(tmp_path, "-c", "-d", 1, "--no-flamegraph")
    agent.await_log("No space left on device")
    wait_until(lambda: names_in(disk) == {"ballast"}, "no part of a file is left")
    (disk / "ballast").unlink()
    agent.await_log("being written again")
    assert Interval(disk / "last_profile.col").counters["duration_ns"] > 0

    host.run("dd", "if=/dev/zero", f"of={tmp_path}/ballast", check=False)
    agent.stop(status=1)
    assert "the last interval was not written" in agent.log
    assert Interval(disk / "last_profile.col").counters["duration_ns"] > 0
