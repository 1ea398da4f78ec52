"""What Java, Ruby and Node cost: beside rbspy, in the agent, and with much compiled code."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import agent
import cost
import kernel_calls
import profilers
import table
from harness import jvms, rubies
from harness.host import Host
from harness.process import PITVIPER, TARGETS, Target

RATE, SECONDS, EACH = 100, 5, 30
CLASSES, METHODS = 50, 1000
MILL = rubies.SOURCES / "mill.rb"


def _cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").iterdir()
    own = sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9
    files = [os.path.realpath(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
    return own + (kernel_calls.program_seconds(pid) if any("bpf-prog" in f for f in files) else 0)


def _sample_cost(profiler: profilers.Profiler, pid: int, folder: Path) -> float:
    """Once it has started, and with its BPF programs."""
    command = profiler.command(pid, SECONDS + 2, RATE, folder / "profile.txt")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(1)
        before = _cpu_seconds(process.pid)
        time.sleep(SECONDS)
        spent = _cpu_seconds(process.pid) - before
    assert "grind" in (folder / "profile.txt").read_text()
    return spent / (SECONDS * RATE)


def _run_ruby(folder: Path) -> None:
    rbspy = profilers.rbspy()
    if not rbspy:
        print("\nThe comparison with rbspy needs tools/install-matrix peers.")
        return
    table.start(
        f"CPU time for a sample of Ruby, at {RATE} Hz", "profiler", "a sample", "of rbspy's"
    )
    remote = profilers.pitviper("remote")
    own = {
        "eBPF": profilers.pitviper("bpf"),
        "remote": remote,
        "without perf events": profilers.denied(remote, "", "perf_event_open"),
    }
    with Target(["ruby", MILL], preexec_fn=profilers.move_to_targets_cpu) as ruby:
        ruby.report()
        peer = _sample_cost(rbspy, ruby.pid, folder)
        table.row([rbspy.name, table.duration(peer), ""])
        for name, profiler in own.items():
            spent = _sample_cost(profiler, ruby.pid, folder)
            table.row([f"pitviper, {name}", table.duration(spent), table.fraction(spent, peer)])


def _build_many_methods(jdk: jvms.Jdk, folder: Path) -> None:
    """Its argument is the count of classes whose methods it calls, once."""
    methods = "".join(f"static int m{i}(int a) {{ return a * {i}; }}\n" for i in range(METHODS))
    calls = "".join(f"m{i}(1);" for i in range(METHODS))
    classes = [f"class C{i} {{ {methods} static {{ {calls} }} }}\n" for i in range(CLASSES)]
    main = """public class Many { public static void main(String[] words) throws Exception {
        for (int i = 0; i < Integer.parseInt(words[0]); i++) Class.forName("C" + i);
        for (System.out.println(0); ; ) C0.m0(1); } }"""
    (folder / "Many.java").write_text("".join(classes) + main)
    subprocess.run([jdk.tool("javac"), *jvms.QUICKLY, "Many.java"], cwd=folder, check=True)


def _run_many_methods(jdk: jvms.Jdk, folder: Path) -> None:
    table.start("Peak memory of record for a JVM", "compiled methods", "memory")
    _build_many_methods(jdk, folder)
    flags = ["-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=200m", "-cp", folder]
    flags += ["-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,C*::m*"]
    for classes in 1, CLASSES:
        with Target([jdk.tool("java"), *flags, "Many", classes]) as vm:
            vm.report()
            record = [PITVIPER, "record", "-p", vm.pid, "-d", 1, "-o", folder / "profile.txt"]
            table.row([f"{classes * METHODS:,}", cost.peak_memory(list(map(str, record)))])


def _start_others(host: Host, jdk: jvms.Jdk, folder: Path) -> list[int]:
    """Each is stopped once it has warmed up, or the last would take minutes to."""
    jdk.build(folder)
    java = jdk.command(folder, "Mill", "-XX:+UseSerialGC", "-Drounds=500")
    pids = []
    for command in [java, ["ruby", MILL], ["node", TARGETS / "node/mill.mjs"]] * EACH:
        guest = host.start(*command)
        guest.report()
        os.kill(guest.find().pid, signal.SIGSTOP)
        pids += [guest.pid, guest.process.pid]  # nsenter stops when its child does
    return pids


def _run_agent(jdk: jvms.Jdk, folder: Path) -> None:
    title = f"100 Python and {EACH} each of Java, Ruby and Node processes, at {agent.RATE} Hz"
    table.start(title, "the agent", "of one core", "a sample", "peak memory")
    os.sched_setaffinity(0, profilers.CPUS)
    with agent.cgroups() as groups, Host() as host:
        others = _start_others(host, jdk, folder)
        agent.fill(host, groups[: 100 // agent.WORKERS])
        for pid in others:
            os.kill(pid, signal.SIGCONT)
        flags = ["-c", "-f", agent.RATE, "-d", agent.INTERVAL]
        running = host.start_agent(folder / "agent", *flags, prefix=agent.FAVOUR)
        for name in "while it meets them", "after that":
            before = agent.cpu_seconds(running)
            agent.await_interval(running)
            spent = agent.cpu_seconds(running) - before
            samples = running.intervals()[-1].counters["samples"]
            agent.cost_row(name, spent, samples, agent.memory(running, "VmHWM"))
        running.stop()
    profilers.leave_targets_cpu()


def run() -> None:
    jdk = jvms.system()
    if not (jdk and rubies.system() and os.geteuid() == 0):
        print("\nThe section on other runtimes needs root, a JDK, Ruby and Node.")
        return
    timing = kernel_calls.enable_statistics()
    with tempfile.TemporaryDirectory() as name:
        _run_ruby(Path(name))
        _run_many_methods(jdk, Path(name))
        _run_agent(jdk, Path(name))
    os.close(timing)
