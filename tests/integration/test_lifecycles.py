"""What real applications do all the time: processes, threads and libraries come and go."""

import json
import math
import os
import re
import signal
import subprocess

import pytest

from driving import (
    await_ticks,
    bpf_only,
    compile_c,
    record,
    remote_only,
    run,
    some_series,
    start_recording,
)
from harness.process import PATIENCE, PITVIPER, TARGETS, Target
from harness.stacks import count_with, names, parse_collapsed
from launches import launched

RATE = 1000


def command(python, *arguments):
    return [python.path, "-S", TARGETS / "lifecycles.py", *arguments]


def assert_covers(samples, seconds):
    """Five standard deviations, and a quarter for time that is stolen or in interrupts."""
    expected = seconds * RATE
    assert samples >= max(1, 0.75 * expected - 5 * math.sqrt(expected))


@remote_only
def test_child_that_is_found_before_it_has_run_gets_its_frames(python, tmp_path):
    with Target(command(python, "late_id")) as target:
        target.report()
        profiler = start_recording(target.pid, tmp_path / "out.txt", "--idle", "-r", RATE)
        await_ticks(profiler, 10)
        target.nudge()
        target.report()
        await_ticks(profiler, 10)
        profiler.send_signal(signal.SIGINT)
        profiler.communicate(timeout=PATIENCE)
    assert count_with(parse_collapsed((tmp_path / "out.txt").read_text()), "late_id")


@bpf_only
@some_series("3.12")
@pytest.mark.parametrize("flags", [(), ("--native",)])
def test_forks_that_end_before_they_are_found_are_sampled(python, flags):
    recording = record("-s", "-r", RATE, *flags, "--", *command(python, "brief_forks", 120))
    samples = 0
    for stack, count in recording.stacks.items():
        text = ";".join(names(stack))
        if function := re.search(r"child_(\d+)", text):
            assert re.findall(r'process (\d+):"[^;]*lifecycles.py', text)[1] == function[1]
            samples += count
    assert_covers(samples, 0.12)


@bpf_only
@pytest.mark.parametrize(("rate", "mode"), [(100, "cpu"), (RATE, "wall")])
def test_programs_that_live_ten_milliseconds_get_their_share(python, rate, mode):
    count = 80
    program = launched(python, "brief_programs", count)
    recording = record("-s", "-r", rate, "--mode", mode, "--", *program)
    losses = recording.stats["losses"]
    samples = sum(n for stack, n in recording.stacks.items() if stack[1].name[:8] == "process ")
    counted = samples + losses["program_gone"] + losses["thread_exited"] + losses["throttled"]
    due = json.loads(recording.result.stdout) * rate
    assert counted >= 0.9 * due - 3 * math.sqrt(due)
    assert_covers(samples, due / RATE)
    assert_covers(
        recording.count("brief") + recording.count("[found late]"), count * 0.005 * rate / RATE
    )


@bpf_only
def test_programs_that_are_not_python_get_no_samples(python):
    script = "for i in 1 2 3 4 5; do timeout 0.03 sh -c 'while :; do :; done'; done"
    code = f"import os, time; time.sleep(0.1); os.system({script!r})"
    recording = record("-s", "-r", RATE, "--", python.path, "-Sc", code)
    owners = {
        [name for name in names(s) if name.startswith("process ")][-1] for s in recording.stacks
    }
    assert owners and all(str(python.path) in owner for owner in owners)


@bpf_only
@pytest.mark.parametrize("flags", [(), ("--native", "--kernel")])
def test_time_that_a_process_takes_to_exit_is_shown(python, flags):
    recording = record("-s", "-r", RATE, *flags, "--", *command(python, "long_exit"))
    assert_covers(recording.count("[exiting]"), json.loads(recording.result.stdout))
    assert recording.stats["losses"]["thread_exited"] <= 2


@remote_only
def test_thread_that_has_yet_to_run_is_at_its_root(python):
    one_cpu = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    recording = record(
        "-n",
        "-i",
        "--blocking",
        "-r",
        5000,
        "--",
        *command(python, "brief_threads", 1000),
        **one_cpu,
    )
    newborn = [names(stack) for stack in recording.stacks if "brief_threads" not in names(stack)]
    newborn = [stack for stack in newborn if "clone" in stack[-1]]
    assert newborn and not any("[unwind failed]" in stack for stack in newborn)


@remote_only
def test_new_library_is_unwound_however_many_came_before(python, tmp_path):
    library = compile_c("churned.c", tmp_path / "churned.so", "-shared", "-fPIC")
    recording = record("-n", "-r", RATE, "--", *command(python, "many_libraries", library))
    late = [names(stack) for stack in recording.stacks if "use_late" in ";".join(names(stack))]
    assert any("add_up" in stack for stack in late)


@remote_only
def test_generated_code_without_a_frame_pointer_is_unwound(python):
    recording = record("-n", "-r", RATE, "--", *command(python, "generated_kernel"))
    inside = [names(stack) for stack in recording.stacks if "[generated code]" in names(stack)]
    assert inside and not any("[unwind failed]" in stack for stack in inside)


@bpf_only
@some_series("3.9", "3.12")
def test_long_code_keeps_its_name_when_it_is_freed(python, tmp_path):
    with Target(command(python, "long_module")) as target:
        target.report()
        flags = ("-r", RATE, "--announce-start")
        profiler = start_recording(target.pid, tmp_path / "out.txt", *flags, stdout=subprocess.PIPE)
        profiler.stdout.readline()
        profiler.send_signal(signal.SIGSTOP)
        target.nudge()
        target.report()
        profiler.send_signal(signal.SIGCONT)
        profiler.send_signal(signal.SIGINT)
        profiler.communicate(timeout=PATIENCE)
    stacks = parse_collapsed((tmp_path / "out.txt").read_text())
    lines = {stack[2].line for stack in stacks if stack[-1][:2] == ("<lambda>", "long.py")}
    assert not count_with(stacks, "[unknown code]")
    assert lines == {1, 0}


@bpf_only
def test_pitviper_is_no_lost_child_of_the_process_that_it_profiles(python, tmp_path):
    flags = ["--engine", "bpf", "-s", "-n", "-d", 0.5, "-r", 10000, "--stats", tmp_path / "stats"]
    code = "import os, sys; os.fork() or os.execv(sys.argv[1], [*sys.argv[1:], str(os.getppid())])"
    profiler = [PITVIPER, "record", "-o", os.devnull, *flags, "-p"]
    run(
        "-Sc",
        f"{code}\nwhile not os.waitpid(-1, os.WNOHANG)[0]: pass",
        *profiler,
        program=python.path,
    )
    assert json.loads((tmp_path / "stats").read_text())["losses"]["found_late"] == 0
