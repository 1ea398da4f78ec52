"""Frames of generated code: in Python, and in a program of any other kind."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from driving import (
    NOBODY,
    bpf_only,
    each_engine,
    engine_flags,
    needs_root,
    run,
    some_series,
    with_jit,
)
from harness.host import child_of
from harness.jits import let_run, map_of, running
from harness.process import PATIENCE, PITVIPER, TARGETS, thread_state, wait_until
from harness.stacks import count_with, names, parse_collapsed


class Watch:
    """A recording that lasts for as long as the block, which starts once it has said `cue`."""

    def __init__(self, pid, folder, cue, *flags):
        self.output, self.log = folder / "profile.txt", ""
        words = [PITVIPER, "record", *engine_flags, "-v", "-r", 1000, "-o", self.output, "-p", pid]
        self.command, self.cue = [str(word) for word in (*words, *flags)], cue

    def __enter__(self):
        self.process = subprocess.Popen(self.command, stderr=subprocess.PIPE, text=True)
        self.await_log(self.cue)
        return self

    def await_log(self, text):
        while text not in self.log:
            line = self.process.stderr.readline()
            assert line, self.log
            self.log += line

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.log += self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == 0, self.log
        self.stacks = parse_collapsed(self.output.read_text())


def watch(pid, folder, cue, *flags):
    with Watch(pid, folder, cue, *flags) as recording:
        let_run(pid, 0.4)
    return recording


def has_in_order(stack, *parts):
    rest = iter(names(stack))
    return all(any(part in name for name in rest) for part in parts)


@pytest.fixture
def writer():
    """The command of a JIT that writes a perf map, a jitdump file or nothing."""
    return lambda kind: (sys.executable, TARGETS / "jit" / "writer.py", kind)


@each_engine
def test_code_is_named_from_a_perf_map_as_it_grows(writer, tmp_path):
    with (
        running(*writer("map")) as jit,
        Watch(jit.pid, tmp_path, "names of generated code", "--native") as recording,
    ):
        let_run(jit.pid, 0.2)
        jit.process.stdin.write(b"\n")
        jit.report()
        let_run(jit.pid, 0.2)
    assert count_with(recording.stacks, "routine 1") and count_with(recording.stacks, "routine 2")


def test_code_is_named_from_a_jitdump_in_any_folder(writer, tmp_path):
    with running(*writer("dump"), cwd=tmp_path) as jit:
        cue = f"names of generated code from {tmp_path}/jit-{jit.pid}.dump"
        stacks = watch(jit.pid, tmp_path, cue, "--native").stacks
    assert any(has_in_order(stack, "<module>", "routine 1") for stack in stacks)


def test_dump_finds_the_map_inside_a_container(container, writer):
    own_tmp = ("sh", "-c", 'mount -t tmpfs none /tmp && exec "$@"', "sh")
    with running(*container, *own_tmp, *writer("map"), "sleeps") as outer:
        pid = child_of(outer.pid)
        wait_until(lambda: thread_state(pid) == "S", "it reads")
        assert "    routine 1 ([jit])\n" in run("dump", "--native", "-p", pid).stdout


@pytest.mark.skipif(not shutil.which("pypy3"), reason="needs PyPy")
def test_running_pypy_gives_native_frames_and_one_hint(tmp_path):
    with running("pypy3", TARGETS / "jit" / "compiled.py") as pypy:
        recording = watch(pypy.pid, tmp_path, "pitviper record -- pypy3")
    assert recording.log.count("pitviper record -- pypy3") == 1
    assert any(has_in_order(s, "pypy_main_startup", "[generated code]") for s in recording.stacks)


def assert_python_is_whole_and_single(stacks):
    whole = ["<module>", "outer", "<lambda>", "inner", "total"]
    # On 3.12 a sample can fall while C code enters Python, and its _PyCFrame is half filled in.
    # That is one sample in some thousands here, so more than three of a few hundred are a fault.
    assert count_with(stacks, "[unreadable]") <= 3
    for stack in (stack for stack in stacks if names(stack)[0] != "[unreadable]"):
        own = [frame.name.split(".")[-1] for frame in stack if frame.file == "compiled.py"]
        assert own and own == whole[: len(own)]
        assert not any("py::" in name for name in names(stack))


def record_with_generated_code(python, folder, *options, **environment):
    """Checks its stacks. Returns them, and whether it wrote names for its code."""
    with running(python.path, *options, TARGETS / "jit" / "compiled.py", env=environment) as target:
        with Watch(target.pid, folder, "layout from", "--native") as recording:
            let_run(target.pid, 0.25)
        has_files = map_of(target.pid).exists() or Path(f"/tmp/jit-{target.pid}.dump").exists()
    stacks = recording.stacks
    assert_python_is_whole_and_single(stacks)
    assert count_with(stacks, "[unwind failed]") <= 0.05 * stacks.total() + 5
    direct = sum(n for s, n in stacks.items() if ("inner", "total") in itertools.pairwise(names(s)))
    assert direct >= 0.95 * count_with(stacks, "total") - 5 > 0
    return stacks, has_files


@each_engine
@some_series("3.12", "3.13")
def test_cpythons_trampolines_leave_its_stack_alone(python, tmp_path):
    option = "perf" if python.series == "3.12" else "perf_jit"
    _, has_files = record_with_generated_code(python, tmp_path, "-X", option)
    assert has_files


@each_engine
@with_jit
def test_cpythons_jit_leaves_its_stack_alone(python, tmp_path):
    stacks, _ = record_with_generated_code(python, tmp_path, PYTHON_JIT="1")
    assert count_with(stacks, "[generated code]")


@bpf_only
def test_numbas_code_lies_on_top_of_a_whole_python_stack(python, tmp_path):
    if subprocess.run([python.path, "-c", "import llvmlite"], check=False).returncode:
        pytest.skip("needs Numba")
    with running(python.path, TARGETS / "jit" / "compiled.py", "numba") as target:
        for engine in ("bpf", "remote"):
            stacks = watch(target.pid, tmp_path, "layout from", "-n", "--engine", engine).stacks
            main = Counter({s: n for s, n in stacks.items() if "<module>" in names(s)})
            assert_python_is_whole_and_single(main)
            assert any(has_in_order(s, "_start", "inner", "[generated code]") for s in main)
            assert count_with(main, "[unwind failed]") <= 0.05 * main.total() + 5


def forge_other_owner(path):
    os.chown(path, NOBODY, NOBODY)


def forge_age(path):
    os.utime(path, (0, 0))


def forge_link(path):
    path.symlink_to(path.rename(f"{path}.real"))


def forge_hard_link(path):
    os.link(path, f"{path}.real")


def forge_fifo(path):
    path.unlink()
    os.mkfifo(path)


@needs_root
def test_a_map_that_the_process_did_not_write_is_ignored(writer):
    forgeries = {
        forge_other_owner: "belongs to another user",
        forge_age: "is older than the process",
        forge_hard_link: "has a second name",
        forge_link: "",
        forge_fifo: "",
    }
    with running(*writer("map"), "sleeps") as jit:
        path = map_of(jit.pid)
        written = path.read_text()
        wait_until(lambda: thread_state(jit.pid) == "S", "it reads")
        assert "    routine 1 ([jit])\n" in run("dump", "--native", "-p", jit.pid).stdout
        for forge, reason in forgeries.items():
            path.unlink()
            path.write_text(written)
            forge(path)
            result = run("dump", "-v", "--native", "-p", jit.pid)
            Path(f"{path}.real").unlink(missing_ok=True)
            assert "[generated code]" in result.stdout and "routine 1" not in result.stdout
            assert reason in result.stderr
