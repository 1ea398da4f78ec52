"""Wall time from the scheduler: how long each wait was, and who ended it."""

import json
import math
import os
import re
import signal
import subprocess

import pytest

from browsing import browse
from driving import (
    assert_share,
    bpf_only,
    each_engine,
    record,
    remote_only,
    run,
    some_series,
    start_recording,
)
from harness import weighted
from harness.process import PATIENCE, PITVIPER, TARGETS, Target, wait_until
from harness.stacks import count_with, names, parse_collapsed
from refusals import forbidding

RATE = 200
WALL = ("--mode", "wall", "-r", RATE)
ROUNDS = 5


def wakers(python, *scene):
    return [python.path, TARGETS / "wakers.py", *scene]


def record_to(output, *arguments, **options):
    """Gives what the program reported."""
    result = run("record", *WALL, "-o", output, *arguments, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout or "null")


def waits_view(file, *flags):
    """Its entries, each with all its enders."""
    result = run("report", file, "--view", "waits", "--limit", "all", *flags)
    assert result.returncode == 0, result.stderr
    return re.findall(r"^\S.* waited \d.*(?:\n    \S.*)*", result.stdout, re.MULTILINE)


def wait_of(entries, function):
    """The longest of the function's that was for neither a CPU nor the GIL."""
    return next(x for x in entries if x.startswith(f"{function} (") and " for " not in x)


def stacks_of(file, *flags):
    return parse_collapsed(run("convert", file, "-f", "raw", "-o", "-", *flags).stdout)


@some_series("3.9", "3.12", "3.14t")
@bpf_only
def test_wait_has_its_length_its_count_and_the_line_that_ended_it(python, tmp_path):
    told = record_to(tmp_path / "out.pitviper", "--", *wakers(python, "turns"))
    entries = waits_view(tmp_path / "out.pitviper")
    assert re.fullmatch(
        rf"serve \(wakers.py:{told['serve'][0]}\) waited [\d.]+ m?s in {ROUNDS} waits, "
        rf"ended by refresh \(wakers.py:{told['refresh'][0]}\)",
        wait_of(entries, "serve"),
    )
    ticks = count_with(stacks_of(tmp_path / "out.pitviper"), "serve")
    assert abs(ticks - told["seconds"] * RATE) <= 3 * ROUNDS
    for other in ("out.html", "out.pb.gz"):
        run("convert", tmp_path / "out.pitviper", "-o", tmp_path / other)
        assert "ended by refresh" in "".join(waits_view(tmp_path / other))
    assert wait_of(waits_view(tmp_path / "out.html"), "serve") == wait_of(entries, "serve")


def run_everyone(python, output, *path):
    with Target(wakers(python, "everyone", *path)) as target:
        child = target.report()
        profiler = start_recording(target.pid, output, *WALL, "-s")
        wait_until(lambda: output.exists() and "bystander" in str(stacks_of(output)), "it samples")
        target.nudge()
        profiler.communicate(timeout=PATIENCE)
    return child, waits_view(output)


@bpf_only
def test_each_kind_of_waker_is_named_and_a_bystander_never_is(python, tmp_path):
    child, entries = run_everyone(python, tmp_path / "out.pitviper")
    for function, ender in {
        "nap": "a timer",
        "time_out": "a timer",
        "receive": "the network",
        "read_from_shell": "another process (sh)",
        "join": "the exit of the thread",
    }.items():
        assert any(x.startswith(function) and f"ended by {ender}" in x for x in entries), function
    assert re.search(rf"by answer \S+ in process {child}$", wait_of(entries, "read_from_child"))
    assert "by bystander" not in "".join(entries)


@bpf_only
def test_direct_write_is_ended_by_the_disk(python, tmp_path):
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", tmp_path], text=True).strip()
    if kind not in ("ext2/ext3", "xfs"):
        pytest.skip(f"needs a temporary folder on a disk, and not on {kind}")
    command = wakers(python, "write_to_disk", tmp_path / "file")
    record_to(tmp_path / "out.pitviper", "-r", 2000, "--", *command)
    assert "ended by the disk" in wait_of(waits_view(tmp_path / "out.pitviper"), "write_to_disk")


