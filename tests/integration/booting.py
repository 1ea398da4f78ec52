"""Boots a small Debian, with systemd, Docker and containerd, in a container.

It has namespaces and a root of its own. /proc/sys and /sys are read-only, and it can neither load
a module nor set the clock, so that it changes nothing of this machine.
"""

import contextlib
import ctypes
import json
import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

from containing import inside
from harness.host import child_of
from harness.interpreters import CACHE
from harness.process import PATIENCE, ROOT, wait_until

LIBRARIES = re.findall(r" (z?lib\w*\d\w*)", (ROOT / "packaging/Dockerfile").read_text())
PACKAGES = ["systemd-sysv", "dbus", "docker.io", "containerd", "python3", *LIBRARIES]
CAPABILITIES = """AUDIT_WRITE BPF CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL MKNOD
    NET_ADMIN NET_BIND_SERVICE NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN
    SYS_CHROOT SYS_NICE SYS_PTRACE"""
NAMESPACES = ["pid", "mount", "network", "cgroup", "ipc", "uts"]


def debian():
    """The folder of its files, which is made once. To take newer packages, remove it."""
    root, partial = CACHE / "debian", CACHE / "debian.partial"
    listing = root / "packages"
    if not listing.exists() or listing.read_text().split() != PACKAGES:
        for old in root, partial:
            shutil.rmtree(old, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        options = ["--variant=essential", f"--include={','.join(PACKAGES)}"]
        subprocess.run(["mmdebstrap", *options, release, partial], check=True)
        partial.rename(root)
        listing.write_text("\n".join(PACKAGES))
    return root


def write_bundle(folder, mounts):
    subprocess.run(["crun", "spec"], cwd=folder, check=True)
    config = json.loads((folder / "config.json").read_text())
    capabilities = [f"CAP_{name}" for name in CAPABILITIES.split()]
    config["root"]["readonly"] = False
    config["process"] |= {
        "args": ["/sbin/init"],
        "env": ["container=crun"],
        "terminal": False,
        "noNewPrivileges": False,
        "rlimits": [],
        "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
    }
    cgroups = {"destination": "/sys/fs/cgroup", "type": "cgroup", "options": ["rw"]}
    config["mounts"] = [mount for mount in config["mounts"] if mount["type"] != "cgroup"]
    config["mounts"] += [cgroups, *mounts]
    config["linux"] |= {"namespaces": [{"type": name} for name in NAMESPACES]}
    del config["linux"]["resources"]
    assert "/proc/sys" in config["linux"]["readonlyPaths"]
    assert ["ro" in m["options"] for m in config["mounts"] if m["type"] == "sysfs"] == [True]
    (folder / "config.json").write_text(json.dumps(config))


class Machine:
    def __init__(self, init):
        self.init = init
        self.root = Path(f"/proc/{init}/root")
        self.entrance = ["nsenter", "--target", str(init), "--all", "--root", "--wd"]
        self.entrance += ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"]

    def run(self, script):
        """The output of a shell script, which must succeed."""
        command = [*self.entrance, "sh", "-ec", script]
        result = subprocess.run(
            command, input="", capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    @contextlib.contextmanager
    def network(self):
        """Meanwhile this thread, and what it starts, has the machine's loopback."""
        setns = ctypes.CDLL(None).setns
        with open("/proc/self/ns/net") as ours, open(f"/proc/{self.init}/ns/net") as its:
            assert setns(its.fileno(), 0) == 0
            try:
                yield
            finally:
                assert setns(ours.fileno(), 0) == 0


@contextlib.contextmanager
def booted(folder, cgroup, mounts=()):
    """Its root is Debian's files, under those in `folder`/upper."""
    for name in "upper", "work", "rootfs":
        (folder / name).mkdir(exist_ok=True)
    write_bundle(folder, mounts)
    # crun refuses a mix of cgroup versions, so it is shown a plain tree.
    script = """mount -t overlay -o "lowerdir=$0,upperdir=upper,workdir=work" none rootfs
        mount -t tmpfs none /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup
        exec crun --root state --cgroup-manager=disabled run machine"""
    command = [*inside(cgroup), "unshare", "--mount", "sh", "-ec", script, debian()]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL) as crun:
        status = folder / "state/machine/status"
        wait_until(lambda: status.exists() or crun.poll() is not None, "crun has started it")
        machine = Machine(child_of(crun.pid))
        try:
            wait_until((machine.root / "run/systemd/private").exists, "systemd listens")
            machine.run("systemctl start multi-user.target")
            yield machine
        finally:
            os.kill(machine.init, signal.SIGKILL)
