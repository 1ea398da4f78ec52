"""When the eBPF engine cannot start. What needs a setting of the kernel is in in_guest.py."""

import os
import shutil
import subprocess

import pytest

from driving import BRIEFLY, NOBODY, compile_c, needs_root, record
from harness.process import Target
from refusals import as_nobody, assert_falls_back, assert_uses_ebpf, forbidding, without

pytestmark = needs_root

HIDE_BTF = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
WITHOUT_BTF = ["unshare", "--mount", "--propagation", "private", "sh", "-c", HIDE_BTF, "sh"]


def test_ordinary_user_is_told_of_sudo(public):
    assert_falls_back("it needs CAP_BPF and CAP_PERFMON", "sudo", **as_nobody(public))


@pytest.mark.parametrize("missing", ["bpf", "perfmon"])
def test_root_in_a_container_is_told_which_capability_it_lacks(missing):
    cause = f"it needs CAP_{missing.upper()}"
    assert_falls_back(cause, f"--cap-add {missing.upper()}", **without("sys_admin", missing))


def test_two_capabilities_are_enough_to_launch(public):
    assert_uses_ebpf(**as_nobody(public, "bpf", "perfmon"))


def test_two_capabilities_and_ptrace_access_are_enough_to_attach(python, public):
    command = [python.path, public / "scenes.py", "busy"]
    with Target(command, user=NOBODY, group=NOBODY, extra_groups=[]) as target:
        target.report()
        options = as_nobody(public, "bpf", "perfmon", "sys_ptrace")
        recording = record("-p", target.pid, *BRIEFLY, **options)
    assert recording.stats["engine"] == "bpf"
    assert recording.count("spin") > 0


def test_suggested_setcap_works(public):
    program = shutil.copy(public / "pitviper", public / "pitviper-with-capabilities")
    subprocess.run(["/sbin/setcap", "cap_bpf,cap_perfmon+ep", program], check=True)
    assert_uses_ebpf(**{**as_nobody(public), "program": program})


def test_user_namespace_is_named_though_it_grants_every_capability(container):
    assert_falls_back("pitviper is in a user namespace", "on the host", prefix=container)


@pytest.mark.parametrize("call", ["bpf", "perf_event_open"])
def test_seccomp_filter_is_named(public, call):
    cause = f"a seccomp filter forbids {call}()"
    assert_falls_back(cause, "seccomp=unconfined", **forbidding(public, call))


def test_missing_btf_is_named():
    assert_falls_back("there is no BTF", "CONFIG_DEBUG_INFO_BTF=y", prefix=WITHOUT_BTF)


def test_age_is_named_for_an_old_kernel_without_btf():
    assert_falls_back(
        "Linux 2.6 is too old", "5.10", prefix=["setarch", "--uname-2.6", *WITHOUT_BTF]
    )


def test_kernel_that_could_freeze_is_told_by_debians_patch_level(tmp_path):
    library = compile_c("kernel_stand_in.c", tmp_path / "kernel.so", "-shared", "-fPIC")

    def debian(package):
        return {
            **os.environ,
            "LD_PRELOAD": str(library),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "KERNEL_RELEASE": "6.1.0-9-amd64",
            "KERNEL_VERSION": f"#1 SMP PREEMPT_DYNAMIC Debian {package} (2023-05-08)",
        }

    assert_falls_back("it could freeze Linux 6.1.27", "6.1.36", env=debian("6.1.27-1"))
    assert_uses_ebpf(env=debian("6.1.37-1"))


def test_no_locked_memory_is_needed(public):
    """As from Linux 5.11."""
    options = as_nobody(public, "bpf", "perfmon")
    options["prefix"] = ["prlimit", "--memlock=0", *options["prefix"]]
    assert_uses_ebpf(**options)
