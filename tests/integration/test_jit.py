"""Frames of generated code: in Node, in Python, and in a program of any other kind."""

import itertools
import json
import os
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import containing
from driving import (
    NOBODY,
    assert_refused,
    bpf_only,
    each_engine,
    engine_flags,
    needs_root,
    run,
    some_series,
    with_jit,
)
from harness.host import child_of
from harness.jits import NODE_FLAGS, SCRIPT, let_run, map_of, running
from harness.process import PATIENCE, PITVIPER, TARGETS, wait_until
from harness.stacks import Frame, count_with, names, parse_collapsed
from hosting import UNTIL_STOPPED, prefix_for
from refusals import assert_finding, doctor

INTERPRETED = ["--no-opt", "--no-sparkplug"]

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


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


def assert_whole_and_named(stacks, root):
    """Of a program whose true share of such stacks is over 99%."""
    good = sum(
        count
        for stack, count in stacks.items()
        if has_in_order(stack, root) and "[generated code]" not in names(stack)
    )
    assert good >= 0.95 * stacks.total() - 5 > 0, stacks


def line_of(text):
    return next(i for i, line in enumerate(SCRIPT.read_text().splitlines(), 1) if text in line)


@needs_node
@each_engine
def test_node_is_whole_through_cpp_and_its_new_code_is_named(tmp_path):
    with (
        running("node", *NODE_FLAGS, SCRIPT, cwd=tmp_path) as node,
        Watch(node.pid, tmp_path, "names of generated code") as recording,
    ):
        let_run(node.pid, 0.3)
        node.process.stdin.write(b"later\n")
        node.report()
        let_run(node.pid, 0.2)
    stacks = recording.stacks
    main = Counter({s: n for s, n in stacks.items() if "start_thread" not in names(s)})
    assert_whole_and_named(main, "node::Start")
    chain = ("uv_run", "processImmediate", "round", "JsonStringify", "toJSON")
    assert any(has_in_order(stack, *chain) for stack in stacks)
    frames = {frame for stack in stacks for frame in stack}
    assert Frame("toJSON", "busy.mjs", line_of("toJSON() {")) in frames
    assert Frame("later", "kit/later.js", 1) in frames
    assert "--perf-basic-prof" not in recording.log


@needs_node
@bpf_only
def test_a_leaf_without_a_frame_keeps_its_caller(tmp_path):
    """In V8's interpreter most leaves have none, and only `arithmetic` has a loop."""
    with running("node", *NODE_FLAGS, *INTERPRETED, SCRIPT, cwd=tmp_path) as node:
        stacks = watch(node.pid, tmp_path, "names of generated code").stacks
    assert count_with(stacks, "arithmetic") >= 0.9 * count_with(stacks, "get total") - 5 > 0


@needs_node
def test_node_is_named_from_a_jitdump_in_any_folder(tmp_path):
    """V8 holds back megabytes of it, so more code is made until the program's own is written."""
    flags = ["--perf-prof", "--interpreted-frames-native-stack", *INTERPRETED]
    with running("node", *flags, SCRIPT, cwd=tmp_path) as node:
        dump = tmp_path / f"jit-{node.pid}.dump"
        node.process.stdin.write(b"flood\n")
        node.report()
        stacks = watch(node.pid, tmp_path, f"names of generated code from {dump}").stacks
    assert any(has_in_order(stack, "node::Start", "round", "serialise") for stack in stacks)


@needs_node
def test_each_command_says_once_what_node_needs(tmp_path):
    remedy = " ".join(NODE_FLAGS)
    with running("node", SCRIPT) as node:
        recording = watch(node.pid, tmp_path, remedy)
        assert_finding(doctor("-p", node.pid)["jit"], "limited", "no map", remedy)
        assert_refused(run("dump", "--no-native-threads", "-p", node.pid), "not a Python program")
    assert recording.log.count(remedy) == 1
    assert any(has_in_order(s, "node::Start", "[generated code]") for s in recording.stacks)
    with running("node", "-e", "console.log(0); process.stdin.resume()") as idle:
        assert run("dump", "-p", idle.pid).stderr.count(remedy) == 1


