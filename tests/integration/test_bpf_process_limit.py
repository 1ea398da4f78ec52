"""The eBPF engine when its map of processes is full."""

import contextlib
import ctypes
import itertools
import os
import re
import signal
import subprocess
from pathlib import Path

from driving import await_ticks, bpf_only, needs_root
from harness.process import PATIENCE, PITVIPER, Target
from harness.stacks import count_with, parse_collapsed
from hosting import RATE, Usage

pytestmark = [bpf_only, needs_root]

UNUSED_PID = 1 << 23  # above any that the kernel gives
# The child of a mere fork is sampled even without an entry in the map.
PARENT = """
import subprocess, sys
print(0, flush=True)
input()
subprocess.run([sys.executable, "-S", "-c", sys.argv[1]])
"""
CHILD = """
import resource, time
def switches():
    return sum(resource.getrusage(resource.RUSAGE_SELF)[-2:])
def spin(seconds):
    start, before = time.process_time(), switches()
    while time.process_time() < start + seconds:
        for _ in range(20000):
            pass
    print([time.process_time() - start, switches() - before], flush=True)
def refused():
    spin(0.1)
def admitted():
    spin(0.4)
for work in (refused, admitted):
    work()
    input()
"""


def process_map_of(pid):
    """Its id and the size of its values, or None."""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            facts = dict(re.findall(r"(\w+):\s+(\d+)", path.read_text()))
            if (facts.get("map_type"), facts.get("max_entries")) == ("1", "4096"):
                return int(facts["map_id"]), int(facts["value_size"])
    return None


@contextlib.contextmanager
def full_process_map(profiler):
    """Entries for pids that do not exist stand for thousands of processes."""
    libbpf = ctypes.CDLL("libbpf.so.1")
    map_id, value_size = process_map_of(profiler.pid)
    fd = libbpf.bpf_map_get_fd_by_id(map_id)
    keys = (ctypes.byref(ctypes.c_uint32(pid)) for pid in itertools.count(UNUSED_PID))
    value, anyhow = bytes(value_size), ctypes.c_uint64(0)
    added = list(
        itertools.takewhile(
            lambda key: not libbpf.bpf_map_update_elem(fd, key, value, anyhow), keys
        )
    )
    yield
    for key in added:
        assert libbpf.bpf_map_delete_elem(fd, key) == 0
    os.close(fd)


def test_refused_process_is_sampled_once_there_is_room(python, engine, tmp_path, assert_weight):
    output = tmp_path / "out.txt"
    with Target([python.path, "-S", "-c", PARENT, CHILD]) as target:
        target.report()
        flags = ("-s", "-r", RATE, "--engine", engine, "-o", output, "--announce-start")
        command = [PITVIPER, "record", "-p", target.pid, *flags]
        with Target(command, stderr=subprocess.PIPE) as profiler:
            profiler.report()
            await_ticks(profiler, 2)
            with full_process_map(profiler):
                target.nudge()
                target.report()
                assert any(b"leaving out process" in line for line in profiler.process.stderr)
                await_ticks(profiler, 2)
            await_ticks(profiler, 2)
            target.nudge()
            used = Usage(*target.report())
            profiler.process.send_signal(signal.SIGINT)
            assert profiler.process.wait(PATIENCE) == 0
    stacks = parse_collapsed(output.read_text())
    assert not count_with(stacks, "refused")
    assert_weight(count_with(stacks, "admitted"), used)
