"""Runs the binary as a user does, and reads what it wrote."""

import json
import math
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import interpreters
from harness.process import (
    PATIENCE,
    PITVIPER,
    TARGETS,
    Target,
    status_field,
    thread_state,
    wait_until,
)
from harness.stacks import count_with, parse_collapsed

NOBODY = 65534
# On aarch64, pause() is ppoll() on nothing.
READ_OR_PAUSE = {"x86_64": ("0 ", "34 "), "aarch64": ("63 ", "73 0x0 0x0 0x0 ")}
# For a test that needs a sample of a busy thread. With a quarter of a CPU, 25 are due to it, and
# the chance of none is below e**-25. At the default rate it could be one in 150.
BRIEFLY = ("-d", 0.2, "-r", 500)

every_build = pytest.mark.parametrize("python", interpreters.installed(), ids=str)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

# The `engine` fixture then has `record` use that engine. Other tests leave it to choose.
each_engine = pytest.mark.parametrize("engine", ["bpf", "remote"], indirect=True)
bpf_only = pytest.mark.parametrize("engine", ["bpf"], indirect=True)
remote_only = pytest.mark.parametrize("engine", ["remote"], indirect=True)
engine_flags: list[str] = []


def every_series(since=(2, 7), free_threaded=True):
    chosen = [
        python
        for python in interpreters.newest_of_each_series()
        if python.version >= since and (free_threaded or not python.free_threaded)
    ]
    return pytest.mark.parametrize("python", chosen, ids=str)


# It is an option of the build, from 3.13.
with_jit = pytest.mark.parametrize(
    "python",
    list({python.series: python for python in interpreters.installed() if python.has_jit}.values())
    or [pytest.param(None, marks=pytest.mark.skip(reason="needs a CPython built with its JIT"))],
    ids=str,
)


def some_series(*names):
    """For what differs only between the great eras of CPython."""
    chosen = [
        pytest.param(python, id=name)
        if (python := interpreters.series(name))
        else pytest.param(None, id=name, marks=pytest.mark.skip(reason=f"needs Python {name}"))
        for name in names
    ]
    return pytest.mark.parametrize("python", chosen)


def scene_command(python, name, *arguments):
    return [python.path, TARGETS / "scenes.py", name, *arguments]


def scene(python, name, *arguments, **options):
    return Target(scene_command(python, name, *arguments), **options)


def c_scene(python, name, *arguments, prefix=(), **options):
    return Target([*prefix, python.path, TARGETS / "scenes_with_c.py", name, *arguments], **options)


def run(*arguments, prefix=(), program=PITVIPER, **options):
    """Output is decoded as strict UTF-8."""
    if arguments[:1] == ("record",):
        arguments = ("record", *engine_flags, *arguments[1:])
    command = [str(word) for word in [*prefix, program, *arguments]]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=PATIENCE, check=False, **options
    )


def dump(pid, *flags, **options):
    """The threads by their id."""
    result = run("dump", "--json", "-p", pid, *flags, **options)
    assert result.returncode == 0, result.stderr
    threads = json.loads(result.stdout)
    # A busy machine may keep a CPU from being taken: a thread may then have to be paused, or one
    # that runs is read as it moves.
    notes = ["may be paused", *["approximate, as"] * any(thread["active"] for thread in threads)]
    assert [x for x in result.stderr.splitlines() if not any(note in x for note in notes)] == []
    by_tid = {thread["os_thread_id"]: thread for thread in threads}
    assert len(by_tid) == len(threads)
    return by_tid


def functions(thread):
    """Leaf first."""
    return [frame["name"] for frame in thread["frames"]]


def await_sleep(*tids):
    """Until they are all blocked in read() or pause(), and not merely waiting for the GIL."""

    def is_blocked(tid):
        call = Path(f"/proc/{tid}/syscall").read_text()
        return call.startswith(READ_OR_PAUSE[os.uname().machine]) and thread_state(tid) == "S"

    wait_until(lambda: all(map(is_blocked, tids)), "the target sleeps")


@dataclass
class Recording:
    stacks: dict
    stats: dict
    result: subprocess.CompletedProcess

    def count(self, name):
        return count_with(self.stacks, name)

    @property
    def ticks(self):
        return self.stats["ticks"]

    @property
    def busy_ticks(self):
        """The samples that are due to the target's only busy thread.

        The cpu mode counts time on a CPU, of which a loaded machine gives less.
        """
        is_by_cpu_time = self.stats["engine"] == "bpf" or self.stats["mode"] == "cpu"
        return self.stats["samples"] if is_by_cpu_time else self.ticks

    @property
    def slack(self):
        """How far a thread's samples may be from the ticks in wall mode.

        With eBPF, its time on a CPU and its time asleep are sampled apart. The remote engine counts
        a tick that came too late for a thread, unless a later one makes up for it.
        """
        if self.stats["engine"] == "bpf":
            return 3 + 5 * math.sqrt(self.ticks)
        return self.stats["losses"].get("throttled", 0)

    @property
    def approximate(self):
        return self.stats["losses"].get("approximate", 0)

    @property
    def bad_stacks(self):
        others = ("missed_ticks", "thread_exited", "throttled", "approximate")
        return sum(n for cause, n in self.stats["losses"].items() if cause not in others)


def record(*arguments, status=0, **options):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        raw, stats = Path(folder, "profile.txt"), Path(folder, "stats.json")
        result = run("record", "-o", raw, "--stats", stats, *arguments, **options)
        assert result.returncode == status, result.stderr
        recording = Recording(
            parse_collapsed(raw.read_text()), json.loads(stats.read_text()), result
        )
    assert sum(recording.stacks.values()) == recording.stats["samples"]
    return recording


def start_recording(pid, output, *flags, **options):
    """Returns once it has found the interpreter."""
    arguments = ["record", *engine_flags, "-v", "-p", pid, "-o", output, *flags]
    command = [str(word) for word in [PITVIPER, *arguments]]
    profiler = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
    assert "layout from" in profiler.stderr.readline()
    return profiler


def await_ticks(profiler, count):
    """It sleeps once between two ticks, or with eBPF between two batches of them."""

    def sleeps():
        return status_field(profiler.pid, "voluntary_ctxt_switches")

    wanted = sleeps() + count
    wait_until(lambda: sleeps() >= wanted, f"{count} ticks have passed")


def assert_share(part, whole, expected):
    """Within five standard errors, which chance exceeds about once in two million runs."""
    assert abs(part / whole - expected) <= 5 * math.sqrt(expected * (1 - expected) / whole)


def assert_refused(result, *words, status=1):
    assert result.returncode == status, result.stderr
    message = result.stderr[result.stderr.index("Error: ") :]
    assert "\nHint: " in message
    for word in words:
        assert word in message


def compile_c(source, output, *flags, compiler="cc"):
    command = [compiler, "-O2", "-D_GNU_SOURCE", "-pthread", "-o", output, TARGETS / source, *flags]
    subprocess.run(command, check=True)
    return output
