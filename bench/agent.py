"""What the agent costs a busy host, beside perf, and how that grows."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import kernel_calls
import profilers
import table
from harness import interpreters
from harness.host import NEW_NAMESPACE, Agent, Guest, Host, status_of
from harness.process import PITVIPER, wait_until

RATE, CONTAINERS, WORKERS, LARGE_HOST = 19, 20, 10, 128
# AGENT_SCALE=0.2 gives a quick look, in which the first interval's costs spill into the second.
SCALE = float(os.environ.get("AGENT_SCALE", "1"))
INTERVAL = round(30 * SCALE)
TENANTS = [(interpreters.series("3.12") or interpreters.system()).path, "bench/tenants.py"]
MB = 1 << 20
# Runs a program above the tenants, among which each session has an equal share.
FAVOUR = ("sh", "-c", 'echo -20 >/proc/self/autogroup; exec nice -n -20 "$@"', "sh")


def _own_seconds(agent: Agent) -> float:
    threads = Path(f"/proc/{agent.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def cpu_seconds(agent: Agent) -> float:
    return _own_seconds(agent) + kernel_calls.program_seconds(agent.pid)


def memory(agent: Agent, key: str = "VmRSS") -> float:
    """In MB, with its maps. The ring buffer is a map and is mapped twice, but counts once."""
    process = Path(f"/proc/{agent.pid}")
    facts = "".join(path.read_text() for path in (process / "fdinfo").iterdir())
    maps = sum(map(int, re.findall(r"memlock:\s*(\d+)", facts)))
    mapped = re.findall(r"bpf-map\n(?:.*\n)*?Rss:\s*(\d+)", (process / "smaps").read_text())
    return ((int(status_of(agent.pid, key)[0]) - sum(map(int, mapped))) * 1024 + maps) / MB


def _descriptors(agent: Agent) -> list[str]:
    return [os.path.realpath(path) for path in Path(f"/proc/{agent.pid}/fd").iterdir()]


def await_interval(agent: Agent, count: int = 1) -> None:
    def newest() -> Path:
        return (agent.folder / "last_profile.col").resolve()

    for _ in range(count):
        last = newest()
        while newest() == last:
            time.sleep(0.1)
    time.sleep(0.1)  # for its other files


@contextlib.contextmanager
def cgroups() -> Iterator[list[Path]]:
    """One for each container, named as Docker does, below one that perf is limited to."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    root = next(Path(mount[1]) for mount in mounts if mount[2] == "cgroup2")
    top = root / f"pitviper-bench-{os.getpid()}"
    groups = [top / f"docker-{secrets.token_hex(32)}.scope" for _ in range(CONTAINERS)]
    for group in groups:
        group.mkdir(parents=True)
    try:
        yield groups
    finally:
        wait_until(lambda: "populated 0" in (top / "cgroup.events").read_text(), "they are empty")
        for group in [*groups, top]:
            group.rmdir()


def fill(host: Host, groups: list[Path]) -> None:
    enter = 'echo $$ > "$0/cgroup.procs"; exec "$@"'
    command = [*NEW_NAMESPACE, *TENANTS, "busy", WORKERS]
    for container in [host.start("sh", "-c", enter, group, *command) for group in groups]:
        container.report()


