"""Real containers, cgroups and runtimes' files, for a host of the test's own."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.process import TARGETS, wait_until

needs_crun = pytest.mark.skipif(not shutil.which("crun"), reason="needs crun")

# Any user may run it, and it is inside each container.
SYSTEM_PYTHON = "/usr/bin/python3"


@contextlib.contextmanager
def own_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    top = next((Path(fields[1]) for fields in mounts if fields[2] == "cgroup2"), None)
    if not top or not os.access(top, os.W_OK):
        pytest.skip("needs a cgroup2 file system that can be written")
    folder = top / f"pitviper-labels-{os.getpid()}"
    folder.mkdir()
    try:
        yield folder
    finally:
        events = folder / "cgroup.events"
        wait_until(lambda: "populated 0" in events.read_text(), "the cgroup is empty")
        for path, _, _ in os.walk(folder, topdown=False):
            os.rmdir(path)


@contextlib.contextmanager
def memory_cgroup(limit):
    """One without swap, in whichever version has the controller."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    top = next(
        (Path(m[1]) for m in mounts if m[2] == "cgroup" and "memory" in m[3].split(",")),
        next((Path(m[1]) for m in mounts if m[2] == "cgroup2"), None),
    )
    if not top or not os.access(top, os.W_OK):
        pytest.skip("needs a cgroup file system that can be written")
    folder = top / f"pitviper-memory-{os.getpid()}"
    folder.mkdir()
    try:
        limits = {"max": limit, "swap.max": 0, "limit_in_bytes": limit, "swappiness": 0}
        files = {folder / f"memory.{name}": value for name, value in limits.items()}
        if not any(file.exists() for file in files):
            pytest.skip("needs the memory controller")
        for file, value in files.items():
            if file.exists():
                file.write_text(str(value))
        yield folder
    finally:
        wait_until(lambda: not (folder / "cgroup.procs").read_text(), "the cgroup is empty")
        folder.rmdir()


def inside(cgroup):
    """A prefix for a command."""
    cgroup.mkdir(exist_ok=True)
    return ("sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup)


def put_bundle(root, container_id, name, pod):
    """As containerd does for Kubernetes."""
    names = {"container-name": name, "sandbox-name": pod, "sandbox-namespace": "prod"}
    folder = root / "run/containerd/io.containerd.runtime.v2.task/k8s.io" / container_id
    folder.mkdir(parents=True)
    annotations = {f"io.kubernetes.cri.{key}": value for key, value in names.items()}
    config = {"process": {"env": ["KEY=hunter2"]}, "annotations": annotations}
    (folder / "config.json").write_text(json.dumps(config))


def bind(source, destination, mode="ro"):
    options = ["rbind", mode]
    return {"source": str(source), "destination": destination, "type": "bind", "options": options}


def container(folder, process, mounts=(), shares=(), **linux):
    """A command that runs one. It has the host's /usr, and the namespaces that it `shares`."""
    (folder / "rootfs").mkdir(parents=True)
    subprocess.run(["crun", "spec"], cwd=folder, check=True)
    config = json.loads((folder / "config.json").read_text())
    config["mounts"] = [mount for mount in config["mounts"] if mount["type"] != "cgroup"]
    system = filter(os.path.exists, ("/usr", "/lib", "/lib64"))
    config["mounts"] += [*(bind(path, path) for path in system), *mounts]
    config["process"] |= {"terminal": False, **process}
    namespaces = [each for each in config["linux"]["namespaces"] if each["type"] not in shares]
    config["linux"] |= {"namespaces": namespaces, **linux}
    del config["linux"]["resources"]
    (folder / "config.json").write_text(json.dumps(config))
    # crun refuses a mix of cgroup versions, so it is shown a plain tree.
    plain = (
        'mount -t tmpfs none /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec "$@"'
    )
    crun = ("crun", "--root", folder / "state", "--cgroup-manager=disabled")
    return ("unshare", "--mount", "sh", "-c", plain, "sh", *crun, "run", "-b", folder, "test")


def start_burner(host, folder, cgroup, scene="on_request"):
    """In a container, as a user of its own."""
    process = {
        "args": [SYSTEM_PYTHON, "-S", "/app/burner.py", "inmate", scene, "hunter2"],
        "user": {"uid": 4321, "gid": 4321},
    }
    script = bind(TARGETS / "burner.py", "/app/burner.py")
    guest = host.start(*inside(cgroup), *container(folder, process, [script]))
    guest.report()
    return guest
