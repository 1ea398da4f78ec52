"""The agent's labels, and --container."""

import gzip
import json
import os
import shutil
import subprocess
from importlib.util import find_spec

import pytest

from containing import SYSTEM_PYTHON, inside, needs_crun, put_bundle, start_burner
from driving import assert_refused, each_engine, needs_root, record, run, scene_command
from harness.process import TARGETS
from hosting import UNTIL_STOPPED, burn, burner
from receivers import needs_decoders, receiver

pytestmark = needs_root

FIRST, SECOND = "ab1" + "0" * 61, "ab2" + "0" * 61

needs_servers = pytest.mark.skipif(
    not (shutil.which("gunicorn") and shutil.which("uvicorn") and find_spec("setproctitle")),
    reason="needs gunicorn, uvicorn and setproctitle",
)


def labels_of(agent, function):
    (interval,) = agent.intervals()
    indexes = {line.application for line in interval.lines if line.has(function)}
    return [interval.header["application_metadata"][index] for index in indexes]


@needs_crun
@needs_decoders
def test_labels_reach_every_file_and_the_receiver(cgroup, host, tmp_path, python):
    put_bundle(tmp_path / "host", FIRST, "web", "shop-1")
    inmate = start_burner(host, tmp_path / "bundle", cgroup / f"cri-containerd-{FIRST}.scope")
    out = tmp_path / "out"
    flags = ["--format", "pprof,recording", "--spool", tmp_path / "spool"]
    flags += ["--host-root", tmp_path / "host", "--service-name", "shop", "--host-name", "node-7"]
    with receiver() as server:
        agent = host.start_agent(out, *UNTIL_STOPPED, *flags, "--pyroscope", server.url)
        burn(inmate, 0.2)
        for name, place in (("unnamed", SECOND), ("monitor", f"crio-conmon-{FIRST}")):
            guest = host.start(*inside(cgroup / place), *burner(python, name, "on_request"))
            guest.report()
            burn(guest, 0.2)
        agent.stop()
        uploads = [request["labels"] for request in server.accepted()]

    labels = {"application": "burner.py", "container_id": FIRST, "container_name": "web"}
    labels |= {"pod": "shop-1", "namespace": "prod"}
    assert any(labels.items() <= metadata.items() for metadata in labels_of(agent, "spin"))
    assert sorted(agent.intervals()[0].header["containers"]) == [SECOND[:12], "web"]
    columns = {(line.name, line.container) for line in agent.lines(lambda line: line.has("spin"))}
    assert columns == {("inmate", "web"), ("unnamed", SECOND[:12]), ("monitor", "")}
    labels |= {"service_name": "shop", "host": "node-7"}
    assert any(labels.items() <= upload.items() for upload in uploads)

    (recording,) = out.glob("profile_*.pitviper")
    assert run("convert", recording, "-o", tmp_path / "again.pb.gz").returncode == 0
    (direct,) = out.glob("profile_*.p[bp]*")
    for path in (direct, tmp_path / "again.pb.gz"):
        content = gzip.decompress(path.read_bytes())
        assert [value for value in labels.values() if value.encode() not in content] == []
        assert b"hunter2" not in content
    assert "hunter2" not in (out / "last_profile.col").read_text() + json.dumps(uploads)


@needs_servers
@pytest.mark.parametrize(
    ("command", "application"),
    [
        # Debian's gunicorn rewrites its title, with setproctitle.
        ("gunicorn -e KEY=hunter2 -b unix:socket served:make('hunter2')", "gunicorn: served:make"),
        ("-m gunicorn --preload -b unix:socket served:app", "gunicorn: served:app"),
        ("uvicorn --ssl-keyfile-password hunter2 --uds socket served:app", "uvicorn: served:app"),
        ("-X utf8 -m uvicorn --workers 2 --uds socket served:app", "uvicorn: served:app"),
        ("served.py spawn hunter2", "served.py"),
        ("-um served forkserver hunter2", "served"),
    ],
)
def test_real_application_is_named(host, tmp_path, command, application):
    words = command.split()
    shutil.copy(TARGETS / "served.py", tmp_path)
    agent = host.start_agent(tmp_path / "out", *UNTIL_STOPPED)
    words = words if words[0].endswith("corn") else [SYSTEM_PYTHON, *words]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    host.start("env", "-C", tmp_path, *words, env=environment, stderr=subprocess.DEVNULL).report()
    agent.stop()
    assert {each.get("application") for each in labels_of(agent, "work")} == {application}
    assert "hunter2" not in (tmp_path / "out/last_profile.col").read_text()


@needs_servers
def test_application_outlasts_a_new_title_but_not_an_exec(host, tmp_path, programs):
    (tmp_path / "job.py").write_text(
        "import os, sys, setproctitle\n"
        "from burner import spin\n"
        "setproctitle.setproctitle('job hunter2')\n"
        "spin(0.2)\n"
        "os.execv(sys.argv[-1], ['python', '0.2'])\n"
    )
    shutil.copy(TARGETS / "burner.py", tmp_path)
    agent = host.start_agent(tmp_path / "out", *UNTIL_STOPPED)
    host.run(SYSTEM_PYTHON, tmp_path / "job.py", "first", "job", 0.3, programs / "burner")
    agent.stop()
    assert {each.get("application") for each in labels_of(agent, "spin")} == {"job.py"}
    assert {each.get("application") for each in labels_of(agent, "inner")} == {None}


@needs_crun
@each_engine
def test_record_covers_all_of_a_container_and_nothing_else(cgroup, host, tmp_path, python):
    put_bundle(tmp_path, FIRST, "web", "shop-1")
    start_burner(host, tmp_path / "bundle", cgroup / FIRST)
    # As `docker exec` would, with a shell in between.
    shell = ("sh", "-c", '"$@"; exit', "sh")
    host.start(*inside(cgroup / FIRST), *shell, *scene_command(python, "busy")).report()
    host.start(*inside(cgroup / SECOND), *burner(python, "other", "on_request")).report()
    flags = ("--container", "shop-1/web", "--host-root", tmp_path, "--idle", "-d", 0.3)
    recording = record(*flags, prefix=host.entrance)
    assert recording.count("busy") and recording.count("on_request")
    assert not [stack for stack in recording.stacks if " other " in stack[0].name]


def test_container_is_chosen_by_any_unique_name(cgroup, host, tmp_path, python):
    for container_id, pod in ((FIRST, "shop-1"), (SECOND, "shop-2")):
        put_bundle(tmp_path, container_id, "web", pod)
        host.start(*inside(cgroup / container_id), *burner(python, pod, "on_request")).report()

    def dump(name, *flags):
        return run(
            "dump", "--container", name, "--host-root", tmp_path, *flags, prefix=host.entrance
        )

    for name in ("shop-2/web", "prod/shop-2/web", "ab2", SECOND):
        output = dump(name).stdout
        assert "shop-2" in output and "shop-1" not in output
    both = (f"prod/shop-1/web ({FIRST[:12]})", f"prod/shop-2/web ({SECOND[:12]})")
    assert_refused(dump("web"), "fits several", *both)
    assert_refused(dump("ab"), "fits several", *both)
    assert_refused(dump("eb"), "there is no container 'eb'", *both)
    assert_refused(dump("web", "--host-root", tmp_path / "absent"), "absent", "--host-root")
    assert_refused(dump("web", "-p", 1), "--container contradicts --pid", status=2)