def _usage(guest: Guest) -> tuple[float, float]:
    """CPU seconds, and its peak in MB."""
    _, status, usage = os.wait4(guest.process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _start_perfs(host: Host, folder: Path, cgroup: str) -> dict[str, Guest]:
    def start(how: str) -> Guest:
        events = ["-a", "-e", "cpu-clock", "-G", cgroup, "-F", RATE, *how.split()]
        output = ["-q", "--no-buildid-cache", "-o", folder / how]
        return host.start(*FAVOUR, "perf", "record", *events, *output, "sleep", INTERVAL)

    return {how: start(how) for how in ("-g", "--call-graph dwarf") if shutil.which("perf")}


def cost_row(name: str, seconds: float, samples: int, megabytes: float) -> None:
    share, each = f"{seconds / INTERVAL:.2%}", table.duration(seconds / samples)
    table.row([name, share, each, f"{megabytes:.0f} MB"])


def _run_cost(host: Host, folder: Path, cgroup: str) -> None:
    title = f"{CONTAINERS * WORKERS} busy Python processes in {CONTAINERS} containers, at {RATE} Hz"
    table.start(title, "profiler", "of one core", "a sample", "peak memory")
    agent = host.start_agent(folder / "cost", "-c", "-f", RATE, "-d", INTERVAL, prefix=FAVOUR)
    for name in ("agent, while it meets them", "agent, after that"):
        before = cpu_seconds(agent)
        perfs = _start_perfs(host, folder, cgroup) if "after" in name else {}
        await_interval(agent)
        spent, samples = cpu_seconds(agent) - before, agent.intervals()[-1].counters["samples"]
        cost_row(name, spent, samples, memory(agent, "VmHWM"))
    agent.stop()
    for how, perf in perfs.items():
        recording = _usage(perf)
        script = f'exec perf script -i "{folder / how}" >/dev/null 2>&1'
        both = recording, _usage(host.start(*FAVOUR, "sh", "-c", script))
        seconds, peaks = zip(*both, strict=True)
        cost_row(f"perf record {how}, and perf script", sum(seconds), samples, max(peaks))


def _run_large_host(host: Host, folder: Path) -> None:
    """They run above the tenants, as they would have cores to spare on such a host."""
    wanted, seconds = LARGE_HOST * RATE, 4
    title = f"The {wanted:,} samples a second of {LARGE_HOST} busy cores"
    table.start(title, "through", "samples a second", "of one core", "a sample", "kept up")
    replay = host.run(*FAVOUR, PITVIPER.with_name("replay"), wanted, seconds, timeout=120)
    samples, spent, lag = map(float, replay.stdout.split())
    cells = [f"{samples / seconds:.0f}", f"{spent / seconds:.1%}", table.duration(spent / samples)]
    table.row(["the resolver, replayed", *cells, f"at most {table.duration(lag)} behind"])

    flags = ["-c", "-f", wanted // len(profilers.CPUS), "-d", seconds]
    agent = host.start_agent(folder / "large", *flags, prefix=FAVOUR)
    await_interval(agent)
    before = cpu_seconds(agent)
    await_interval(agent)
    spent, counters = cpu_seconds(agent) - before, agent.intervals()[-1].counters
    samples, lost = counters["samples"], counters["losses"]["ring_full"]
    cells = [f"{samples / seconds:.0f}", f"{spent / seconds:.1%}", table.duration(spent / samples)]
    table.row(["the whole agent, live", *cells, f"{lost} lost; {memory(agent, 'VmHWM'):.0f} MB"])
    agent.stop()


def _run_growth(title: str, scene: list[str], steps: list[int], folder: Path) -> None:
    """At a high rate, so that the agent meets each process."""
    table.start(title, "processes", "known", "memory", "descriptors", "CPU in an idle interval")
    with Host() as host:
        agent = host.start_agent(folder / scene[0], "-c", "-f", 1000, "-d", 1, "--no-flamegraph")
        tenant, total = host.start(*TENANTS, *scene), 0
        for step in steps:
            while total < step * SCALE:
                assert tenant.process.stdin
                tenant.process.stdin.write(b"20\n")
                tenant.report()
                total += 20
            await_interval(agent, 3)
            before = _own_seconds(agent)
            await_interval(agent)
            spent, files = _own_seconds(agent) - before, _descriptors(agent)
            known = sum("pidfd" in file for file in files)
            table.row([total, known, f"{memory(agent):.1f} MB", len(files), table.duration(spent)])
        agent.stop()


def run() -> None:
    if os.geteuid() != 0:
        print("\nThe agent's section needs root.")
        return
    os.sched_setaffinity(0, profilers.CPUS)
    timing = kernel_calls.enable_statistics()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with cgroups() as groups, Host() as host:
            fill(host, groups)
            _run_cost(host, folder, groups[0].parent.name)
            _run_large_host(host, folder)
        _run_growth("Python processes that sleep", ["sleepers"], [200, 1000, 2000], folder)
        _run_growth("Processes that have ended", ["brief", "/bin/true"], [1000, 21000], folder)
    os.close(timing)
    profilers.leave_targets_cpu()
