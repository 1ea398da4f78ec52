"""Node, as it is on the PATH. node_versions.py runs these tests on every other version."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import containing
from driving import bpf_only, each_engine, needs_root, record, run
from harness.host import child_of
from harness.jits import let_run, running
from harness.process import TARGETS, wait_until
from harness.stacks import count_with, names
from hosting import UNTIL_STOPPED, prefix_for
from refusals import assert_finding, doctor, seccomp_prefix
from watching import watch

MILL, CHURN, PARKED = (TARGETS / "node" / f"{name}.mjs" for name in ("mill", "churn", "parked"))
AT_ONCE = "--no-concurrent-recompilation"
MAP_FLAGS = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
TIERS = {
    "ignition": ["--no-opt", "--no-sparkplug"],
    "sparkplug": ["--no-opt", "--sparkplug", "--always-sparkplug"],
    "maglev": ["--no-opt", "--maglev", AT_ONCE],
    "turbofan": [AT_ONCE],
}
CHAINS = [
    ("turn", "grind", "wheat", "wheatHusk", "millstone"),
    ("turn", "grind", "rye", "Rye", "ryeHusk", "millstone"),
    ("turn", "grind", "toJSON", "fibonacci", "fibonacci"),
]


@pytest.fixture(scope="module")
def node():
    if os.uname().machine != "x86_64":
        pytest.skip("V8's frames are read only on x86-64")
    return Path(shutil.which("node") or pytest.skip("needs Node")).resolve()


@pytest.fixture
def start(node, tmp_path):
    """Starts a program, and returns once it has reported."""
    with contextlib.ExitStack() as targets:
        yield lambda *words: targets.enter_context(running(node, *words, cwd=tmp_path))


def major_of(node):
    return int(subprocess.check_output([node, "--version"], text=True)[1:].split(".")[0])


def flags_for(node, tier):
    """Node 18 has no flag for Maglev."""
    return TIERS[tier] + ["--no-maglev"] * (tier != "maglev" and major_of(node) > 18)


def line_of(script, text):
    return next(i for i, line in enumerate(script.read_text().splitlines(), 1) if text in line)


def own_frames(stack):
    return [frame for frame in stack if frame.file == MILL.name]


def is_whole(stack):
    return not any(re.match(r"\[(?!native)", name) for name in names(stack))


def assert_true_to_mill(stacks, share_broken=0.02):
    """Where that share is broken, chance exceeds the bound less than once in a million runs."""
    broken = {stack: n for stack, n in stacks.items() if not is_whole(stack)}
    expected = stacks.total() * share_broken
    assert sum(broken.values()) <= expected + 5 * expected**0.5 + 3 < stacks.total(), broken
    lines = MILL.read_text().splitlines()
    for stack in filter(is_whole, stacks):
        for caller, callee in itertools.pairwise(own_frames(stack)):
            assert f"{callee.name}(" in lines[caller.line - 1], stack


def has_chain(stack, chain):
    return tuple(frame.name for frame in own_frames(stack))[: len(chain)] == chain


@each_engine
@pytest.mark.parametrize("tier", ["ignition", "sparkplug", "turbofan"])
def test_stacks_are_whole_and_true_to_the_source(node, start, tier, tmp_path):
    stacks = watch(start(*flags_for(node, tier), MILL), tmp_path, 0.5)
    assert_true_to_mill(stacks)
    for chain in CHAINS:
        assert any(has_chain(s, chain) and "node::Start" in names(s) for s in stacks), chain
    assert count_with(stacks, "größe") and count_with(stacks, "RegExp")
    leaves = Counter()
    for stack, count in stacks.items():
        leaves.update({frame.line: count for frame in stack if frame.name == "millstone"})
    assert leaves.most_common(1)[0][0] == line_of(MILL, "i * i")


@each_engine
def test_each_worker_thread_has_its_stacks(node, start, tmp_path):
    stacks = watch(start(*flags_for(node, "turbofan"), MILL, "worker"), tmp_path, 0.5, "--threads")
    assert_true_to_mill(stacks)
    assert len({s[0] for s in stacks if has_chain(s, CHAINS[1]) and is_whole(s)}) == 2


def assert_chains_never_mix(stacks):
    """Each is called from a line of its own."""
    callers = {"alpha": line_of(CHURN, '"alpha") run()'), "omega": line_of(CHURN, "else run()")}
    for stack in stacks:
        chains = {frame.name[:5] for frame in stack} & set(callers)
        chains |= {frame.file[:5] for frame in stack} & set(callers)
        lines = {frame.line for frame in stack if frame.name == "turn"}
        assert len(chains | {name for name, line in callers.items() if line in lines}) < 2, stack


@bpf_only
@pytest.mark.parametrize("flags", [[], ["--stress-compaction"]], ids=["plain", "compacting"])
def test_code_that_is_replaced_never_lends_its_name(start, flags, tmp_path):
    eager = ["--allow-natives-syntax", "--expose-gc", "--no-compilation-cache"]
    target = start(*eager, *flags, CHURN)

    def fall_behind(profiler):
        """With eBPF, these samples are unwound when their code has long been replaced."""
        for _ in range(3):
            profiler.send_signal(signal.SIGSTOP)
            let_run(target.pid, 0.1)
            profiler.send_signal(signal.SIGCONT)
            let_run(target.pid, 0.1)

    stacks = watch(target, tmp_path, 0.6, meanwhile=fall_behind)
    assert_chains_never_mix(stacks)
    assert count_with(stacks, "alphaRun") and count_with(stacks, "omegaRun")


@contextlib.contextmanager
def parked(node, *flags):
    """Gives its pid and V8's own view of its stack."""
    command = [str(word) for word in (node, *flags, PARKED)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        seen = json.loads(process.stdout.readline())
        wait_until(lambda: "[blocked in read" in run("dump", "-p", process.pid).stdout, "it reads")
        yield process.pid, [tuple(frame) for frame in seen if frame[1]]


def script_frames(result):
    assert result.returncode == 0, result.stderr
    frames = [frame for thread in json.loads(result.stdout) for frame in thread["frames"]]
    return [(f["name"], f["line"]) for f in frames if f["filename"].endswith("js")]


@pytest.mark.parametrize("flags", [[], ["--sparkplug", "--always-sparkplug"]], ids=" ".join)
def test_dump_agrees_with_a_stack_trace_and_pauses_nothing(node, flags):
    with parked(node, *flags) as (pid, seen):
        result = run("dump", "--json", "--nonblocking", "-p", pid)
        text = run("dump", "-p", pid)
    frames = script_frames(result)
    assert frames == seen[: len(frames)] and frames[-1] == (
        "<anonymous>",
        line_of(PARKED, "main();"),
    )
    assert "\nNode.js v" in text.stdout and "    \U0001d465 (kit/far.js:106)\n" in text.stdout
    assert text.stderr == ""


@pytest.mark.skipif(not shutil.which("gcore"), reason="needs gdb")
def test_core_has_the_stack_of_the_process(node, tmp_path):
    with parked(node, "--jitless", "--v8-pool-size=1") as (pid, _):
        live = script_frames(run("dump", "--json", "-p", pid))
        subprocess.run(
            ["gcore", "-o", tmp_path / "core", str(pid)], check=True, capture_output=True
        )
    core = tmp_path / f"core.{pid}"
    result = run("dump", "--json", "--core", core)
    core.unlink()
    assert script_frames(result) == live != []


def test_flags_for_a_perf_map_change_nothing(node, start, tmp_path):
    stacks = watch(start(*MAP_FLAGS, *flags_for(node, "ignition"), MILL), tmp_path, 0.3)
    assert_true_to_mill(stacks)
    assert any(has_chain(stack, CHAINS[1]) for stack in stacks)


def test_launched_program_keeps_its_kind_of_frame_in_each_format(node, tmp_path):
    script = tmp_path / "my app.mjs"
    script.write_text("\nfunction spin() { while (process.cpuUsage().user < 3e5); }\nspin();")
    saved = tmp_path / "p.pitviper"
    assert run("record", "-r", 500, "-o", saved, "--", node, script).returncode == 0
    for kind in ("recording", "pprof", "raw"):
        assert run("convert", saved, "-f", kind, "-o", tmp_path / kind).returncode == 0
        result = run("convert", tmp_path / kind, "--hide-native", "-f", "stacks", "-o", "-")
        frames = [frame for frame in json.loads(result.stdout)["frames"] if frame["name"] == "spin"]
        assert {(f["kind"], Path(f["file"]).name, f["line"]) for f in frames} == {
            ("javascript", script.name, 2)
        }


def test_without_bpf_and_perf_events_it_is_paused_and_that_is_said(node, start, programs):
    target = start(*flags_for(node, "turbofan"), MILL)
    prefix = seccomp_prefix(programs, "bpf", "perf_event_open")
    recording = record("-p", target.pid, "-d", 0.5, "-r", 300, prefix=prefix)
    assert recording.result.stderr.count("may be paused") == 1
    assert_true_to_mill(recording.stacks)
    assert recording.count("millstone")
    top = run("top", "-d", 1, "-p", target.pid, prefix=prefix)
    # Which functions make the table depends on where its few samples fall.
    assert "Node.js v" in top.stdout and " (mill.mjs:" in top.stdout
    assert "v8dbg" in doctor("-p", target.pid)["layout"]["detail"]


def overwrite_v8_version(pid):
    maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    headers = [words for words in maps if not int(words[2], 16)]
    first = next((words for words in headers if "/libnode.so" in words[-1]), maps[0])
    symbols = subprocess.check_output(["nm", "-D", "--no-sort", first[-1]], text=True)
    address = int(re.search(r"\n(\w{16}) . _ZN2v88internal7Version6major_E", symbols)[1], 16)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        base = int(first[0].split("-")[0], 16)
        memory.seek(base + 16)
        is_fixed = memory.read(1) == b"\2"  # ET_EXEC
        memory.seek(address + (0 if is_fixed else base))
        memory.write(bytes([99]))


def test_unknown_version_keeps_native_frames_and_gets_one_note(node, start):
    target = start(*flags_for(node, "turbofan"), MILL)
    overwrite_v8_version(target.pid)
    recording = record("-p", target.pid, "-d", 0.3, "-r", 500)
    assert recording.result.stderr.count("gives only native frames") == 1
    assert not any(map(own_frames, recording.stacks))
    assert any({"node::Start", "[generated code]"} <= set(names(s)) for s in recording.stacks)
    assert_finding(
        doctor("-p", target.pid)["jit"], "limited", "layout", "Node 18, 20, 22 and 24 to 26"
    )


@needs_root
@containing.needs_crun
@pytest.mark.parametrize("way", ["bpf", "perf"])
def test_agent_reads_node_in_a_container(way, node, host, programs, tmp_path):
    process = {
        "args": [f"/node/bin/{node.name}", *flags_for(node, "turbofan"), "/app/mill.mjs"],
        "user": {"uid": 4321, "gid": 4321},
        "env": ["OPENSSL_CONF=/dev/null"],
    }
    mounts = [containing.bind(MILL, "/app/mill.mjs"), containing.bind(node.parents[1], "/node")]
    target = host.start(*containing.container(tmp_path / "bundle", process, mounts))
    target.report()
    flags = (*UNTIL_STOPPED, "-v", "--no-python")
    agent = host.start_agent(tmp_path / "out", *flags, prefix=prefix_for(way, programs))
    agent.await_log("its v8dbg symbols")
    let_run(child_of(target.find().pid), 0.4)
    agent.stop()
    frames = {frame for line in agent.lines() for frame in line.frames}
    assert {f"turn (/app/mill.mjs:{line_of(MILL, 'grind(400)')})", "uv_run"} <= frames
    (interval,) = agent.intervals()
    keys = {key for each in interval.header["application_metadata"] for key in each or ()}
    assert "node_version" in keys and "python_version" not in keys


def test_time_in_the_interpreter_is_javascripts(start, tmp_path):
    """Every leaf is then a handler of bytecode, in Node's own file."""
    target = start("--jitless", "-e", "console.log(0); for (let i = 0; ; i = (i + 1) % 9);")
    stats = tmp_path / "stats.json"
    assert run("record", "-p", target.pid, "-d", 0.3, "-o", "-", "--stats", stats).returncode == 0
    categories = json.loads(stats.read_text())["categories"]
    assert categories["javascript"] > 2 * categories["native"]
