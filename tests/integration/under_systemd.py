"""The manual's steps for a service, under real systemd, with Debian's Docker and containerd.

For `make test-systemd`, as root.
"""

import json
import os
import re
import shutil
import subprocess

import pytest

from booting import booted
from containing import bind, own_cgroup
from harness.host import Interval
from harness.process import PITVIPER, ROOT, TARGETS, Target, wait_until
from receivers import needs_decoders, receiver

STATE = "var/lib/private/pitviper"
BURN = "/usr/bin/python3 -S /app/burner.py"
# No registry is needed. Of the system's files, an image gets only links to the mounted /usr.
MAKE_IMAGE = """mkdir -p /tmp/image/usr /tmp/image/app /tmp/image/etc
    cp -a /bin /lib* /tmp/image; cp /app/burner.py /tmp/image/app
    tar -cC /tmp/image . | docker import - local/app"""
IN_DOCKER = "docker run --network none -v /usr:/usr:ro"
IN_CONTAINERD = (
    "ctr run --rm --cpu-shares 0 --rootfs --mount type=bind,src=/usr,dst=/usr,options=rbind:ro"
)


def reading(name):
    """A command that uses the CPU for two seconds, in Python and in the kernel."""
    return f"/bin/sh -c 'echo 2 | {BURN} {name} reading_on_request'"


def install(root):
    environment = {**os.environ, "DESTDIR": str(root)}
    command = ["cmake", "--install", PITVIPER.parent, "--prefix", "/usr/local"]
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    for folder in "etc/systemd/system", "etc/default", "etc/docker", "var/lib", "mnt/disk":
        (root / folder).mkdir(parents=True)
    shutil.copy(ROOT / "packaging/pitviper.service", root / "etc/systemd/system")
    shutil.copy(ROOT / "packaging/pitviper.env", root / "etc/default/pitviper")
    (root / "etc/default/pitviper").chmod(0o600)
    without_network = {"bridge": "none", "iptables": False, "ip-forward": False}
    (root / "etc/docker/daemon.json").write_text(json.dumps(without_network))
    (root / "var/lib/docker").symlink_to("/mnt/disk")


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine")
    install(folder / "upper")
    disk = {"destination": "/mnt/disk", "type": "tmpfs", "source": "disk"}
    with own_cgroup() as cgroup, booted(folder, cgroup, [disk, bind(TARGETS, "/app")]) as machine:
        machine.run(f"test ! -w /proc/sys/kernel/pid_max; {MAKE_IMAGE}")
        yield machine


class Service:
    def __init__(self, machine, settings=""):
        self.machine = machine
        shipped = (ROOT / "packaging/pitviper.env").read_text()
        (machine.root / "etc/default/pitviper").write_text(shipped + settings)
        machine.run(f"systemctl stop pitviper; rm -rf /{STATE}; systemctl enable --now pitviper")
        self.invocation = self.show("InvocationID")
        self.await_log("sampling at")

    def show(self, name):
        return self.machine.run(f"systemctl show --value -p {name} pitviper").strip()

    def log(self):
        return self.machine.run(f"journalctl -o cat _SYSTEMD_INVOCATION_ID={self.invocation}")

    def await_log(self, text):
        wait_until(lambda: text in self.log() or self.show("SubState") != "running", text)
        assert text in self.log()

    def stop(self):
        """Returns the lines of its profiles."""
        self.machine.run("systemctl stop pitviper")
        assert self.show("Result") == "success", self.log()
        return lines_in(self.machine.root / STATE / "profiles")


def lines_in(folder):
    return [line for path in folder.glob("profile_*.col") for line in Interval(path).lines]


def assert_whole_stack(lines, name, container):
    its = [line for line in lines if line.name == name]
    assert {line.container for line in its} == {container}, lines
    functions = ("reading_on_request", "__libc_start_main", "vfs_read")
    assert any(all(map(line.has, functions)) for line in its), its


def test_service_names_containers_and_shows_whole_stacks(machine):
    service = Service(machine)
    machine.run(f"""
        {IN_DOCKER} --user 4321 --name web local/app {reading("docked")}
        {IN_CONTAINERD} /tmp/image worker {reading("tasked")}
        systemd-run --wait -p DynamicUser=yes {reading("served")}""")
    lines = service.stop()
    assert "with the bpf engine" in service.log()
    for name, container in ("docked", "web"), ("tasked", "worker"), ("served", ""):
        assert_whole_stack(lines, name, container)


@needs_decoders
def test_service_answers_probes_and_uploads_its_last_interval(machine):
    with machine.network(), receiver() as server:
        service = Service(
            machine,
            f"""PITVIPER_OPTIONS="--pyroscope {server.url} --listen 9464"
PITVIPER_PYROSCOPE_CREDENTIALS="Bearer sesame"
""",
        )
        probe = "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/healthz')"
        machine.run(f'python3 -c "{probe}"; {IN_DOCKER} --name shop local/app {BURN} shop job 1')
        service.stop()
        requests = [each for each in server.accepted() if "shop" in each["labels"].values()]
    assert {each["headers"]["Authorization"] for each in requests} == {"Bearer sesame"}


def test_service_goes_on_and_stops_while_a_process_hangs(machine):
    with Target([*machine.entrance, "python3", "-S", "/app/hanging.py", "none", "page"]) as family:
        family.report()
        family.process.stdin.write(b"hang\n")
        family.report()
        service = Service(machine)
        family.process.stdin.write(b"child_meanwhile\n" * 20)
        service.await_log("it is not read until it does")
        machine.run(reading("healthy"))
        assert_whole_stack(service.stop(), "healthy", "")


def test_wrong_options_are_explained_and_not_tried_again(machine):
    machine.run("""echo PITVIPER_OPTIONS=--kep >/etc/default/pitviper
        systemctl restart pitviper || true""")
    wait_until(
        lambda: "running" not in machine.run("systemctl show -p SubState pitviper"), "its end"
    )
    assert machine.run("systemctl show -p SubState pitviper") == "SubState=failed\n"
    wait_until(lambda: "--keep" in machine.run("journalctl -u pitviper"), "the log has a hint")


def test_agent_in_docker_names_containers_and_shows_whole_stacks(machine):
    manual = (ROOT / "docs/fleet.md").read_text()
    flags = re.search(r"docker run (-d .*?) pitviper agent", manual, re.S)[1]
    older = re.search(r"give `(.*?)` in place of `(.*?)`", manual)
    flags = flags.replace(older[2], older[1])
    agent = "pitviper agent -c --host-root /proc/1/root -o /var/spool"
    machine.run(f"{IN_DOCKER} --name agent {flags} local/app {agent}")
    wait_until(lambda: "sampling at" in machine.run("docker logs agent 2>&1"), "it samples")
    machine.run(f"""
        {IN_DOCKER} --user 4321 --name api local/app {reading("api")}
        docker stop agent""")
    assert "with the bpf engine" in machine.run("docker logs agent 2>&1")
    assert_whole_stack(lines_in(machine.root / "mnt/disk/volumes/pitviper/_data"), "api", "api")


def test_ordinary_user_profiles_under_dockers_defaults(machine):
    record = f"pitviper record -f raw -o - -- {BURN} plain job 0.5"
    assert "job (burner.py:" in machine.run(f"{IN_DOCKER} --user 4321 local/app {record}")