@bpf_only
def test_waits_shorter_than_a_period_get_their_share_and_their_own_stack(python, tmp_path):
    output = tmp_path / "out.pitviper"
    told = record_to(output, "-r", 1000, "--", *wakers(python, "short_waits"))
    stacks = stacks_of(output)
    brief, longer = count_with(stacks, "brief"), count_with(stacks, "longer")
    seconds = told["brief"] + told["longer"]
    assert_share(brief, brief + longer, told["brief"] / seconds)
    assert abs(brief + longer - 1000 * seconds) <= 5 * math.sqrt(1000 * seconds) + 50 * seconds
    found = re.search(r"in about (\d+) waits", wait_of(waits_view(output), "pause"))
    # Each of some hundred samples stands for up to ten waits.
    assert 0.5 < int(found[1]) / (told["brief waits"] + told["longer waits"]) < 2


@bpf_only
def test_long_wait_shows_as_it_goes_on_and_is_one_sample_in_the_end(python, tmp_path):
    kept, killed = tmp_path / "kept.pitviper", tmp_path / "killed.pitviper"
    with Target(wakers(python, "one_long_wait")) as target:
        target.report()
        profilers = [start_recording(target.pid, file, *WALL) for file in (kept, killed)]
        for file in kept, killed:
            wait_until(
                lambda file=file: file.exists() and count_with(stacks_of(file), "patient") > RATE,
                "the wait is in the file",
            )
        profilers[1].kill()
        target.nudge()
        for profiler in profilers:
            profiler.communicate(timeout=PATIENCE)
    assert re.search(r" in 1 wait, ended by relent \S+$", wait_of(waits_view(kept), "patient"))
    assert wait_of(waits_view(killed), "patient").endswith(" in 1 wait, not seen to end")
    stats = json.loads(run("convert", killed, "-f", "stacks", "-o", "-").stdout)["stats"]
    assert count_with(stacks_of(killed), "patient") == stats["ticks"]
    assert count_with(stacks_of(killed, "--from", 0.5, "--to", 1), "patient") == RATE / 2
    trace = json.loads(run("convert", kept, "-f", "speedscope", "-o", "-").stdout)
    assert max(max(thread["weights"]) for thread in trace["profiles"]) > 1


@each_engine
def test_wait_that_never_ends_is_held_up_by_the_owner(python, tmp_path):
    with Target(wakers(python, "deadlock")) as target:
        target.report()
        record_to(tmp_path / "out.pitviper", "-d", 0.2, "-p", target.pid)
    entries = waits_view(tmp_path / "out.pitviper")
    assert ", held up by other_way (" in wait_of(entries, "cross")
    assert ", held up by cross (" in wait_of(entries, "other_way")


def test_top_shows_a_wait_before_it_ends(python):
    with Target(wakers(python, "one_long_wait")) as target:
        target.report()
        flags = ["top", "--engine", "bpf", "--mode", "wall", "--delay", "0.4", "-p", target.pid]
        with subprocess.Popen([PITVIPER, *map(str, flags)], stdout=subprocess.PIPE) as top:
            row = next(line for line in top.stdout if b"patient" in line)
            top.send_signal(signal.SIGINT)
            top.communicate(timeout=PATIENCE)
    assert 0 < float(row.split(b"%")[0]) <= 105


@bpf_only
def test_waits_have_native_and_kernel_frames_whether_they_end_or_not(python):
    with Target(wakers(python, "one_long_wait")) as target:
        target.report()
        outlasting = record(*WALL, "--native", "--kernel", "-d", 0.1, "-p", target.pid)
    ended = record(*WALL, "--native", "--kernel", "--", *wakers(python, "turns"))
    for recording, function in (outlasting, "patient"), (ended, "serve"):
        stack = max((x for x in recording.stacks if function in names(x)), key=recording.stacks.get)
        called = names(stack)[names(stack).index(function) :]
        assert "libc.so" in str(stack[-len(called) :])
        assert "futex_wait" in called
        assert not any("irq" in name or "bpf" in name for name in called)
    assert outlasting.count("patient") == outlasting.ticks


