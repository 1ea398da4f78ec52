"""What --memory costs a loaded Django service, beside Memray and tracemalloc."""

import functools
import math
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import profilers
import table
from harness.process import PITVIPER, ROOT, Target

TURN = 1  # second
PLAIN_TURNS, SETTLING_TURNS, OWN_TURNS, PEER_TURNS = 3, 1, 6, 2
TWIN_NICENESS = 6  # which gives it a fifth of the CPU
LEAK = 4096  # bytes a request
PEERS = {
    "memray": "Memray",
    "memray-python": "Memray, with Python's allocator",
    "tracemalloc": "tracemalloc",
}


def take_turn(service: Target, twin: Target, tool: str) -> float:
    """The machine's speed drifts by more than 3%, so the result is a ratio to the twin's speed on
    the same CPU at the same time."""
    for target, its_tool in (service, tool), (twin, "none"):
        assert target.process.stdin
        target.process.stdin.write(f"{its_tool} {TURN}\n".encode())
    return float(service.report() / twin.report())


def speeds(service: Target, twin: Target, tool: str, turns: int) -> list[float]:
    return [take_turn(service, twin, tool) for _ in range(turns)]


def under_pitviper(service: Target, twin: Target) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--engine", "bpf", "--memory", "--announce-start", "-o", f"{folder}/run.pitviper"]
        command = [str(PITVIPER), "record", *flags, "-p", str(service.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as own:
            assert own.stdout
            assert own.stdout.readline(), "pitviper did not start"
            found = speeds(service, twin, "none", SETTLING_TURNS + OWN_TURNS)
            own.terminate()
    return found[SETTLING_TURNS:]


def relative_error(values: list[float]) -> float:
    return statistics.stdev(values) / math.sqrt(len(values)) / statistics.mean(values)


def compare(python: Path, leak: int) -> None:
    command = [python, Path(__file__).with_name("service.py"), leak]
    env = {"PYTHONPATH": str(ROOT / "tests")}
    start = functools.partial(Target, command, env=env, preexec_fn=profilers.move_to_targets_cpu)
    with start() as service, start() as twin:
        os.setpriority(os.PRIO_PROCESS, twin.pid, TWIN_NICENESS)
        speeds(service, twin, "none", SETTLING_TURNS)
        plain = speeds(service, twin, "none", PLAIN_TURNS)
        results = {"pitviper": under_pitviper(service, twin)}
        plain += speeds(service, twin, "none", PLAIN_TURNS)
        results |= {name: speeds(service, twin, tool, PEER_TURNS) for tool, name in PEERS.items()}
    slower = {name: statistics.mean(plain) / statistics.mean(own) for name, own in results.items()}
    for name, found in results.items():
        error = slower[name] * math.hypot(relative_error(plain), relative_error(found))
        ratio = table.fraction(slower["pitviper"] - 1, slower[name] - 1) * (name != "pitviper")
        table.row([f"{leak} bytes", name, f"{slower[name] - 1:.1%}", f"{error:.1%}", ratio])


def run() -> None:
    memray = profilers.find_peer("memray")
    if not memray:
        print("\nThe section 'memory' needs Memray and Django: run tools/install-matrix peers")
        return
    title = "--memory on Django"
    table.start(
        title, "kept for each request", "tool", "slower by", "standard error", "pitviper's part"
    )
    for leak in (0, LEAK):
        compare(Path(memray).with_name("python"), leak)
