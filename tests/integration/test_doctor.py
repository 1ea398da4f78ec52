"""pitviper doctor. What it says of eBPF is checked with each refusal, in test_bpf_refusals.py."""

import os
import shutil
import signal
from pathlib import Path

from driving import compile_c, needs_root, run, scene, some_series
from harness.process import Target
from refusals import as_nobody, assert_finding, doctor, forbidding, without

LOAD_AND_WAIT = "import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:])); print(0); input()"


def loading(python, *libraries):
    return Target([python.path, "-u", "-c", LOAD_AND_WAIT, *libraries])


@needs_root
def test_everything_works_for_root():
    checks = ["launch", "pause", "attach", "kernel", "ebpf", "kernel-names", "map-files"]
    assert {name: found["status"] for name, found in doctor().items()} == dict.fromkeys(
        checks, "ok"
    )


@needs_root
def test_text_gives_each_fix_under_its_finding():
    result = run("doctor", **without("syslog", "perfmon", "sys_admin", "checkpoint_restore"))
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    fixes = {
        line.split()[1]: lines[i + 1].strip()
        for i, line in enumerate(lines)
        if line.startswith("limited ")
    }
    assert list(fixes) == ["ebpf", "kernel-names", "map-files"]
    assert fixes["kernel-names"].startswith("Fix: in Docker add --cap-add SYSLOG;")
    assert fixes["map-files"].startswith("Fix: in Docker add --cap-add CHECKPOINT_RESTORE;")


@needs_root
def test_each_suggested_capability_is_enough(public):
    lacking = doctor(**as_nobody(public))
    assert_finding(lacking["kernel-names"], "limited", "kallsyms", "CAP_SYSLOG")
    assert_finding(lacking["map-files"], "limited", "deleted", "CAP_CHECKPOINT_RESTORE")
    granted = doctor(**as_nobody(public, "bpf", "perfmon", "syslog", "checkpoint_restore"))
    assert {granted[check]["status"] for check in ("ebpf", "kernel-names", "map-files")} == {"ok"}


def test_filter_on_process_vm_readv_is_no_obstacle(public):
    assert doctor(**forbidding(public, "process_vm_readv"))["launch"]["status"] == "ok"


def test_filter_on_pausing_is_a_limit(public):
    findings = doctor(**forbidding(public, "ptrace"))
    assert_finding(findings["pause"], "limited", "--nonblocking", "seccomp")


def test_children_are_collected_though_sigchld_is_ignored():
    ignoring = doctor(preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert ignoring["attach"]["status"] == doctor()["attach"]["status"]


@some_series("3.9", "3.14")
def test_interpreter_and_the_source_of_its_layout_are_named(python):
    with scene(python, "asleep") as target:
        target.report()
        findings = doctor("-p", target.pid)
        maps = Path(f"/proc/{target.pid}/maps").read_text()
    assert findings["interpreter"]["detail"] == "Python v{}.{}.{}".format(*python.version)
    (file,) = findings["interpreter"]["files"]
    assert "python" in Path(file).name and f" {file}\n" in maps
    source = "its _Py_DebugOffsets" if python.version >= (3, 13) else "the built-in table"
    assert findings["layout"]["detail"] == f"from {source}"
    assert findings["namespaces"]["detail"] == "the same as pitviper's"


def test_namespaces_of_a_container_are_listed(python, container):
    with Target([*container, python.path, "-u", "-c", "print(0); input()"]) as target:
        target.report()
        inner = Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text().strip()
        assert doctor("-p", inner)["namespaces"]["detail"] == "its own: mnt, pid, user"


def test_only_stripped_libraries_are_listed(python, public, tmp_path):
    whole = public / "helpers.so"
    stripped = compile_c("forbid.c", tmp_path / "stripped.so", "-shared", "-fPIC", "-s")
    with loading(python, whole, stripped) as target:
        target.report()
        symbols = doctor("-p", target.pid)["symbols"]
    assert_finding(symbols, "limited", "only exported functions", "debug symbols")
    assert str(stripped) in symbols["files"]
    assert str(whole) not in symbols["files"]


def test_odd_names_stay_text(python, public, tmp_path):
    library = tmp_path / os.fsdecode(b'a\x1b[2J"\xff.so')
    shutil.copy(public / "helpers.so", library)
    assert run("-s", library, program="strip").returncode == 0
    with loading(python, library) as target:
        target.report()
        text = run("doctor", "-p", target.pid).stdout
        files = doctor("-p", target.pid)["symbols"]["files"]
    assert "\x1b" not in text
    assert text.count('a\\x1b[2J"\\xff.so') == 2
    assert f'{tmp_path}/a\x1b[2J"\\xff.so' in files


def test_process_without_python_is_a_failure():
    with Target(["sh", "-c", "echo 0; read line"]) as target:
        target.report()
        findings = doctor("-p", target.pid, status=1)
    assert_finding(findings["interpreter"], "failed", "not a Python program", "--subprocesses")


@needs_root
def test_process_of_another_user_takes_two_capabilities(python, public):
    with scene(python, "asleep") as target:
        target.report()
        findings = doctor("-p", target.pid, status=1, **as_nobody(public))
        assert_finding(findings["process"], "failed", "another user", "sudo")
        findings = doctor("-p", target.pid, status=1, **as_nobody(public, "sys_ptrace"))
        assert_finding(findings["process"], "failed", "in /proc", "CAP_DAC_READ_SEARCH")
        findings = doctor("-p", target.pid, **as_nobody(public, "sys_ptrace", "dac_read_search"))
        assert findings["interpreter"]["status"] == "ok"


def test_d_still_means_dump():
    assert run("d", "--help").stdout == run("dump", "--help").stdout
    assert run("do", "--help").stdout == run("doctor", "--help").stdout


def test_stray_argument_is_a_usage_error():
    result = run("doctor", "1234")
    assert result.returncode == 2
    assert "--pid" in result.stderr
