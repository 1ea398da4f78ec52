"""Java on the system's JDK. java_versions.py runs these tests on every other release."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import containing
from driving import (
    bpf_only,
    each_engine,
    functions,
    needs_root,
    record,
    run,
)
from harness import interpreters, jvms
from harness.host import child_of
from harness.jits import has_in_order, let_run, map_of
from harness.jvms import is_java
from harness.process import Target, thread_state, wait_until
from harness.stacks import count_with, names
from hosting import UNTIL_STOPPED, prefix_for
from refusals import doctor, seccomp_prefix
from watching import assert_nearly_all_whole, calls_within, fall_behind, is_whole, watch

# Each compiles all that is hot before the program reports.
TIERS = {
    "interpreter": ["-Xint"],
    "c1": ["-Xbatch", "-XX:TieredStopAtLevel=1", "-Drounds=500"],
    "c2": ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=1000", "-Drounds=2000"],
}
MILL = (jvms.SOURCES / "com/shop/Mill.java").read_text().splitlines()
PARKED = {
    "main": "Parked.main",
    "a sleeper with a very long name": "Thread.sleep",
    "parked café": "Parked.\U0001d465",
    "blocked 水 \U0001f600": "Parked.enter",
    "acceptor": "ServerSocket.accept",
}


@pytest.fixture(scope="module")
def jdk():
    return jvms.system() or pytest.skip("needs a JDK")


@pytest.fixture(scope="module")
def classes(jdk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    jdk.build(folder)
    return folder


@pytest.fixture
def java(jdk, classes):
    """Starts a program, and returns once it has reported."""
    targets = []

    def start(program, *flags):
        targets.append(Target(jdk.command(classes, program, *flags)))
        targets[-1].report()
        return targets[-1]

    yield start
    for target in targets:
        target.__exit__()
        Path(f"/tmp/.java_pid{target.pid}").unlink(missing_ok=True)


def with_java(stacks):
    return Counter({stack: n for stack, n in stacks.items() if any(map(is_java, stack))})


def assert_possible_in_mill(stack):
    """Each caller's line must have a call of the next method."""
    for caller, callee in calls_within(stack, "Mill.java"):
        if caller.name == "Mill.crunch":
            assert (caller.line, callee.name) == (0, "Mill.calledBack"), stack
        else:
            assert f"{callee.name.split('.')[-1]}(" in MILL[caller.line - 1], stack


@each_engine
@pytest.mark.parametrize("tier", TIERS)
def test_stacks_are_whole_and_true_to_the_source(java, tier, tmp_path):
    stacks = watch(java("Mill", *TIERS[tier]), tmp_path, 0.5)
    stacks = Counter({s: n for s, n in stacks.items() if not s[0].name.startswith("[native")})
    assert_nearly_all_whole(stacks)
    for stack in stacks:
        assert_possible_in_mill(stack)
    for chain in (
        ("Mill.grind", "Mill$Wheat.turn", "Mill.wheat", "Mill.wheatHusk", "Mill.wheatGrain"),
        ("Mill.grind", "Mill$Rye.turn", "Mill.rye", "Mill.ryeHusk"),
        ("Mill.crunch", "Java_com_shop_Mill_crunch", "Mill.calledBack", "Mill.fibonacci"),
    ):
        assert any(has_in_order(s, "start_thread", "Mill.main", *chain) for s in stacks), chain


def await_parked(vm):
    def are_all_asleep():
        threads = json.loads(run("dump", "--json", "-p", vm.pid).stdout)
        waiting = {t["thread_name"]: t for t in threads if t["thread_name"] in PARKED}
        return len(waiting) == len(PARKED) and all(
            PARKED[name] in functions(thread) and thread_state(thread["os_thread_id"]) == "S"
            for name, thread in waiting.items()
        )

    wait_until(are_all_asleep, "its threads wait")


def java_frames(thread):
    """Without the classes that are made for lambdas, which jstack shows in some releases."""
    return [
        (frame["name"], Path(frame["filename"]).name, frame["line"])
        for frame in thread["frames"]
        if frame["filename"].endswith(".java")
    ]


