"""Ways to run pitviper with less than it wants, and checks of what it then says."""

import functools
import json
import os

from driving import NOBODY, assert_refused, compile_c, record, run
from harness import interpreters
from harness.process import SLOWNESS

# Its time is CPU time, so it is sampled however slow or busy the machine is.
WORK = f"""
import time
def work():
    end = time.process_time() + {0.3 * SLOWNESS}
    while time.process_time() < end:
        sum(range(100))
work()
"""


def as_nobody(public, *capabilities):
    """Options for run(): an ordinary user who has just these capabilities."""
    prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    if capabilities:
        names = ",".join(f"+{name}" for name in capabilities)
        prefix += [f"--inh-caps={names}", f"--ambient-caps={names}"]
    return {"prefix": prefix, "program": public / "pitviper", "cwd": public}


def without(*capabilities):
    """Options for run(): root, less these capabilities."""
    return {"prefix": ["setpriv", "--bounding-set=" + ",".join(f"-{c}" for c in capabilities)]}


@functools.cache
def _forbid(folder):
    return compile_c("forbid.c", folder / "forbid")


def seccomp_prefix(folder, *calls):
    """The start of a command that runs the rest with these system calls denied."""
    return tuple(word for call in calls for word in (_forbid(folder), call))


def forbidding(public, *calls):
    """Options for run(): under a seccomp filter."""
    # LeakSanitizer needs ptrace.
    environment = {**os.environ, "ASAN_OPTIONS": f"detect_leaks={int('ptrace' not in calls)}"}
    return {"prefix": seccomp_prefix(public, *calls), "env": environment}


def in_ordinary_container(public):
    """Options for run(): with neither eBPF nor perf events, as under Docker's default profile."""
    return forbidding(public, "bpf", "perf_event_open")


def work_command(python=None):
    return ["--", (python or interpreters.system()).path, "-S", "-c", WORK]


def assert_uses_ebpf(*flags, python=None, **options):
    recording = record("-v", *flags, *work_command(python), **options)
    assert recording.stats["engine"] == "bpf", recording.result.stderr
    assert recording.count("work") > 0
    return recording


def assert_falls_back(cause, remedy, **options):
    """`auto` goes on after one line, and `bpf` fails, both for the same reason."""
    recording = record(*work_command(), **options)
    lines = recording.result.stderr.splitlines()
    assert [line for line in lines if "BPF" in line.upper()] == lines[:1]
    assert lines[0].startswith(f"pitviper: eBPF cannot be used: {cause}")
    assert lines[0].endswith(". Using the remote engine.")
    assert remedy in lines[0]
    assert recording.stats["engine"] == "remote"
    assert recording.count("work") > 0

    forced = run("record", "--engine", "bpf", "-o", "-", *work_command(), **options)
    assert_refused(forced, cause, remedy)
    assert forced.stdout == ""
    assert_finding(doctor(**options)["ebpf"], "limited", cause, remedy)


def doctor(*arguments, status=0, **options):
    """The findings by their check."""
    result = run("doctor", "--json", *arguments, **options)
    assert (result.returncode, result.stderr) == (status, ""), result.stdout
    report = json.loads(result.stdout)
    assert report["ok"] == (status == 0)
    return {finding["check"]: finding for finding in report["checks"]}


def assert_finding(finding, status, cause, remedy):
    assert finding["status"] == status
    assert cause in finding["detail"]
    assert remedy in finding["fix"]
