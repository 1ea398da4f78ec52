"""Long runs against churn. Run by `make soak`, for $SOAK_SECONDS."""

import collections
import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest

from driving import compile_c, run
from harness.host import status_of
from harness.process import PATIENCE, PITVIPER, TARGETS, thread_state, wait_until

SECONDS = float(os.environ.get("SOAK_SECONDS", 1200))
KILLS = round(1000 * SECONDS / 1200)
READINGS = 400

# What the caches, which are bounded but slow to fill, may take in the second half of a run.
SLACK = 3 << 19
SPARE_DESCRIPTORS = 32  # for the libraries that are kept open after their last use
# A profile that tells threads or processes apart has to remember each one that it has sampled.
BYTES_A_THREAD = 768

RECORDERS = {
    f"record {engine} {' '.join(flags)}": ("--engine", engine, *flags)
    for engine in ("bpf", "remote")
    for flags in (("-f", "raw", "--native", "--idle"), ("-f", "recording", "--native", "-s"))
}
AGENTS = {f"agent {engine}": ("--engine", engine) for engine in ("bpf", "remote")}


@pytest.fixture(autouse=True)
def time_limit():
    """Each wait has its own."""


@pytest.fixture
def start_churn(host, python, tmp_path):
    flags = ("-g", "-shared", "-fPIC", f"-Wl,--build-id=0x{b'churned!'.hex()}")
    library = compile_c("churned.c", tmp_path / "churned.so", *flags)

    def start(share):
        churn = host.start(python.path, TARGETS / "churning.py", library, share)
        churn.report()
        return churn.find()

    return start


def ask(churn):
    """Its rounds, and when its waits were interrupted. If it answers, it found no other fault."""
    churn.nudge()
    return churn.report()


def memory_of(pid):
    """Without pages of files, which the kernel takes and gives as it likes."""
    return sum(int(status_of(pid, key)[0]) for key in ("RssAnon", "VmSwap")) << 10