def stacks_by_jstack(jdk, pid):
    command = [jdk.tool("jstack"), *jvms.QUICKLY, str(pid)]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    # It garbles what lies beyond 16 bits, in a way that differs by release.
    text = output.decode(errors="replace")
    text = re.sub("Parked.\ufffd+", "Parked.\U0001d465", re.sub(" \ufffd+", " \U0001f600", text))
    frame = r"\tat (?:\S*\.)?([^.\s]+\.[^.\s]+)\((?:[^/)]*/)?([^:)]*):?(\d*)\)"
    return {
        part.split('"')[1]: [
            (name, int(line or 0))
            for name, _, line in re.findall(frame, part)
            if "$$Lambda" not in name
        ]
        for part in text.split("\n\n")
        if part.startswith('"')
    }


@pytest.mark.parametrize("flags", [["-Xint"], ["-Xcomp", "-XX:TieredStopAtLevel=1"]], ids=" ".join)
def test_dump_agrees_with_jstack_and_pauses_nothing(jdk, java, flags):
    only_own = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,com.shop.*::*"]
    vm = java("Parked", "-XX:+UseG1GC", *flags, *only_own)
    await_parked(vm)
    result = run("dump", "--json", "--nonblocking", "-p", vm.pid)
    threads = {thread["thread_name"]: thread for thread in json.loads(result.stdout)}
    expected = stacks_by_jstack(jdk, vm.pid)
    for name in [*PARKED, "Finalizer", "Reference Handler"]:
        assert [(f[0], f[2]) for f in java_frames(threads[name])] == expected[name]
        assert "start_thread" in functions(threads[name])
    assert threads["main"]["frames"][-1]["name"] != "[unwind failed]"
    assert {"VM Thread"} | {name for name in expected if "CompilerThread0" in name} <= set(threads)


@each_engine
def test_wall_mode_has_sleeping_threads_by_their_names(java):
    vm = java("Parked")
    await_parked(vm)
    stacks = record("-p", vm.pid, "--mode", "wall", "--threads", "-d", 0.3).stacks
    for name, function in PARKED.items():
        own = [stack for stack in stacks if stack[0].name.endswith(f": {name}")]
        assert own and all(is_whole(s) and function in names(s) for s in own), (name, stacks)


@pytest.mark.skipif(not shutil.which("gcore"), reason="needs gdb")
def test_core_has_the_stacks_and_names_of_the_process(java, tmp_path):
    small = ["-XX:+UseSerialGC", "-Xmx8m", "-XX:ReservedCodeCacheSize=4m", "-Xss256k"]
    vm = java("Parked", *small, "-XX:CompressedClassSpaceSize=16m", "-Xint")
    await_parked(vm)
    live = json.loads(run("dump", "--json", "-p", vm.pid).stdout)
    subprocess.run(["gcore", "-o", tmp_path / "core", str(vm.pid)], check=True, capture_output=True)
    core = tmp_path / f"core.{vm.pid}"
    result = run("dump", "--json", "--core", core)
    core.unlink()
    assert result.returncode == 0, result.stderr

    def parked(threads):
        return {t["thread_name"]: java_frames(t) for t in threads if t["thread_name"] in PARKED}

    assert parked(json.loads(result.stdout)) == parked(live)


def assert_never_the_other_class(stacks):
    for stack in stacks:
        text = " ".join(names(stack)).lower()
        assert not ("alpha" in text and "omega" in text), stack


def check_churn(java, folder, *collector):
    flags = ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=500", "-Xmx32m"]
    vm = java("Churn", *flags, "-XX:ReservedCodeCacheSize=3m", *collector)
    stacks = watch(vm, folder, 0.5, meanwhile=lambda profiler: fall_behind(profiler, vm))
    assert_never_the_other_class(stacks)
    assert count_with(stacks, "Churn$Alpha.alphaWork") and count_with(
        stacks, "Churn$Omega.omegaWork"
    )


@bpf_only
@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_code_that_is_replaced_never_lends_its_name(java, collector, tmp_path):
    check_churn(java, tmp_path, f"-XX:+Use{collector}GC")


def test_launched_javac_is_whole_and_named(jdk, tmp_path):
    source = jvms.write_input_for_javac(tmp_path, 1)
    recording = record("-r", 500, "--", jdk.tool("javac"), *jvms.QUICKLY, "-d", tmp_path, source)
    assert_nearly_all_whole(with_java(recording.stacks))
    assert recording.count("JavaCompiler.compile") > recording.stacks.total() / 4