@some_series("3.9", "3.12")
@bpf_only
def test_wait_for_the_gil_names_its_holder_through_its_timeouts(python, tmp_path):
    record_to(tmp_path / "out.pitviper", "-r", 1000, "--", *wakers(python, "convoy"))
    entries = waits_view(tmp_path / "out.pitviper")
    entry = next(x for x in entries if x.startswith("polite") and "for the GIL" in x)
    assert re.search(r"for the GIL, (ended|held) by hog", entry)
    assert "timer" not in entry


@bpf_only
def test_daemon_thread_keeps_its_stack_though_its_interpreter_shuts_down(python, tmp_path):
    record_to(tmp_path / "out.pitviper", "--", *wakers(python, "daemon"))
    entry = wait_of(waits_view(tmp_path / "out.pitviper"), "patient")
    assert entry.endswith("in 1 wait, ended by the end of its process")
    assert count_with(stacks_of(tmp_path / "out.pitviper"), "patient") >= 0.6 * RATE - 2


@bpf_only
def test_without_tracepoints_sleepers_are_polled_and_that_is_said(python, public):
    with Target(wakers(python, "one_long_wait")) as target:
        target.report()
        recording = record(*WALL, "-d", 0.1, "-p", target.pid, **forbidding(public, "tracepoints"))
    assert recording.stats["engine"] == "bpf"
    assert "each sleeping thread is polled" in recording.result.stderr
    assert recording.count("patient") == recording.ticks


@remote_only
def test_without_ebpf_the_view_says_what_is_missing(python, tmp_path):
    record_to(tmp_path / "out.pitviper", "--", *wakers(python, "turns"))
    text = run("report", tmp_path / "out.pitviper", "--view", "waits").stdout
    assert "only the eBPF engine sees that" in text
    assert re.search(r"^serve \S+ waited [\d.]+ m?s on a lock, owner not known$", text, re.M)
    text = run("report", tmp_path / "out.pitviper", "--view", "waits", "--mode", "cpu").stdout
    assert " waited " not in text.replace("thread waited", "")


def test_speedscope_has_an_entry_for_each_tick_under_the_name_of_py_spy(python, tmp_path):
    os.symlink(PITVIPER, tmp_path / "py-spy")
    with Target(wakers(python, "one_long_wait")) as target:
        target.report()
        flags = ["-i", "-d", 0.2, "-f", "speedscope", "-o", tmp_path / "out", "-p", target.pid]
        run("record", *flags, program=tmp_path / "py-spy")
    for thread in json.loads((tmp_path / "out").read_text())["profiles"]:
        assert set(thread["weights"]) == {0.01}
        assert len(thread["samples"]) == len(thread["weights"]) == round(thread["endValue"] * 100)


def test_report_has_a_tab_that_ranks_waits_with_their_enders(tmp_path):
    file = weighted.Builder()
    server = file.thread(file.process(10, "server"), 10, "main")
    cache = file.thread(file.process(20, "cache"), 21, "refresher")
    waker, timer = file.link(cache, "main:1;<b>refresh:15"), file.link(None, "[timer]")
    file.sample(0, (cache, "main:1;<b>refresh:15"), 10, {})
    file.sample(0, (server, "main:1;serve:21"), 180, {}, (0, waker))
    file.sample(180, (server, "main:1;serve:21"), 60, {}, (0, timer))
    file.sample(240, (server, "main:1;fetch:8"), 30, {}, (0, timer))
    (tmp_path / "in.pitviper").write_bytes(file.finish())
    assert waits_view(tmp_path / "in.pitviper") == [
        "serve (app.py:21) waited 2.4 s on a lock, ended by <b>refresh (app.py:15) in process 20"
        " (75%)\n    ended by a timer (25%)",
        "fetch (app.py:8) waited 300 ms on a lock, ended by a timer",
    ]
    run("convert", tmp_path / "in.pitviper", "-o", tmp_path / "out.html")
    browse("chromium", "report_waits", tmp_path / "out.html")
