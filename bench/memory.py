"""What --memory costs a loaded Django service, beside Memray and tracemalloc."""

import functools
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import profilers
import table
from harness.process import PITVIPER, ROOT, Target

ROUNDS = 3
PLAIN_SECONDS, OWN_SECONDS, PEER_SECONDS = 0.6, 4, 0.3
LEAK = 4096  # bytes a request
PEERS = {
    "memray": "Memray",
    "memray-python": "Memray, with Python's allocator",
    "tracemalloc": "tracemalloc",
}


def ask(service: Target, tool: str, seconds: float) -> float:
    assert service.process.stdin
    service.process.stdin.write(f"{tool} {seconds}\n".encode())
    return float(service.report())


def under_pitviper(service: Target) -> float:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--engine", "bpf", "--memory", "--announce-start", "-o", f"{folder}/run.pitviper"]
        command = [str(PITVIPER), "record", *flags, "-p", str(service.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as own:
            assert own.stdout
            assert own.stdout.readline(), "pitviper did not start"
            rate = ask(service, "none", OWN_SECONDS)
            own.terminate()
    return rate


def slowdowns(service: Target, measure: Callable[[], float]) -> list[float]:
    """Each against the spells before and after it, as the machine's speed drifts."""
    before, found = ask(service, "none", PLAIN_SECONDS), []
    for _ in range(ROUNDS):
        rate, after = measure(), ask(service, "none", PLAIN_SECONDS)
        found.append((before + after) / 2 / rate - 1)
        before = after
    return found


def compare(python: Path, leak: int) -> None:
    command = [python, Path(__file__).with_name("service.py"), leak]
    env = {"PYTHONPATH": str(ROOT / "tests")}
    with Target(command, env=env, preexec_fn=profilers.move_to_targets_cpu) as service:
        ask(service, "none", 1)
        results = {"pitviper": slowdowns(service, lambda: under_pitviper(service))}
        for tool, name in PEERS.items():
            results[name] = slowdowns(service, functools.partial(ask, service, tool, PEER_SECONDS))
    own = statistics.median(results["pitviper"])
    for name, found in results.items():
        middle = statistics.median(found)
        ratio = "" if name == "pitviper" else table.fraction(own, middle)
        spread = f"{min(found):.1%} to {max(found):.1%}"
        table.row([f"{leak} bytes", name, f"{middle:.1%}", spread, ratio])


def run() -> None:
    memray = profilers.find_peer("memray")
    if not memray:
        print("\nThe section 'memory' needs Memray and Django: run tools/install-matrix peers")
        return
    title = "--memory on Django"
    table.start(title, "kept for each request", "tool", "slower by", "range", "pitviper's part")
    for leak in (0, LEAK):
        compare(Path(memray).with_name("python"), leak)
