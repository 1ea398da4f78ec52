"""A process whose memory hangs costs only its own stacks, and pitviper still ends."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest

from driving import assert_refused, needs_root, record, run
from harness.process import PATIENCE, PITVIPER, TARGETS
from hosting import UNTIL_STOPPED, prefix_for

pytestmark = needs_root
WAYS = ("page", "lock", "exec")


class Family:
    """Of targets/hanging.py, with its file system."""

    def __init__(self, host, python, folder, ways):
        (folder / "mount").mkdir()
        (folder / "file").write_bytes(b"x")
        serve = (TARGETS / "stalling_files.py", folder / "mount", folder / "file")
        self.files, self.is_stalled = host.start(sys.executable, *serve), False
        self.files.report()
        script = (TARGETS / "hanging.py", folder / "mount/file")
        self.parent = host.start(python.path, "-S", *script, *ways)
        self.children = self.parent.report()
        self.pid = self.parent.find().host_pid

    def stall(self, is_stalled):
        if is_stalled != self.is_stalled:
            self.is_stalled = is_stalled
            self.files.nudge()
            self.files.report()

    def order(self, *orders):
        for order in orders:
            self.stall({"hang": True, "mend": False}.get(order, self.is_stalled))
            self.parent.process.stdin.write(f"{order}\n".encode())
            self.parent.report()


@pytest.fixture
def start_family(host, python, tmp_path):
    with contextlib.ExitStack() as endings:

        def start(*ways):
            family = Family(host, python, tmp_path, ways)
            # Nothing can kill a process that waits to close a file.
            endings.callback(family.stall, False)
            return family

        yield start


class Recorder:
    def __init__(self, host, folder, pid, *flags):
        self.output, self.stats = folder / "out.txt", folder / "stats.json"
        files = ("-f", "raw", "-o", self.output, "--stats", self.stats)
        command = (PITVIPER, "record", "-s", "-p", pid, "--announce-start", *files, *flags)
        self.guest = host.start(*command, stderr=subprocess.PIPE)
        self.guest.report()

    def await_hangs(self, *pids):
        awaited = {f"the memory of process {pid} does not answer" for pid in pids}
        while awaited:
            line = next(self.guest.process.stderr).decode()
            awaited = {text for text in awaited if text not in line}

    def stop(self):
        os.kill(self.guest.find().pid, signal.SIGINT)
        assert self.guest.process.wait(PATIENCE) == 0
        self.losses = json.loads(self.stats.read_text())["losses"]

    def has(self, pid, frame):
        stacks = [line.split("process ")[-1] for line in self.output.read_text().splitlines()]
        return any(stack.startswith(f"{pid}:") and frame in stack for stack in stacks)


@pytest.mark.parametrize("name", ["bpf", "remote"])
def test_others_are_recorded_meanwhile_and_all_afterwards(host, start_family, tmp_path, name):
    family = start_family(*WAYS)
    recorder = Recorder(host, tmp_path, family.pid, "--engine", name, "--idle", "-r", 500)
    family.order("child_meanwhile", "hang")
    # Whether the exec holds up its readers depends on the kernel.
    recorder.await_hangs(family.children["page"], family.children["lock"])
    family.order("parent_meanwhile", "mend", *["child_afterwards"] * 3)
    recorder.stop()
    assert recorder.has(family.pid, "parent_meanwhile")
    assert recorder.losses["hung_reads"] >= 2
    assert recorder.losses["memory_hung"] and "[memory hangs]" in recorder.output.read_text()
    assert [way for way in WAYS if not recorder.has(family.children[way], "child_afterwards")] == []


def test_commands_end_while_processes_hang(host, start_family):
    family = start_family(*WAYS)
    family.order("hang")
    recording = record("-s", "--idle", "-d", 0.5, "-p", family.pid, prefix=host.entrance)
    assert recording.count("main") > 0
    result = run("dump", "-p", family.children["lock"], prefix=host.entrance)
    assert_refused(result, f"the memory of process {family.children['lock']} does not answer")


@pytest.mark.parametrize("way", ["bpf", "perf"])
def test_agent_samples_others_and_ends(host, start_family, programs, tmp_path, way):
    family = start_family("page", "lock")
    # Before Linux 6.4, a child that needed a new page would itself wait for the lock.
    family.order("child_meanwhile", "hang")
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, prefix=prefix_for(way, programs))
    family.order("child_meanwhile")
    agent.await_log(f"the memory of process {family.children['page']} does not answer")
    family.order(*["parent_meanwhile"] * 3)
    agent.stop()
    assert agent.lines(lambda line: line.has("parent_meanwhile"))
    assert agent.lines(lambda line: line.has("[memory hangs]"))
