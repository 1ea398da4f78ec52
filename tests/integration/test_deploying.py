"""The files in packaging/ agree with each other, and their privileges are enough."""

import collections
import os
import re
import shlex
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
import yaml

from containing import bind, container, needs_crun, put_bundle, start_burner
from driving import needs_root
from harness.host import Agent, child_of, status_of
from harness.process import PATIENCE, PITVIPER, ROOT
from hosting import RATE, burn
from receivers import needs_decoders, receiver

PACKAGING = ROOT / "packaging"
PROGRAM = "/usr/local/bin/pitviper"
CONTAINER_ID = "c" * 64
SERVICE_USER = 61999  # of the range for DynamicUser

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def read_unit():
    """The words of each setting, for each time that it is given."""
    settings = collections.defaultdict(list)
    for key, value in re.findall(
        r"^(\w+)=(.*)", (PACKAGING / "pitviper.service").read_text(), re.M
    ):
        settings[key].append(shlex.split(value))
    return settings


UNIT = read_unit()
_, DAEMON_SET = yaml.safe_load_all((PACKAGING / "daemonset.yaml").read_text())
POD = DAEMON_SET["spec"]["template"]["spec"]
(AGENT,) = POD["containers"]
POD_CAPABILITIES = [f"CAP_{name}" for name in AGENT["securityContext"]["capabilities"]["add"]]


def analyze(*arguments):
    command = ["systemd-analyze", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)


