"""What is written, and what happens when it cannot be."""

import json
import os
import re
import signal
import subprocess
import time
import xml.etree.ElementTree as ET

import pytest

from browsing import browse, firefox_in_matrix
from driving import (
    BRIEFLY,
    assert_refused,
    await_sleep,
    await_ticks,
    each_engine,
    record,
    remote_only,
    run,
    scene,
    some_series,
    start_recording,
)
from harness.process import PATIENCE, PITVIPER, ROOT
from harness.stacks import parse_collapsed

ODD_NAME = "a;b\n</script>]]>\x1b[2J\"'&\u86c7\U0001f40d"


def svg_titles(text):
    return [title.text for title in ET.fromstring(text).iter("{http://www.w3.org/2000/svg}title")]


def total_of(extension, text):
    if extension == "txt":
        return sum(parse_collapsed(text).values())
    if extension == "svg":
        counts = (re.search(r"\((\d+) samples?,", title) for title in svg_titles(text))
        return max((int(found[1]) for found in counts if found), default=0)
    if extension == "json":
        return sum(len(profile["samples"]) for profile in json.loads(text)["profiles"])
    phases = [event["ph"] for event in json.loads(text)]
    assert phases.count("B") == phases.count("E")
    return None


@pytest.mark.parametrize("extension", ["txt", "svg", "json", "trace.json"])
@some_series("3.12")
@each_engine
def test_extension_chooses_a_format_that_keeps_odd_names(python, extension, tmp_path):
    output, stats = tmp_path / f"out.{extension}", tmp_path / "stats"
    with scene(python, "odd_names") as target:
        target.report()
        result = run("record", "-p", target.pid, *BRIEFLY, "-t", "-o", output, "--stats", stats)
    text = output.read_text(encoding="utf-8")
    assert total_of(extension, text) in (None, json.loads(stats.read_text())["samples"])
    assert "\u86c7\U0001f40d" in text and "xff" in text
    assert "\x1b" not in text + result.stderr
    assert str(output) in result.stderr and "spin" in result.stderr


@some_series("3.12")
def test_dump_has_py_spys_layout_and_keeps_odd_names(python):
    with scene(python, "odd_names") as target:
        target.report()
        lines = run("dump", "-p", target.pid).stdout.split("\n")
        [thread] = json.loads(run("du", "-jp", target.pid, "--threads").stdout)
    assert lines[0].startswith(f"Process {target.pid}: {python.path} ")
    assert lines[1] == f"Python v{'.'.join(map(str, python.version))} ({python.path.resolve()})"
    assert lines[2] == ""
    assert re.fullmatch(rf'Thread {target.pid} \(active(\+gil)?\): "a;b\\x0a.*"', lines[3])
    assert re.fullmatch(r"    <module> \(scenes\.py:\d+\)", lines[-2])
    assert thread["thread_name"] == thread["frames"][-3]["name"] == ODD_NAME
    assert thread["frames"][-3]["filename"] == "/nowhere/\\xff\\xfe;<b>.py"


@firefox_in_matrix
@some_series("3.12")
def test_browser_opens_the_flame_graph(python, browser, tmp_path):
    with scene(python, "rhythm") as target:
        target.report()
        run("record", "-p", target.pid, "-d", 1, "-o", tmp_path / "out.svg")
    browse(browser, "flamegraph", tmp_path / "out.svg", "three_quarters")


@some_series("3.12")
def test_speedscope_accepts_the_output(python, tmp_path):
    if not (ROOT / "node_modules").exists():
        pytest.skip("needs 'npm ci'")
    with scene(python, "odd_names") as target:
        target.report()
        run("record", "-p", target.pid, "-d", 1, "-o", tmp_path / "out.json")
    subprocess.run(
        ["node", ROOT / "tests/browser/speedscope.js", tmp_path / "out.json"], check=True
    )


def test_line_flags_group_frames(python):
    with scene(python, "asleep") as target:
        await_sleep(target.report()["tid"])
        [exact], [by_function], [no_line] = (
            record("-p", target.pid, "-d", 0.02, "-i", *flags).stacks
            for flags in ([], ["-F"], ["--nolineno"])
        )
    assert (by_function[-1].line, no_line[-1].line) == (exact[-1].line - 1, 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP])
@each_engine
def test_signal_writes_the_recording_so_far(python, number, tmp_path, engine):
    with scene(python, "busy") as target:
        target.report()
        profiler = start_recording(target.pid, tmp_path / "out.txt", "-d", "unlimited", "-r", 500)
        await_ticks(profiler, 100 if engine == "remote" else 3)
        profiler.send_signal(number)
        profiler.communicate(timeout=PATIENCE)
        assert target.ask() == "alive"
    assert profiler.returncode == 0
    assert "spin" in (tmp_path / "out.txt").read_text()


def test_unwritable_output_is_refused_before_the_program_starts(tmp_path):
    for flags in (["-o", tmp_path / "no/out.svg"], ["-o", tmp_path], ["--stats", "/proc/stats"]):
        assert_refused(run("record", *flags, "--", "touch", "started", cwd=tmp_path))
    assert not list(tmp_path.iterdir())