def descriptors_of(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def tenths_of(readings):
    size = len(readings) // 10
    return [statistics.median_low(readings[i * size : (i + 1) * size]) for i in range(10)]


def steady_growth(tenths):
    """In the second half. One step, as when a library's debug file is first read, is no leak."""
    return 5 * statistics.median(tenths[i + 1] - tenths[i] for i in range(4, 9))


def threads_in(recording):
    result = run("convert", recording, "-f", "stacks", "-o", "-")
    return len(json.loads(result.stdout)["threads"])


def test_memory_and_descriptors_stay_flat(host, start_churn, tmp_path):
    churn = start_churn(0.3)
    outputs = {name: tmp_path / name.replace(" ", "") for name in (*RECORDERS, *AGENTS)}
    recorders = {
        name: host.start(
            *(PITVIPER, "record", "-p", churn.host_pid, "-o", outputs[name], *flags),
            stderr=subprocess.PIPE,
        ).find()
        for name, flags in RECORDERS.items()
    }
    interval = ("-c", "-d", max(1, round(SECONDS / 120)), "-f", 49)
    agents = {
        name: host.start_agent(outputs[name], *interval, "--format", "pprof,recording", *flags)
        for name, flags in AGENTS.items()
    }
    readings = collections.defaultdict(list)
    for _ in range(READINGS):
        time.sleep(SECONDS / READINGS)
        for name, profiler in {**recorders, **agents}.items():
            readings[name].append((memory_of(profiler.pid), descriptors_of(profiler.pid)))

    rounds, interruptions = ask(churn)
    print(f"{rounds} rounds of churn in {SECONDS:.0f} s")
    assert not interruptions
    for name, agent in agents.items():
        agent.stop()
        assert agent.lines(lambda line: line.has("add_up")), name
    for recorder in recorders.values():
        os.kill(recorder.pid, signal.SIGTERM)
        summary = recorder.process.stderr.read().decode()
        assert recorder.process.wait(PATIENCE) == 0, summary

    faults = []
    for name, series in readings.items():
        memory, descriptors = map(tenths_of, zip(*series))
        threads = threads_in(outputs[name]) if "recording" in name else 0
        print(
            f"{name}: {memory[4] / 1e6:.1f} MB halfway, {memory[9] / 1e6:.1f} MB at the end; "
            f"{descriptors[4]} and {descriptors[9]} descriptors; {threads} threads remembered"
        )
        if steady_growth(memory) > SLACK + threads / 2 * BYTES_A_THREAD:
            faults.append(f"the memory of {name} grows")
        if descriptors[9] - descriptors[4] > SPARE_DESCRIPTORS:
            faults.append(f"{name} leaks descriptors")
    assert not faults


def threads_from(pid):
    """Of a process and its descendants."""
    for task in Path(f"/proc/{pid}/task").glob("*"):
        yield int(task.name)
        with contextlib.suppress(OSError):
            for child in (task / "children").read_text().split():
                yield from threads_from(child)


def held_threads(pid):
    held = []
    with contextlib.suppress(OSError):
        for tid in threads_from(pid):
            with contextlib.suppress(OSError):
                if thread_state(tid) in "tT" or status_of(tid, "TracerPid") != ["0"]:
                    held.append(tid)
    return held


def random_command(chance, pid, folder):
    engine = ("--engine", chance.choice(["bpf", "remote", "remote"]))
    if chance.random() < 0.1:
        return "agent", *engine, "-c", "-d", 1, "-f", 2000, "-o", folder
    offered = ("--native", "--subprocesses", "--idle", "--blocking")
    flags = [flag for flag in offered if chance.random() < 0.5]
    output = folder / chance.choice(["out.pitviper", "out.html"])
    return "record", *engine, "-p", pid, "-r", 10000, "-o", output, *flags


def freeze_in_a_pause(profiler, churn):
    """Pauses are brief, so a moment within one has to be looked for. False if none was found."""
    for _ in range(50):
        os.kill(profiler.pid, signal.SIGSTOP)
        wait_until(lambda: thread_state(profiler.pid) == "T", "pitviper has stopped")
        if held_threads(churn.pid):
            return True
        os.kill(profiler.pid, signal.SIGCONT)
        time.sleep(0.001)
    return False


def test_no_target_is_harmed_when_pitviper_is_killed(host, start_churn, tmp_path):
    seed = random.randrange(1 << 32)
    print(f"seed {seed}")
    chance = random.Random(seed)
    churn = start_churn(0.2)
    kills = collections.Counter()
    start = time.monotonic()
    for number in range(KILLS):
        time.sleep(max(0, start + number * SECONDS / KILLS - time.monotonic()))
        command = random_command(chance, churn.host_pid, tmp_path)
        profiler = host.start(PITVIPER, *command, "-v", stderr=subprocess.PIPE).find()
        # One in five dies as it starts, and the others once they have found their target.
        if chance.random() < 0.8:
            assert profiler.process.stderr.readline(), command
        time.sleep(chance.random() * 0.3)
        if {"remote", "--blocking"} <= {*command} and chance.random() < 0.5:
            kills["while a thread was held"] += freeze_in_a_pause(profiler, churn)
        killed = time.monotonic()
        os.kill(profiler.pid, signal.SIGKILL)
        os.kill(profiler.process.pid, signal.SIGCONT)  # nsenter stops when its child does
        errors = profiler.process.communicate(timeout=PATIENCE)[1]
        assert profiler.process.returncode == -signal.SIGKILL, (command, errors)
        assert not held_threads(churn.pid), command
        rounds, interruptions = ask(churn)
        # Only its tracer can have a call restarted, so a kill just after a stop leaves one failed.
        assert len(interruptions) <= ({"remote", "--blocking"} <= {*command}), command
        assert all(moment > killed for moment in interruptions), command
        kills["that left a wait interrupted"] += len(interruptions)
        kills[f"{command[0]} {command[2]}"] += 1
    print(f"{KILLS} kills in {rounds} rounds of churn: {dict(kills)}")
    assert kills["while a thread was held"]