def unit_filter():
    """The unit's, as crun takes it."""
    blocks = [block.split("\n") for block in analyze("syscall-filter").stdout.split("\n\n")]
    groups = {name: [line.strip() for line in lines if "#" not in line] for name, *lines in blocks}

    def calls(names):
        return {c for name in names for c in (calls(groups[name]) if "@" in name else [name])}

    allowed, (first, *denied) = UNIT["SystemCallFilter"]
    names = calls(["@default", *allowed]) - calls([first.removeprefix("~"), *denied])
    rule = {"names": sorted(names), "action": "SCMP_ACT_ALLOW"}
    return {"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [rule]}


def as_unit(folder, url):
    (capabilities,) = UNIT["AmbientCapabilities"]
    sets = ("bounding", "effective", "permitted", "inheritable", "ambient")
    *command, variable = UNIT["ExecStart"][0]
    assert variable == "$PITVIPER_OPTIONS"
    os.chown(folder, SERVICE_USER, SERVICE_USER)
    process = {
        # The unit is in the host's own file system, which this container is not.
        "args": [*command, f"--pyroscope={url}", "--listen=0", "--host-root=/proc/1/root"],
        "env": ["PITVIPER_PYROSCOPE_CREDENTIALS=Bearer sesame"],
        "user": {"uid": SERVICE_USER, "gid": SERVICE_USER},
        "capabilities": dict.fromkeys(sets, capabilities),
    }
    state = bind(folder, f"/var/lib/{UNIT['StateDirectory'][0][0]}", "rw")
    return process, [state], {"seccomp": unit_filter(), "maskedPaths": []}


def as_pod(folder, url):
    words = "\n".join(AGENT["args"]).replace("$(PYROSCOPE_URL)", url).replace("$(NODE_NAME)", "n")
    process = {
        "args": [PROGRAM, *re.sub("--listen=.*", "--listen=0", words).split("\n")],
        "env": [],
        "user": {"uid": AGENT["securityContext"]["runAsUser"], "gid": 0},
        "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), POD_CAPABILITIES),
    }
    mounts = []
    for mount in AGENT["volumeMounts"]:
        (folder / mount["name"]).mkdir()
        mode = "ro" if mount.get("readOnly") else "rw"
        mounts.append(bind(folder / mount["name"], mount["mountPath"], mode))
    (folder / "credentials/credentials").write_text("Bearer sesame\n")
    return process, mounts, {}


def start_agent(host, folder, way, url):
    """In the host's PID namespace, on a read-only root, and unable to gain privileges."""
    (folder / "data").mkdir()
    process, mounts, linux = way(folder / "data", url)
    process["args"].append(f"--profiling-frequency={RATE}")
    # LeakSanitizer cannot stop the threads of a program that has changed its user.
    process["env"].append("ASAN_OPTIONS=detect_leaks=0")
    process["noNewPrivileges"] = True
    programs = folder / "bin"
    programs.mkdir()
    for name in ("pitviper", "pitviper-push"):
        shutil.copy(PITVIPER.with_name(name), programs)
    mounts.append(bind(programs, os.path.dirname(PROGRAM)))
    command = container(folder / "agent", process, mounts, shares=("pid", "network"), **linux)
    agent = Agent(host.start(*command, stderr=subprocess.PIPE), folder)
    agent.pid = child_of(agent.pid)
    return agent


@needs_root
@needs_crun
@needs_systemd
@needs_decoders
@pytest.mark.parametrize("way", [as_unit, as_pod])
def test_privileges_are_enough_to_profile_another_user_and_upload(cgroup, host, tmp_path, way):
    host.run("mount", "-t", "tmpfs", "-o", "mode=700", "none", "/run")
    put_bundle(Path(f"/proc/{host.init}/root"), CONTAINER_ID, "web", "shop-1")
    inmate = start_burner(host, tmp_path / "inmate", cgroup / CONTAINER_ID, "reading_on_request")
    with receiver() as server:
        agent = start_agent(host, tmp_path, way, server.url)
        port = re.search(r"on port (\d+)", agent.log)[1]
        web = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        path = AGENT["livenessProbe"]["httpGet"]["path"]
        assert web.open(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE).status == 200
        uploader = child_of(agent.pid)
        assert int(status_of(uploader, "CapPrm")[0], 16) == 0
        assert "0" not in status_of(uploader, "Uid")
        burn(inmate, 0.3)
        agent.stop()
        requests = [each for each in server.accepted() if each["labels"].get("pod") == "shop-1"]
    assert "with the bpf engine" in agent.log
    assert {request["headers"]["Authorization"] for request in requests} == {"Bearer sesame"}
    stacks = [set(stack.split(";")) for request in requests for stack in request["stacks"]]
    wanted = {"reading_on_request", "__libc_start_main", "vfs_read"}
    assert any(wanted <= stack for stack in stacks), (agent.log, stacks)


def test_files_ask_for_the_same_capabilities():
    (service,) = UNIT["AmbientCapabilities"]
    assert UNIT["CapabilityBoundingSet"] == [service]
    assert [*service, "CAP_SETUID", "CAP_SETGID"] == POD_CAPABILITIES
    manual = (ROOT / "docs/fleet.md").read_text()
    run = re.search(r"docker run .*?```", manual, re.S)[0]
    assert [f"CAP_{name}" for name in re.findall(r"--cap-add (\w+)", run)] == POD_CAPABILITIES
    assert re.findall(r"^\| `(CAP_\w+)` \|", manual, re.M) == POD_CAPABILITIES
    context = AGENT["securityContext"]
    assert (
        POD["hostPID"] and not context["privileged"] and context["capabilities"]["drop"] == ["ALL"]
    )
    assert f"--listen=:{AGENT['ports'][0]['containerPort']}" in AGENT["args"]
    assert f'ENTRYPOINT ["{PROGRAM}"]' in (PACKAGING / "Dockerfile").read_text()


def test_image_installs_every_library_that_is_linked():
    programs = [PITVIPER, PITVIPER.with_name("pitviper-push")]
    headers = subprocess.check_output(["readelf", "--dynamic", *programs], text=True)
    linked = set(re.findall(r"\[lib(\w+)\.so", headers)) - {"c", "m", "tinfo", "asan", "ubsan"}
    packages = (PACKAGING / "Dockerfile").read_text()
    assert "curl" in linked
    assert [name for name in linked if not re.search(rf" (lib{name}|{name}lib)\d", packages)] == []


@needs_systemd
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    unit = tmp_path / "pitviper.service"
    unit.write_text((PACKAGING / unit.name).read_text().replace(PROGRAM, str(PITVIPER)))
    result = analyze("verify", unit)
    assert result.returncode == 0 and unit.name not in result.stderr, result.stderr
    result = analyze("security", "--offline=true", "--threshold=35", unit)
    assert result.returncode == 0, result.stdout
