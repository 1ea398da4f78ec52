"""What only the eBPF engine does, or does by means of its own."""

import json
import math
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from driving import (
    BRIEFLY,
    assert_refused,
    assert_share,
    await_sleep,
    await_ticks,
    bpf_only,
    every_series,
    needs_root,
    record,
    run,
    scene,
    scene_command,
    some_series,
    start_recording,
)
from harness.process import (
    PATIENCE,
    TARGETS,
    Target,
    cpu_seconds,
    status_field,
    thread_state,
    wait_until,
)
from harness.stacks import count_with, names, parse_collapsed
from harness.truth import judge

pytestmark = bpf_only

DEPTH_LIMIT = 16384
FRAMES_A_RECORD = 512
LOST_STACKS = (["[unreadable]"], ["[not resident]"])

PPOLL = {"x86_64": "271", "aarch64": "73"}[os.uname().machine]


def bpf_scene(python, name, *arguments, **options):
    return Target([python.path, TARGETS / "scenes_for_bpf.py", name, *arguments], **options)


def recorded(python, name, *arguments, flags=(), seconds=0.3):
    with bpf_scene(python, name, *arguments) as target:
        target.report()
        return record("-p", target.pid, "-d", seconds, "-r", 1000, *flags)


def readable(recording):
    return [stack for stack in map(names, recording.stacks) if stack not in LOST_STACKS]


def await_cpu_time(pid, seconds):
    wanted = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) >= wanted, "the target has run")


def start_sampling(pid, folder, *flags, **options):
    """Returns once its timers run."""
    flags = ("--stats", folder / "stats.json", *flags)
    profiler = start_recording(pid, folder / "out.txt", *flags, **options)
    wait_until(
        lambda: Path(f"/proc/{profiler.pid}/syscall").read_text().split()[0] == PPOLL,
        "it waits in ppoll()",
    )
    return profiler


def finish_sampling(profiler, folder):
    profiler.send_signal(signal.SIGINT)
    summary = profiler.communicate(timeout=PATIENCE)[1]
    stacks = parse_collapsed((folder / "out.txt").read_text())
    return stacks, json.loads((folder / "stats.json").read_text()), summary


def assert_accounts_for(stats, seconds):
    """Each period on a CPU is a sample or a counted loss. A virtual CPU's clock loses some time."""
    losses = stats["losses"]
    counted = stats["samples"] + losses["ring_full"] + losses["throttled"]
    due = seconds * stats["rate"]
    assert counted == pytest.approx(due, abs=0.1 * due + 5 * math.sqrt(due))


def test_auto_chooses_it_and_says_nothing(python):
    with scene(python, "busy") as target:
        target.report()
        recording = record("--engine", "auto", "-p", target.pid, "-d", 0.1)
    assert recording.stats["engine"] == "bpf"
    assert "pitviper:" not in recording.result.stderr


def test_rate_past_its_limit_is_left_to_the_remote_engine(python, tmp_path):
    with scene(python, "busy") as target:
        target.report()
        flags = ["-p", target.pid, "-d", 0.05, "-r", 20001]
        assert_refused(run("record", *flags, cwd=tmp_path), "eBPF cannot be used", "--rate")
        recording = record("--engine", "auto", *flags)
    assert recording.stats["engine"] == "remote"
    assert re.search(r"eBPF cannot be used: .*; .*\. Using the remote", recording.result.stderr)


@some_series("3.9", "3.12")
def test_engines_agree_on_a_profile(python, two_cpus):
    with Target([python.path, TARGETS / "alternating.py", "calls"], **two_cpus[0]) as target:
        lines = target.report()
        flags = ["-p", target.pid, "-d", 1, "-r", 10000]
        ours, theirs = (
            judge(record("--engine", name, *flags, **two_cpus[1]).stacks, lines)
            for name in ("bpf", "remote")
        )
    assert (ours.mixed, ours.wrong_line) == (0, 0)
    # Nine shares, each measured twice. A pause also leaves the target's caches cold.
    assert ours.distance(theirs) <= 0.05 + 5 * math.sqrt(1 / ours.stacks + 1 / theirs.stacks)