@each_engine
def test_python_and_the_java_that_it_calls_are_one_stack(jdk, tmp_path):
    command = [interpreters.system().path, jvms.SOURCES / "embedding.py"]
    with Target(command, env={"JAVA_HOME": str(jdk.home)}) as target:
        target.report()
        stacks = watch(target, tmp_path, 0.5)
    chain = ("<module>", "call_java", "LongPipeline.sum", "called_back")
    # A sample without registers has only Python's frames, and is counted as not unwound.
    inner = Counter({s: n for s, n in stacks.items() if has_in_order(s, "_start", "called_back")})
    assert inner.total() > stacks.total() / 4
    assert_nearly_all_whole(inner)
    assert all(has_in_order(stack, *chain) for stack in inner if is_whole(stack)), inner


def test_without_bpf_and_perf_events_it_is_paused_and_that_is_said(java, programs):
    vm = java("Mill", *TIERS["c1"])
    prefix = seccomp_prefix(programs, "bpf", "perf_event_open")
    recording = record("-p", vm.pid, "-d", 0.5, "-r", 300, prefix=prefix)
    assert recording.result.stderr.count("may be paused") == 1
    stacks = with_java(recording.stacks)
    assert_nearly_all_whole(stacks)
    for stack in stacks:
        assert_possible_in_mill(stack)
    top = run("top", "-d", 0.3, "-p", vm.pid, prefix=prefix)
    assert "Java v" in top.stdout and "(Mill.java" in top.stdout
    assert "VMStructs" in doctor("-p", vm.pid)["layout"]["detail"]


def test_unknown_release_keeps_native_frames_and_gets_one_note(jdk, java):
    vm = java("Mill", *TIERS["c1"])
    with open(f"/proc/{vm.pid}/mem", "r+b", buffering=0) as memory:
        memory.seek(jvms.static_field(vm.pid, "Abstract_VM_Version", "_vm_major_version"))
        memory.write(bytes([99]))
    subprocess.run([jdk.tool("jcmd"), *jvms.QUICKLY, str(vm.pid), "Compiler.perfmap"], check=False)
    recording = record("-p", vm.pid, "-d", 0.5, "-r", 500)
    map_of(vm.pid).unlink(missing_ok=True)
    assert not any("Mill." in name for stack in recording.stacks for name in names(stack))
    assert recording.result.stderr.count("gives only native frames") == 1
    assert not with_java(recording.stacks) and recording.count("add_in_c")


@needs_root
@containing.needs_crun
@pytest.mark.parametrize("way", ["bpf", "perf"])
def test_agent_reads_java_in_a_container(way, jdk, classes, host, programs, tmp_path):
    subprocess.run(["chmod", "-R", "a+rX", classes], check=True)
    inner = jvms.Jdk(Path("/jdk"))
    process = {
        "args": [str(word) for word in inner.command(Path("/app"), "Mill", *TIERS["c1"])],
        "user": {"uid": 4321, "gid": 4321},
        "env": ["LD_LIBRARY_PATH=/libraries"],
    }
    places = {classes: "/app", jdk.home: "/jdk", jdk.home.parent: "/libraries", "/etc": "/etc"}
    mounts = [containing.bind(source, place) for source, place in places.items()]
    vm = host.start(*containing.container(tmp_path / "bundle", process, mounts))
    vm.report()
    flags = (*UNTIL_STOPPED, "-v")
    agent = host.start_agent(tmp_path / "out", *flags, prefix=prefix_for(way, programs))
    agent.await_log("its VMStructs")
    let_run(child_of(vm.find().pid), 0.5)
    agent.stop()
    frames = {frame for line in agent.lines() for frame in line.frames}
    line = MILL.index("        sink += grind(number);") + 1
    assert {f"Mill.round (com/shop/Mill.java:{line})_[j]", "Java_com_shop_Mill_crunch"} <= frames
    (interval,) = agent.intervals()
    keys = {key for each in interval.header["application_metadata"] for key in each or ()}
    assert "java_version" in keys