@needs_node
def test_launched_node_keeps_its_kind_of_frame_in_each_format(tmp_path):
    script = tmp_path / "my app.cjs"
    script.write_text("""
        function spin() { while (process.cpuUsage().user < 3e5) Math.sqrt(2); }
        spin();
        console.log(process.pid);""")
    saved = tmp_path / "p.pitviper"
    result = run("record", "-r", 500, "-o", saved, "--", "node", *NODE_FLAGS, script, cwd=tmp_path)
    map_of(int(result.stdout)).unlink()
    assert result.returncode == 0 and "--perf-basic-prof" not in result.stderr
    for kind in ("recording", "pprof", "raw"):
        assert run("convert", saved, "-f", kind, "-o", tmp_path / kind).returncode == 0
        result = run("convert", tmp_path / kind, "--hide-native", "-f", "stacks", "-o", "-")
        frames = [frame for frame in json.loads(result.stdout)["frames"] if frame["name"] == "spin"]
        assert {(f["kind"], Path(f["file"]).name, f["line"]) for f in frames} == {
            ("javascript", script.name, 2)
        }


@needs_node
def test_dump_and_top_find_the_map_inside_a_container(container, tmp_path):
    own_tmp = ("sh", "-c", 'mount -t tmpfs none /tmp && exec "$@"', "sh")
    script = (
        "function park() { console.log(process.pid); require('fs').readSync(0, Buffer.alloc(1)) }"
    )
    command = (*container, *own_tmp, "node", *NODE_FLAGS, "-e", f"{script}; park()")
    with running(*command, cwd=tmp_path) as outer:
        pid = child_of(outer.pid)
        wait_until(lambda: "[blocked in read" in run("dump", "-p", pid).stdout, "it reads")
        dump, top = run("dump", "-p", pid), run("top", "-i", "-d", 0.2, "-p", pid)
        found = doctor("-p", pid)
    assert "\nNode.js v" in dump.stdout and "    park ([eval]:1)\n" in dump.stdout
    assert dump.stderr == ""
    assert "Node.js v" in top.stdout and "  park ([eval]:1)" in top.stdout
    assert found["interpreter"]["detail"].startswith("Node.js v")
    assert found["jit"]["status"] == "ok" and "/tmp/perf-1.map" in found["jit"]["detail"]


@needs_root
@needs_node
@containing.needs_crun
@pytest.mark.parametrize("way", ["bpf", "perf"])
def test_agent_names_node_in_a_container(way, host, programs, tmp_path):
    process = {
        "args": [shutil.which("node"), *NODE_FLAGS, "/app/busy.mjs"],
        "user": {"uid": 4321, "gid": 4321},
        "cwd": "/tmp",
    }
    mounts = [
        containing.bind(SCRIPT, "/app/busy.mjs"),
        {"destination": "/tmp", "type": "tmpfs", "source": "none", "options": ["mode=1777"]},
    ]
    node = host.start(*containing.container(tmp_path / "bundle", process, mounts))
    node.report()
    flags = (*UNTIL_STOPPED, "-v", "--no-python")
    agent = host.start_agent(tmp_path / "out", *flags, prefix=prefix_for(way, programs))
    agent.await_log("names of generated code")
    let_run(child_of(node.find().pid), 0.2)
    agent.stop()
    frames = {frame for line in agent.lines() for frame in line.frames}
    function = f"round (/app/busy.mjs:{line_of('function round')})"
    assert {function, "uv_run"} <= frames
    (interval,) = agent.intervals()
    keys = {key for each in interval.header["application_metadata"] for key in each or ()}
    assert "node_version" in keys and "python_version" not in keys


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
@needs_node
def test_a_map_that_the_process_did_not_write_is_ignored(tmp_path):
    script = "console.log(0); require('fs').readSync(0, Buffer.alloc(1))"
    forgeries = {
        forge_other_owner: "belongs to another user",
        forge_age: "is older than the process",
        forge_hard_link: "has a second name",
        forge_link: "has no map",
        forge_fifo: "has no map",
    }
    with running("node", "-e", script) as node:
        path = map_of(node.pid)
        everything = "".join(
            f"{line.split('-')[0]} fffffff planted\n" for line in code_of(node.pid)
        )
        wait_until(lambda: "[blocked in read" in run("dump", "-p", node.pid).stdout, "it reads")
        path.write_text(everything)
        assert "    planted ([jit])\n" in run("dump", "-p", node.pid).stdout
        for forge, reason in forgeries.items():
            path.unlink()
            path.write_text(everything)
            forge(path)
            result = run("dump", "-p", node.pid)
            Path(f"{path}.real").unlink(missing_ok=True)
            assert "node::Start" in result.stdout and "planted" not in result.stdout
            assert reason in result.stderr


def code_of(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [line for line in lines if "x" in line.split()[1]]