def test_samples_follow_time_on_a_cpu_and_the_target_is_never_stopped(python, tmp_path):
    with scene(python, "busy") as target:
        target.report()
        stops = status_field(target.pid, "voluntary_ctxt_switches")
        profiler = start_sampling(target.pid, tmp_path, "-r", 2000, "--native")
        before = cpu_seconds(target.pid)
        await_cpu_time(target.pid, 1)
        spent = cpu_seconds(target.pid) - before
        _, stats, _ = finish_sampling(profiler, tmp_path)
        record("-p", target.pid, "-d", 0.2, "-r", 2000, "--idle", "--native")
        assert status_field(target.pid, "voluntary_ctxt_switches") == stops
    assert_accounts_for(stats, spent)


@some_series("2.7", "3.10", "3.11", "3.12", "3.15")
def test_stack_of_thousands_of_frames_keeps_its_root(python):
    """Its length varies by a few frames at the leaf, around a multiple of a record's."""
    depth = 8 * FRAMES_A_RECORD - 5
    whole = recorded(python, "deep", depth)
    assert {(stack[0], stack.count("descend")) for stack in readable(whole)} == {
        ("<module>", depth + 1)
    }
    assert whole.stats["losses"]["truncated"] == 0


@some_series("3.12")
def test_stack_past_the_limit_is_marked(python):
    cut = recorded(python, "deep", DEPTH_LIMIT + 100)
    for stack in readable(cut):
        assert (stack[0], len(stack)) == ("[truncated]", DEPTH_LIMIT + 1)
        assert "busy" in stack[-3:]
    assert cut.stats["losses"]["truncated"] == cut.count("[truncated]") > 0


@some_series("3.7", "3.11", "3.12", "3.14t")
def test_threads_of_a_millisecond_get_their_share(python, tmp_path):
    with bpf_scene(python, "brief_threads") as target:
        target.report()
        profiler = start_sampling(target.pid, tmp_path, "-r", 500)
        before = target.ask()
        await_cpu_time(target.pid, 0.6)
        spent = {name: seconds - before[name] for name, seconds in target.ask().items()}
        stacks, _, _ = finish_sampling(profiler, tmp_path)
    brief, lasting = (count_with(stacks, f"in_{kind}_thread") for kind in ("brief", "lasting"))
    assert_share(brief, brief + lasting, spent["brief"] / sum(spent.values()))


def test_brief_children_of_a_sleeping_thread_have_named_frames(python, tmp_path):
    with bpf_scene(python, "late_children", 4) as target:
        target.report()
        profiler = start_sampling(target.pid, tmp_path, "-s", "-r", 500)
        target.nudge()
        pids = {report["pid"] for report in iter(target.report, "done")}
        stacks, stats, _ = finish_sampling(profiler, tmp_path)
    spinning = [names(stack) for stack in stacks if "spin" in names(stack)]
    assert {int(stack[1].split()[1].split(":")[0]) for stack in spinning} == pids
    assert stats["losses"]["unknown_code"] == 0


@every_series()
def test_heir_of_a_dead_threads_pthread_has_none_of_its_frames(python):
    with bpf_scene(python, "heir_spins") as target:
        child = target.report()
        recording = record("-p", child["pid"], "-d", 0.3, "-r", 1000)
    assert child["reused"]
    assert {names(stack)[0] for stack in recording.stacks} == {"[native thread: heir]", "<module>"}
    assert recording.count("park") == 0 < recording.count("spin")


@every_series()
def test_subinterpreters_frames_continue_their_threads_stack(python):
    recording = recorded(python, "in_subinterpreter", seconds=0.2)
    stacks = [names(stack) for stack in recording.stacks if "inner" in names(stack)]
    assert {tuple(stack[-4:]) for stack in stacks} <= {
        ("enter", lambda_name, "<module>", "inner")
        for lambda_name in ("<lambda>", "in_subinterpreter.<locals>.<lambda>")
    }
    assert recording.count("inner") >= recording.stats["samples"] * 0.9 > 0