def test_full_disk_keeps_the_old_file_and_the_new_profile(python, container, tmp_path):
    (tmp_path / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=8k none disk && echo old > disk/out.svg
        head -c 9000 /dev/zero > disk/filler 2> /dev/null
        TMPDIR=$PWD {PITVIPER} record -d 0.2 -o disk/out.svg -- {python.path} -c 'while 1: pass'
        status=$?; cat disk/out.svg; exit $status
    """
    result = run("-c", script, prefix=container, program="sh", cwd=tmp_path)
    [rescued] = [path for path in tmp_path.iterdir() if path.is_file()]
    assert_refused(result, "No space left", str(rescued))
    assert result.stdout == "old\n"
    assert total_of("svg", rescued.read_text()) > 0


@pytest.mark.parametrize("extension", ["txt", "svg", "json", "trace.json"])
@each_engine
def test_sleeping_program_gives_empty_output_and_a_hint(python, extension, tmp_path):
    output = tmp_path / f"out.{extension}"
    with scene(python, "asleep") as target:
        await_sleep(target.report()["tid"])
        result = run("record", "-p", target.pid, "-d", 0.1, "-o", output)
    assert (result.returncode, result.stdout) == (0, "")
    assert "--mode wall" in result.stderr
    assert not total_of(extension, output.read_text())


@remote_only
def test_rate_that_cannot_be_kept_is_reported_once_and_the_duration_holds(python):
    with scene(python, "many_threads", 200) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.5, "-r", 1000000)
    assert recording.ticks + recording.stats["losses"]["missed_ticks"] == 500000
    assert recording.stats["achieved_rate"] < 100000
    assert recording.result.stderr.count("could not be kept") == 1


def test_closed_pipe_is_no_crash_and_no_escape_reaches_a_pipe(python):
    with scene(python, "busy") as target:
        target.report()
        for arguments in (["dump"], ["record", *map(str, BRIEFLY), "-o", "-"]):
            command = [PITVIPER, *arguments, "-p", str(target.pid)]
            whole = subprocess.run(command, capture_output=True, check=True)
            assert whole.stdout and not re.search(b"[\x1b\r]", whole.stdout + whole.stderr)
            reader, writer = os.pipe()
            os.close(reader)
            assert subprocess.run(
                command, stdout=writer, stderr=writer, check=False
            ).returncode in (0, 1)
            os.close(writer)


def test_output_is_named_after_the_target_by_default(python, tmp_path):
    with scene(python, "busy") as target:
        target.report()
        run("record", "-p", target.pid, "-d", 0.05, "-f", "RAW", cwd=tmp_path)
    [output] = tmp_path.iterdir()
    assert re.fullmatch(rf"{target.pid}-\d{{8}}-\d{{6}}\.txt", output.name)


@pytest.mark.parametrize("format", ["html", "recording", "chrometrace"])
def test_ranks_that_start_in_one_second_each_leave_a_file(python, format, tmp_path):
    """Each name that they may want is taken, too."""
    extension = {"html": ".html", "recording": ".pitviper", "chrometrace": ".trace.json"}[format]
    with scene(python, "busy") as target:
        target.report()
        now = time.time()
        times = [time.localtime(now + second) for second in range(PATIENCE)]
        stems = [time.strftime(f"{target.pid}-%Y%m%d-%H%M%S", each) for each in times]
        taken = {tmp_path / f"{stem}{extension}" for stem in stems}
        for path in taken:
            path.write_text("earlier")
        command = [PITVIPER, "record", "-p", str(target.pid), "-d", "0.1", "-f", format]
        options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
        ranks = [subprocess.Popen(command, **options) for _ in range(3)]
        said = {rank.communicate(timeout=PATIENCE)[1].split()[-1] for rank in ranks}
    assert {path.read_text() for path in taken} == {"earlier"}
    assert {path.name for path in set(tmp_path.iterdir()) - taken} == said and len(said) == 3
    assert all(re.fullmatch(rf"\d+-\d+-\d+-[234]{extension}", name) for name in said)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("record", "--pid"),
        ("dump", "--pid"),
        ("frobnicate", "frobnicate"),
        ("record -p 1 --frobnicate", "--frobnicate"),
        ("dump -p 1 -o x", "-o"),
        ("record -p x", "--pid"),
        ("record -p 0", "--pid"),
        ("record -p 1 -r 0", "--rate"),
        ("record -p 1 -d nan", "--duration"),
        ("record -p 1 -d", "--duration"),
        ("record -p 1 -f png", "--format"),
        ("record -p 1 --engine=steam", "--engine"),
        ("dump -p 1 --engine bpf", "remote engine"),
        ("record -p 1 --gil --mode wall", "--gil"),
        ("record -p 1 --idle=yes", "--idle"),
        ("record -p 1 -- python", "--pid"),
    ],
)
def test_usage_error_names_the_flag(arguments, named):
    assert_refused(run(*arguments.split()), named, status=2)
