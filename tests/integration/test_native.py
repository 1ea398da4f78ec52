"""Native frames have their true place among Python's, on every thread."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from driving import (
    BRIEFLY,
    await_sleep,
    compile_c,
    dump,
    each_engine,
    every_build,
    every_series,
    functions,
    record,
    remote_only,
    run,
    scene,
    some_series,
    with_jit,
)
from harness.process import SLOWNESS, TARGETS, Target, thread_state, wait_until
from harness.stacks import names
from refusals import in_ordinary_container
from sandwiches import LAYERS, assert_whole, layers_in, line_of, root_first, sandwich

MANY_SAMPLES = ("-d", 0.5 * SLOWNESS, "-r", 5000 // SLOWNESS)


@pytest.fixture(scope="module")
def library(public):
    return compile_c("sandwich.c", public / "libsandwich.so", "-g", "-shared", "-fPIC")


def assert_every_sample_is_in_order(recording):
    seen, without_native = set(), 0
    for stack, count in recording.stacks.items():
        found = layers_in(names(stack))
        is_marked = {"[unwind failed]", "[unreadable]", "[not resident]"} & {*names(stack)}
        if not is_marked and found != LAYERS[: len(found)]:
            assert all(frame.file.endswith(".py") for frame in stack), names(stack)
            without_native += count
        seen.add(len(found))
    assert without_native <= recording.stats["losses"].get("not_unwound", 0)
    assert len(LAYERS) in seen
    # On 3.12, up to 0.4% of such a program's time is spent with a _PyCFrame half filled in.
    assert recording.bad_stacks <= 10 + recording.stats["samples"] / 100, recording.stats


@every_build
def test_sleeping_thread_has_its_layers_in_order(python, library):
    with sandwich(python, library, "sleep") as target:
        await_sleep(target.report()["tid"])
        thread = dump(target.pid, "--native")[target.pid]
    assert_whole(thread)
    assert not [name for name in functions(thread) if "PyEval" in name]


@every_series()
@each_engine
def test_every_sample_of_calls_in_and_out_is_in_order(python, library, two_cpus):
    with sandwich(python, library, "return", **two_cpus[0]) as target:
        target.report()
        recording = record("-n", "-p", target.pid, *MANY_SAMPLES, **two_cpus[1])
    assert_every_sample_is_in_order(recording)


@some_series("3.11", "3.12")
@each_engine
def test_generator_that_passes_on_a_throw_keeps_the_order(python, library):
    with sandwich(python, library, "spin", "in_throw") as target:
        target.report()
        recording = record("-n", "-p", target.pid, "-d", 0.1, "-r", 500)
    layers = ["in_throw", "c_outer", "<lambda>", "catcher", *LAYERS]
    stack = [name.rpartition(".")[2] for name in names(recording.stacks.most_common(1)[0][0])]
    assert layers_in(stack, layers) == layers
    assert "[unwind failed]" not in stack


@some_series("3.6", "3.8", "3.9", "3.12", "3.15")
@each_engine
def test_stripped_interpreter_has_the_same_order(python, library, tmp_path, two_cpus):
    home = python.path.resolve().parents[1]
    subprocess.run(["strip", "-o", tmp_path / "python", python.path], check=True)
    if python.library:
        subprocess.run(["strip", "-o", tmp_path / python.library.name, python.library], check=True)
    environment = {"PYTHONHOME": str(home), "LD_LIBRARY_PATH": f"{tmp_path}:{home}/lib"}
    command = [tmp_path / "python", TARGETS / "sandwich.py", library, "plain", "return"]
    with Target(command, env=environment, **two_cpus[0]) as target:
        target.report()
        recording = record("-n", "-p", target.pid, *MANY_SAMPLES, **two_cpus[1])
    assert_every_sample_is_in_order(recording)


def test_frames_have_lines_and_inlined_functions_and_builtins_stay(python, library):
    with sandwich(python, library, "sleep") as target:
        await_sleep(target.report()["tid"])
        text = run("dump", "-n", "-p", target.pid).stdout
        everything = root_first(dump(target.pid, "--native-all")[target.pid])
    inlined, outer = (line_of("sandwich.c", part) for part in ("the call back", "c_inlined(callb"))
    assert f"    c_inlined (sandwich.c:{inlined})\n    c_outer (sandwich.c:{outer})\n" in text
    assert re.search(r"\n    \w*pause \(libc\.so\.6\)\n", text)
    assert re.search(r"python_leaf .*\n    (min_max|builtin_max) ", text)
    assert everything[everything.index("python_inner") - 1] == "_PyEval_EvalFrameDefault"
    assert layers_in(everything) == LAYERS


@some_series("2.7", "3.9", "3.12", "3.15")
@pytest.mark.parametrize("manner", ["spin", "alloca", "handler"])
def test_stopped_process_has_the_frames_that_eu_stack_finds(python, library, manner):
    with sandwich(python, library, manner) as target:
        target.report()
        leaf = {"spin": "c_inner", "alloca": "below_alloca", "handler": "handler"}[manner]
        wait_until(lambda: leaf in functions(dump(target.pid, "-n")[target.pid]), "it is there")
        os.kill(target.pid, signal.SIGSTOP)
        wait_until(lambda: thread_state(target.pid) == "T", "it has stopped")
        thread = dump(target.pid, "--native-all")[target.pid]
        wait_until(lambda: thread_state(target.pid) == "T", "it is left stopped")
        theirs = subprocess.check_output(["eu-stack", "-m", "-p", str(target.pid)], text=True)
    assert_whole(thread)
    # The two differ on inlined functions and aliases, but not on the way through the files.
    their_files = [
        Path(line.split(" - ")[-1]).name for line in theirs.splitlines() if line[0] == "#"
    ]
    own_files = [Path(frame["module"]).name for frame in thread["frames"] if frame["module"]]
    assert without_repeats(own_files) == without_repeats(their_files)
    their_names = re.findall(r"^#\d+ +0x\w+ (\w+)", theirs, re.MULTILINE)
    plain = ["c_outer", "c_inner", "below_alloca", "handler", "ffi_call"]
    plain += ["_PyEval_EvalFrameDefault", "PyEval_EvalFrameEx"]
    assert layers_in(functions(thread), plain) == layers_in(their_names, plain)


def without_repeats(items):
    return [item for item, before in zip(items, [None, *items]) if item != before]


@some_series("3.6")
@each_engine
def test_library_that_exists_only_in_a_container_is_used(python, library, container, tmp_path):
    path = tmp_path / "libinside.so"
    compile_c("sandwich.c", path, "-g", "-shared", "-fPIC", "-DC_INNER=the_hosts")
    script = f'mount -t tmpfs none {tmp_path} && cp {library} {path} && exec "$@"'
    with sandwich(python, path, "spin", prefix=[*container, "sh", "-c", script, "sh"]) as target:
        target.report()
        pid = int(Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text())
        recording = record("-n", "-p", pid, *BRIEFLY)
    assert_every_sample_is_in_order(recording)
    assert recording.count("c_inlined") >= recording.busy_ticks - 1


def assert_is_native_thread(thread, name):
    found = root_first(thread)
    assert found[0] == f"[native thread: {name}]"
    assert layers_in(found, ["run_thread", "[unwind failed]"]) == ["run_thread"]


@every_series(since=(3, 11))
def test_child_of_raw_fork_has_whole_stacks(python, library):
    with sandwich(python, library, "sleep", "raw_fork") as target:
        child = target.report()
        await_sleep(child["tid"], child["worker"])
        threads = dump(child["tid"], "-n")
    assert len(threads) == 2
    assert_whole(threads[child["tid"]])
    assert_is_native_thread(threads[child["worker"]], "heir")


@some_series("3.6", "3.12")
def test_threads_without_a_frame_or_a_state_spoil_nothing(python, library):
    with sandwich(python, library, "sleep", "odd_threads") as target:
        tids = target.report()
        await_sleep(*tids.values())
        threads = dump(target.pid, "-n")
    assert_whole(threads[tids.pop("tid")])
    for name, tid in tids.items():
        assert_is_native_thread(threads[tid], name)


@some_series("3.6", "3.12")
@each_engine
def test_thread_churn_from_c_spoils_nothing(python, library):
    with sandwich(python, library, "spin", "churn") as target:
        target.report()
        wait_until(lambda: "c_inner" in functions(dump(target.pid, "-n")[target.pid]), "it spins")
        recording = record("-n", "-p", target.pid, "-d", 1.5, "-r", 500)
    whole = sum(n for stack, n in recording.stacks.items() if layers_in(names(stack)) == LAYERS)
    due = recording.count("python_outer")
    assert recording.count("python_leaf") >= due * 0.999 > 0
    assert whole >= due * 0.99
    assert "pitviper:" not in recording.result.stderr


@each_engine
def test_vdso_is_unwound(python, library):
    with sandwich(python, library, "clock") as target:
        target.report()
        recording = record("-n", "-p", target.pid, "-d", 0.3, "-r", 1000)
    assert_every_sample_is_in_order(recording)
    assert any("vdso" in stack[-1].name + stack[-1].file for stack in recording.stacks)


def test_greenlet_keeps_its_python_frames(python, library):
    with sandwich(python, library, "sleep", "in_greenlet") as target:
        await_sleep(target.report()["tid"])
        thread = dump(target.pid, "-n")[target.pid]
    assert_whole(thread)
    python_frames = [frame["name"] for frame in thread["frames"] if not frame["module"]]
    assert python_frames == ["python_leaf", "python_inner", "python_outer"]


@each_engine
def test_greenlets_native_stack_is_whole_where_it_began(python, library):
    with sandwich(python, library, "return", "among_greenlets") as target:
        target.report()
        recording = record("--native-all", "-p", target.pid, *MANY_SAMPLES)
    inside = [names(stack) for stack in recording.stacks if "c_outer" in names(stack)]
    assert inside
    for stack in inside:
        if stack[0] != "[unreadable]" and "[unwind failed]" not in stack:
            assert "inner_bootstrap" in stack[0], stack
    assert recording.bad_stacks <= 10 + recording.stats["samples"] / 100, recording.stats


@with_jit
@each_engine
def test_python_frames_are_whole_under_the_jit(python, library):
    with sandwich(python, library, "return", env={"PYTHON_JIT": "1"}) as target:
        target.report()
        recording = record("-n", "-p", target.pid, "-d", 0.3, "-r", 2000)
    assert recording.count("python_outer") >= recording.busy_ticks - 1
    for stack in recording.stacks:
        found = layers_in(names(stack), ["plain", "python_outer", "python_inner", "python_leaf"])
        assert found == ["plain", "python_outer", "python_inner", "python_leaf"][: len(found)]


@each_engine
def test_sleeper_in_a_call_that_would_notice_is_not_woken(python, library):
    def switches():
        return re.findall(r"ctxt_switches:\s+(\d+)", Path(f"/proc/{target.pid}/status").read_text())

    with sandwich(python, library, "epoll") as target:
        target.report()
        wait_until(lambda: dump(target.pid, "-n")[target.pid].get("blocked_in"), "it is blocked")
        before = switches()
        recording = record("-n", "-p", target.pid, "-d", 0.1, "--idle")
        assert switches() == before
    # Without rbp the native stack ends early, and the Python stack is whole all the same.
    [stack] = map(names, recording.stacks)
    layers = ["python_outer", "python_inner", "python_leaf", "[unwind failed]", "below_alloca"]
    # On aarch64 each function that has a frame saves that register there.
    fails = os.uname().machine == "x86_64"
    assert layers_in(stack, layers) == [name for name in layers if fails or name[0] != "["]
    assert recording.stats["losses"].get("unwind_failed", 0) == recording.ticks * fails


@remote_only
def test_without_registers_only_sleepers_get_native_frames_and_that_is_said(python, public):
    with scene(python, "many_threads", 1) as target:
        target.report()
        flags = ("-n", "--nonblocking", "-i", "-d", 0.3)
        recording = record("-p", target.pid, *flags, **in_ordinary_container(public))
    with_native = {
        name: sum(
            count
            for stack, count in recording.stacks.items()
            if name in names(stack) and any(frame.file == "libc.so.6" for frame in stack)
        )
        for name in ("nap", "spin")
    }
    assert with_native["nap"] >= recording.ticks * 0.8
    assert with_native["spin"] <= recording.ticks * 0.2
    assert recording.stats["losses"]["not_unwound"] >= recording.ticks * 0.8
    assert "Python frames only" in recording.result.stderr


def test_dump_tells_the_call_and_what_it_waits_for(python, tmp_path):
    with scene(python, "blocked_everywhere", tmp_path) as target:
        expected = target.report()

        def found():
            threads = dump(target.pid, "-n").values()
            return {t["thread_name"]: [t.get("blocked_in"), t.get("blocked_on")] for t in threads}

        wait_until(
            lambda: all(call not in (None, "futex") for call, _ in found().values()), "all block"
        )
        assert found() == expected
        text = run("dump", "-n", "-p", target.pid).stdout
    assert (
        f'"lock"\n    [waits for a lock on {tmp_path}/lock, held by this process]\n'
        f"    [blocked in flock on {tmp_path}/lock]\n"
    ) in text