@some_series("3.14t")
def test_threads_own_copy_of_the_bytecode_has_its_lines(python):
    recording = recorded(python, "on_other_thread")
    source = (TARGETS / "scenes.py").read_text().splitlines()
    leaves = [stack[-1] for stack in recording.stacks if stack[-1].name == "count_down"]
    assert {source[leaf.line - 1].strip() for leaf in leaves} == {"while count:", "count -= 1"}
    assert recording.bad_stacks == 0


@some_series("3.6", "3.12")
def test_function_too_long_to_copy_has_its_line(python):
    with bpf_scene(python, "long_function") as target:
        line = target.report()
        target.report()
        recording = record("-p", target.pid, *BRIEFLY)
    assert {stack[2] for stack in recording.stacks} == {("long", "long.py", line)}


def test_wall_mode_counts_a_moment_once_whether_the_thread_runs_or_sleeps(python):
    with bpf_scene(python, "half_asleep") as target:
        target.report()
        before = target.ask()
        recording = record("-p", target.pid, "-d", 2, "-r", 500, "--idle")
        spent = {name: seconds - before[name] for name, seconds in target.ask().items()}
    assert abs(recording.stats["samples"] - recording.ticks) <= recording.slack
    assert_share(
        recording.count("spin"), recording.stats["samples"], spent["spin"] / sum(spent.values())
    )


def test_wall_mode_has_threads_that_wait_for_a_cpu(python, two_cpus):
    with (
        scene(python, "busy", **two_cpus[0]) as target,
        scene(python, "busy", **two_cpus[0]) as rival,
    ):
        target.report()
        rival.report()
        recording = record("-p", target.pid, "-d", 1, "-r", 500, "--idle", **two_cpus[1])
    assert abs(recording.count("spin") - recording.ticks) <= recording.slack


@some_series("3.8", "3.12")
def test_gil_mode_has_a_holder_that_sleeps(python):
    with bpf_scene(python, "sleeping_holder") as target:
        target.report()
        await_sleep(target.pid)
        recording = record("-p", target.pid, "-d", 0.2, "--gil")
    assert recording.count("sleeping_holder") == recording.stats["samples"] == recording.ticks


@needs_root
@pytest.mark.parametrize("flags", [[], ["--native"]], ids=["python", "native"])
def test_kernel_frames_continue_the_stack(python, flags):
    recording = recorded(python, "read_zeros", flags=["--kernel", *flags])
    reading = 0
    for stack, count in recording.stacks.items():
        in_kernel = [frame.name for frame in stack if frame.file == "kernel"]
        if "vfs_read" in in_kernel:
            assert names(stack)[-len(in_kernel) :] == in_kernel
            assert in_kernel[0].startswith(("entry_SYSCALL_64", "el0t_64_sync"))
            caller = stack[-len(in_kernel) - 1]
            assert caller.file == ("libc.so.6" if flags else "scenes_for_bpf.py")
            assert "read_zeros" in names(stack)
            reading += count
    assert reading > recording.stats["samples"] / 4


@needs_root
def test_kernel_frames_without_names_are_one_marker(python):
    with bpf_scene(python, "read_zeros") as target:
        target.report()
        prefix = ["setpriv", "--bounding-set=-syslog"]
        recording = record("--kernel", "-p", target.pid, "-d", 0.3, "-r", 1000, prefix=prefix)
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1:
        assert "CAP_SYSLOG" in recording.result.stderr
        assert ["read_zeros", "[kernel]"] in [names(stack)[-2:] for stack in recording.stacks]
    else:
        assert recording.count("[kernel]") + recording.count("vfs_read") > 0


def test_reader_that_stalls_costs_counted_samples_and_the_target_runs_on(python, tmp_path):
    with bpf_scene(python, "deep", 300) as target:
        target.report()
        profiler = start_sampling(target.pid, tmp_path, "-r", 2000)
        before = cpu_seconds(target.pid)
        profiler.send_signal(signal.SIGSTOP)
        wait_until(lambda: thread_state(profiler.pid) == "T", "pitviper is held")
        await_cpu_time(target.pid, 1)
        assert target.ask() == "alive"
        profiler.send_signal(signal.SIGCONT)
        await_ticks(profiler, 2)
        spent = cpu_seconds(target.pid) - before
        _, stats, summary = finish_sampling(profiler, tmp_path)
    assert stats["losses"]["ring_full"] > 0 and "buffer full" in summary
    assert_accounts_for(stats, spent)


