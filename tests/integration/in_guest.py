"""Tests that change the kernel's settings, and so run only in a guest.

See docs/development/testing.md.
The file's name keeps pytest from collecting it elsewhere. Its last two tests cannot be undone.
"""

import contextlib
import ctypes
import mmap
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from driving import NOBODY, assert_refused, every_series, record, run, scene
from harness.labelled import Profile, by_page
from harness.process import ROOT, TARGETS, Target
from harness.stacks import names
from refusals import (
    as_nobody,
    assert_falls_back,
    assert_finding,
    assert_uses_ebpf,
    doctor,
    work_command,
)

if "PITVIPER_GUEST_ADDRESS_BITS=" not in Path("/proc/cmdline").read_text():
    raise RuntimeError("these tests would change this machine; run 'make test-kernels'")

SETTINGS = Path("/proc/sys/kernel")
SYSTEM_CALL_ENTRY = {"x86_64": "do_syscall_64", "aarch64": "el0_svc"}


@contextlib.contextmanager
def setting(name, value):
    before = (SETTINGS / name).read_text()
    (SETTINGS / name).write_text(str(value))
    try:
        yield
    finally:
        (SETTINGS / name).write_text(before)


@pytest.fixture
def stranger(python, public):
    """The pid of a process of nobody's that pitviper did not start."""
    command = [python.path, public / "scenes.py", "asleep"]
    with Target(command, user=NOBODY, group=NOBODY, extra_groups=[]) as target:
        yield target.report()["pid"]


def test_kernel_uses_the_addresses_that_were_asked_for():
    """Memory is put above the usual 48 bits only for a program that asks for it there."""
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    page = libc.mmap(ctypes.c_void_p(1 << 50), 1, mmap.PROT_READ, flags, -1, ctypes.c_long(0))
    assert (page == 1 << 50) == (int(os.environ["PITVIPER_GUEST_ADDRESS_BITS"]) > 48)


@every_series()
def test_engine_reads_python_stacks(python):
    assert assert_uses_ebpf(python=python).count("<module>") > 0


def test_program_loads_with_labels_and_gives_no_wrong_one(python, tmp_path):
    """The verifier sees the search for labels only when they are asked for."""
    flags = ("--engine", "bpf", "--idle", "--requests", "--label-var", "tenant", "-f", "stacks")
    with Target([python.path, TARGETS / "labelled.py", "computing"]) as target:
        target.report()
        result = run("record", "-p", target.pid, "-d", 1, "-o", tmp_path / "profile", *flags)
    assert result.returncode == 0, result.stderr
    profile = Profile(tmp_path / "profile")
    found = profile.compare("request", by_page("GET /page/{}"))
    assert not found.wrong and found.missing.total() <= profile.losses["labels_unconfirmed"]


def test_large_block_gets_its_line(python):
    """The verifier sees the programs for --memory only when it is asked for."""
    script = "import time; k = []\nfor _ in range(4): k += [b'x' * (9 << 20)]; time.sleep(0.3)"
    summary = record("--engine", "bpf", "--memory", "--", python.path, "-Sc", script).result.stderr
    assert re.search(r"Memory grew under:\n.* <module> \(<string>:2\)", summary)


def test_native_and_kernel_frames_join_the_python_stack():
    """The verifier sees these parts of the program only when they are asked for."""
    stacks = assert_uses_ebpf("--native", "--kernel", "--rate", 500).stacks
    wanted = ["__libc_start_main", "work", SYSTEM_CALL_ENTRY[os.uname().machine]]
    assert any([name for name in names(stack) if name in wanted] == wanted for stack in stacks)


def test_patch_level_is_that_of_the_debian_package():
    package = os.uname().version.split(" Debian ")[1]
    assert doctor()["kernel"]["detail"].startswith(f"Linux {package.split('-')[0]} ")


def test_container_id_comes_from_the_cgroup(python, tmp_path):
    name = "0123456789abcdef" * 4
    subprocess.run(["mount", "-t", "cgroup2", "none", tmp_path], check=True)
    group = tmp_path / f"docker-{name}.scope"
    group.mkdir()
    with scene(python, "asleep") as target:
        (group / "cgroup.procs").write_text(str(target.report()["pid"]))
        assert doctor("-p", target.pid)["container"]["detail"] == name
    subprocess.run(["umount", tmp_path], check=True)


def test_debians_paranoia_yields_only_to_cap_sys_admin(public):
    with setting("perf_event_paranoid", 3):
        cause, remedy = "kernel.perf_event_paranoid is 3", "sysctl kernel.perf_event_paranoid=2"
        assert_falls_back(cause, remedy, **as_nobody(public, "bpf", "perfmon"))
        assert_uses_ebpf(**as_nobody(public, "sys_admin"))


def test_hidden_kernel_addresses_are_blamed_on_their_setting():
    with setting("kptr_restrict", 2):
        assert_finding(doctor()["kernel-names"], "limited", "hides", "kernel.kptr_restrict=1")


def test_yama_scope_1_allows_launching_but_not_attaching(public, stranger):
    user = as_nobody(public)
    assert run("dump", "-p", stranger, **user).returncode == 0
    with setting("yama/ptrace_scope", 1):
        assert_refused(run("dump", "-p", stranger, **user), "ptrace_scope is 1", "record -- ")
        assert record(*work_command(), **user).count("work") > 0
        findings = doctor(**user)
    assert findings["launch"]["status"] == findings["pause"]["status"] == "ok"
    assert_finding(findings["attach"], "limited", "ptrace_scope is 1", "sudo")


def test_yama_scope_1_lets_a_program_profile_itself_and_its_forks(python, public):
    shutil.copytree(ROOT / "python", public / "package")
    environment = {"PYTHONPATH": public / "package", "PITVIPER": public / "pitviper"}
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": public, "env": environment}
    command = [python.path, public / "self_profiling.py", "under_yama"]
    with setting("yama/ptrace_scope", 1), Target(command, **user) as target:
        assert target.report() == 1
        assert target.report() == {"child": True, "profiler": False}
        assert target.report() == 1
        with setting("yama/ptrace_scope", 2):
            target.nudge()
            assert "ptrace_scope is 2" in target.report()


def test_yama_scope_2_allows_only_administrators(public, stranger):
    user = as_nobody(public)
    with setting("yama/ptrace_scope", 2):
        assert_refused(run("dump", "-p", stranger, **user), "ptrace_scope is 2", "sudo")
        launched = run("record", "-o", "-", *work_command(), **user)
        assert_refused(launched, "ptrace_scope is 2", "sudo")
        assert_finding(doctor(status=1, **user)["launch"], "failed", "ptrace_scope is 2", "sudo")
        assert run("dump", "-p", stranger).returncode == 0


def test_only_the_stricter_lockdown_stops_the_engine():
    lockdown = Path("/sys/kernel/security/lockdown")
    lockdown.write_text("integrity")
    assert_uses_ebpf()
    lockdown.write_text("confidentiality")
    assert_falls_back("the kernel's lockdown is set to confidentiality", "lockdown=integrity")
    # The verifier is what refuses, so this is also the test of its log.
    verbose = run("record", "-v", "--engine", "bpf", "-o", "-", *work_command())
    assert "bpf_probe_read" in verbose.stderr


def test_yama_scope_3_stops_even_root(stranger):
    (SETTINGS / "yama/ptrace_scope").write_text("3")
    assert_refused(run("dump", "-p", stranger), "ptrace_scope is 3")
    assert_finding(doctor(status=1)["launch"], "failed", "ptrace_scope is 3", "started")
