"""The remote engine has kernel frames where perf events may sample the kernel."""

import math

import pytest

from driving import assert_refused, needs_root, record, run
from harness.process import TARGETS, Target
from harness.stacks import names
from refusals import forbidding

pytestmark = needs_root


@pytest.fixture
def target(python):
    with Target([python.path, TARGETS / "scenes_for_bpf.py", "read_zeros"]) as started:
        started.report()
        yield started


def record_kernel(target, engine, *flags, **options):
    return record(
        "--engine", engine, "--kernel", "-p", target.pid, "-d", 0.5, "-r", 500, *flags, **options
    )


@pytest.mark.parametrize("flags", [[], ["--native"]], ids=["python", "native"])
def test_kernel_frames_continue_the_stack(target, flags):
    recording = record_kernel(target, "remote", *flags)
    assert recording.count("vfs_read") > recording.stats["samples"] / 4
    for stack in recording.stacks:
        in_kernel = [frame.name for frame in stack if frame.file == "kernel"]
        if "vfs_read" in in_kernel:
            assert names(stack)[-len(in_kernel) :] == in_kernel
            assert stack[-len(in_kernel) - 1].file == (
                "libc.so.6" if flags else "scenes_for_bpf.py"
            )
            assert "read_zeros" in names(stack)


@pytest.mark.alone  # another program's turns on the CPU would show as the scheduler too
def test_thread_on_pitviper_s_own_cpu_is_not_shown_in_the_scheduler(python):
    one_cpu = ["taskset", "--cpu-list", "0"]
    spin = [python.path, "-c", "print(0, flush=True)\nwhile True: pass"]
    with Target([*one_cpu, *spin]) as target:
        target.report()
        recording = record_kernel(target, "remote", prefix=one_cpu)
    samples = recording.stats["samples"]
    assert samples > 50
    assert recording.count("schedule") <= 0.02 * samples + 5 * math.sqrt(0.02 * samples)


def test_auto_keeps_them_without_ebpf(target, public):
    recording = record_kernel(target, "auto", **forbidding(public, "bpf"))
    assert recording.stats["engine"] == "remote" and recording.count("vfs_read") > 0
    assert "no kernel frames" not in recording.result.stderr


def test_refusal_of_perf_events_is_explained(target, public, tmp_path):
    arguments = ["--engine", "remote", "--kernel", "-p", target.pid, "-o", tmp_path / "out.txt"]
    result = run("record", *arguments, **forbidding(public, "perf_event_open"))
    assert_refused(result, "cannot have kernel frames", "CAP_PERFMON")
