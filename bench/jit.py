"""How much of Node and Java gets a name, what a large map costs, and what Node costs the agent."""

from __future__ import annotations

import os
import random
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import agent
import cost
import kernel_calls
import profilers
import table
from harness import jits
from harness.host import NEW_NAMESPACE, Host
from harness.process import PITVIPER
from harness.stacks import count_with, parse_collapsed

SECONDS, WARMING, LINES, NODES = 10, 5, 1_000_000, 10
NODE = ["node", *jits.NODE_FLAGS, jits.SCRIPT]
UNNAMED = re.compile(r"\[.*]|.*\+0x[0-9a-f]+")


def _record(pid: int, output: Path, *flags: object) -> list[str]:
    words = [PITVIPER, "record", "-p", pid, "-d", SECONDS, "-o", output, *flags]
    return [str(word) for word in words]


def _naming_rows(name: str, pid: int, folder: Path) -> None:
    for engine in ("bpf", "remote") if os.geteuid() == 0 else ("remote",):
        output = folder / "profile.txt"
        profilers.run_measured(_record(pid, output, "-r", 500, "--engine", engine))
        stacks = parse_collapsed(output.read_text())
        total = stacks.total()
        named = sum(n for stack, n in stacks.items() if not UNNAMED.fullmatch(stack[-1].name))
        whole = total - count_with(stacks, "[unwind failed]")
        table.row([name, engine, total, f"{named / total:.1%}", f"{whole / total:.1%}"])


def _run_naming(folder: Path) -> None:
    table.start("A busy program", "runtime", "engine", "samples", "end in a name", "reach the root")
    with jits.running(*NODE, cwd=folder) as node:
        _naming_rows("Node", node.pid, folder)
    jits.build_java(folder)
    with jits.running(*jits.java_command(folder, jits.FRAME_POINTERS)) as java:
        jits.let_run(java.pid, WARMING)
        jits.write_map(java.pid)
        _naming_rows("Java", java.pid, folder)


def _bytes_read(command: list[str]) -> int:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        return int(Path(f"/proc/{process.pid}/io").read_text().split()[1])


def _map_row(name: str, pid: int, folder: Path) -> None:
    dump = [str(PITVIPER), "dump", "-p", str(pid)]
    best = min((profilers.run_measured(dump) for _ in range(5)), key=lambda usage: usage.seconds)
    path = jits.map_of(pid)
    with subprocess.Popen(["sh", "-c", 'while sleep 0.1; do echo 1 1 f >>"$0"; done', path]) as pen:
        read = _bytes_read(_record(pid, folder / "profile.txt"))
        pen.terminate()
    times = map(table.duration, (best.seconds, best.cpu_seconds))
    sizes = (f"{size / agent.MB:.0f} MB" for size in (path.stat().st_size, read))
    table.row([name, *times, cost.peak_memory(dump), *sizes])


def _run_large_map(folder: Path) -> None:
    headings = ["map", "dump", "its CPU", "its memory", "file", f"read in {SECONDS} s of record"]
    table.start("A map of a million lines", *headings)
    lines = [
        f"{i << 9:x} 300 JS:*handler{i} /srv/app/routes/orders.js:{i}:9\n" for i in range(LINES)
    ]
    orders: dict[str, list[str]] = {
        "Node's own": [],
        "in order": lines,
        "shuffled": random.sample(lines, LINES),
    }
    for name, extra in orders.items():
        with jits.running(*NODE, cwd=folder) as node:
            path = jits.map_of(node.pid)
            own = path.read_text()
            path.unlink()
            path.write_text("".join(extra) + own)
            _map_row(name, node.pid, folder)


def _agent_row(name: str, host: Host, folder: Path) -> None:
    flags = ["-c", "-f", agent.RATE, "-d", agent.INTERVAL]
    running = host.start_agent(folder / name, *flags, prefix=agent.FAVOUR)
    agent.await_interval(running)
    before = agent.cpu_seconds(running)
    agent.await_interval(running)
    spent, samples = (
        agent.cpu_seconds(running) - before,
        running.intervals()[-1].counters["samples"],
    )
    agent.cost_row(name, spent, samples, agent.memory(running, "VmHWM"))
    running.stop()


def _run_agent(folder: Path) -> None:
    title = f"The agent with {NODES} busy Node processes, at {agent.RATE} Hz"
    table.start(title, "beside", "of one core", "a sample", "peak memory")
    os.sched_setaffinity(0, profilers.CPUS)
    timing = kernel_calls.enable_statistics()
    own_tmp = ("sh", "-c", 'mount -t tmpfs none /tmp && cd /tmp && exec "$@"', "sh")
    with agent.cgroups() as groups, Host() as host:
        for node in [host.start(*NEW_NAMESPACE, *own_tmp, *NODE) for _ in range(NODES)]:
            node.report()
        _agent_row("nothing", host, folder)
        agent.fill(host, groups)
        _agent_row(f"{agent.CONTAINERS * agent.WORKERS} Python processes", host, folder)
    os.close(timing)
    profilers.leave_targets_cpu()


def run() -> None:
    if not (shutil.which("node") and shutil.which("javac")):
        print("\nThe section on JIT code needs Node and a JDK.")
        return
    with tempfile.TemporaryDirectory() as name:
        _run_naming(Path(name))
        _run_large_map(Path(name))
        if os.geteuid() == 0:
            _run_agent(Path(name))