@some_series("3.6")
def test_losses_are_counted_while_it_runs(python, tmp_path):
    output, stats = tmp_path / "run.pitviper", tmp_path / "stats.json"

    def has_losses():
        is_read = run("convert", output, "-f", "raw", "--stats", stats).returncode == 0
        return is_read and json.loads(stats.read_text())["losses"]["throttled"]

    with bpf_scene(python, "deep", 1200) as target:
        target.report()
        with start_recording(target.pid, output, "-r", 20000) as profiler:
            try:
                wait_until(has_losses, "the file has losses")
            finally:
                profiler.kill()
        flags = ["--engine", "bpf", "-p", target.pid, "-r", 20000, "-d", 0.6, "--delay", 0.1]
        live = run("top", *flags).stdout.rstrip().rpartition("\n\n")[0]
    assert "throttled" in live


@some_series("3.6")
def test_sampling_that_would_take_the_cpu_is_throttled_and_counted(python):
    with bpf_scene(python, "deep", 1200) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.5, "-r", 20000)
    assert recording.stats["losses"]["throttled"] > recording.stats["samples"] / 10 > 0
    assert "throttled" in recording.result.stderr


@some_series("3.9")
def test_page_that_is_not_resident_is_a_counted_loss(python):
    recording = recorded(python, "absent_page", 24)
    assert recording.count("[not resident]") == recording.stats["losses"]["not_resident"] > 0
    assert "not in memory" in recording.result.stderr


def test_other_processes_are_left_out(python):
    with scene(python, "asleep") as target, scene(python, "busy") as other:
        await_sleep(target.report()["tid"])
        other.report()
        recording = record("-s", "-n", "-p", target.pid, "-d", 0.2, "-r", 1000)
    assert recording.stats["samples"] == sum(recording.stats["losses"].values()) == 0


@needs_root
def test_ids_are_those_of_pitvipers_own_nested_namespace(python):
    nest = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    # The target is one level further in, and /proc is pitviper's.
    command = ["unshare", "--pid", "--fork", *scene_command(python, "busy", 0.5)]
    recording = record("-s", "-t", "-r", 500, "--", *command, prefix=nest)
    report = json.loads(recording.result.stdout)
    assert report["pid"] == 1 < report["tid"]
    threads = {stack[2].name.split(":")[0] for stack in recording.stacks if "spin" in names(stack)}
    assert threads == {f"thread ({report['tid']})"}


@needs_root
def test_nothing_stays_loaded_after_pitviper_is_killed(python, tmp_path):
    def is_loaded(kind, number):
        command = ["bpftool", kind, "show", "id", number]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    with scene(python, "busy") as target:
        target.report()
        profiler = start_sampling(target.pid, tmp_path)
        facts = "".join(path.read_text() for path in Path(f"/proc/{profiler.pid}/fdinfo").iterdir())
        held = set(re.findall(r"(prog|map)_id:\s+(\d+)", facts))
        assert {kind for kind, number in held if is_loaded(kind, number)} == {"prog", "map"}
        profiler.kill()
        profiler.communicate()
        wait_until(lambda: not any(is_loaded(*each) for each in held), "all is unloaded")
        assert target.ask() == "alive"


def test_timeline_of_a_busy_thread_is_in_order_and_on_the_grid(python, tmp_path):
    output = tmp_path / "out.trace.json"
    with scene(python, "rhythm") as target:
        target.report()
        assert run("record", "-p", target.pid, "-d", 0.5, "-r", 500, "-o", output).returncode == 0
    times = [event["ts"] for event in json.loads(output.read_text()) if event["ph"] in "BE"]
    assert times and times == sorted(times)
    assert {time % 2000 for time in times} == {0}
