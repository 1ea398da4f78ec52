"""The agent uploads through an outage and a restart, without privileges, and tells how it fares."""

import collections
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from driving import NOBODY, assert_refused, compile_c, needs_root, run, scene_command
from harness import interpreters
from harness.host import status_of
from harness.process import PATIENCE, PITVIPER, ROOT, wait_until
from harness.recordings import ACTIVE, Builder
from harness.stacks import parse_collapsed
from receivers import needs_decoders, receiver

pytestmark = [needs_root, needs_decoders]

OWN_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
WEB = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


class Agent:
    def __init__(self, process):
        self.process, self.log = process, ""
        self.port = int(self.await_line("on port").split()[-1])
        self.await_line("sampling at")
        (self.pid,) = children(process.pid)

    def await_line(self, words):
        for line in self.process.stderr:
            self.log += line
            if words in line:
                return line
        raise AssertionError(self.log)

    def get(self, path):
        return WEB.open(f"http://127.0.0.1:{self.port}{path}", timeout=PATIENCE).read().decode()

    def metrics(self):
        return {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
        }

    def await_metric(self, name, kind, least):
        wait_until(lambda: self.metrics()[f"pitviper_{name}", kind] >= least, f"{name} rises")

    def helpers(self, program="pitviper-push"):
        names = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in children(self.pid)}
        return [pid for pid, name in names.items() if name.startswith(program)]

    def stop(self):
        os.kill(self.pid, signal.SIGTERM)
        self.log += self.process.stderr.read()
        assert self.process.wait() == 0, self.log


@contextlib.contextmanager
def agent(folder, *flags, prefix=(), **variables):
    """In a PID namespace of its own, beside one busy program."""
    busy = " ".join(map(str, scene_command(interpreters.system(), "spin")))
    shell = ["sh", "-c", f'{busy} & exec "$@"', "-"]
    common = ["agent", "-c", "-d", 1, "-f", 200, "--listen", 0, "--spool", folder / "spool"]
    command = [str(word) for word in [*OWN_NAMESPACE, *shell, *prefix, PITVIPER, *common, *flags]]
    environment = {**os.environ, "no_proxy": "*", **variables}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Agent(process)
        finally:
            process.kill()


def samples_in(folder):
    files = folder.glob("profile_*.col")
    lines = [line for path in files for line in path.read_text().splitlines()[1:]]
    return sum(parse_collapsed("\n".join(lines)).values())


@pytest.fixture
def closed_port():
    """Bound, so that nobody else takes it, but refusing connections until a receiver shares it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_outage_and_restart_lose_nothing_and_hold_up_no_other_receiver(tmp_path, closed_port):
    with receiver() as steady:
        flags = ["-o", tmp_path / "out", "--otlp", steady.url]
        flags += ["--pyroscope", f"http://127.0.0.1:{closed_port}"]
        with agent(tmp_path, *flags) as first:
            first.await_metric("upload_retried_total", "pyroscope", 2)
            first.await_metric("upload_accepted_total", "otlp", 1)
            first.stop()
        assert first.log.count("will be sent again") == 1
        assert re.search(r"\d intervals for the pyroscope receiver will wait", first.log)
        with agent(tmp_path, *flags) as second, receiver(port=closed_port) as late:
            second.await_metric("upload_accepted_total", "pyroscope", 1)
            second.stop()
            assert late.stacks() == steady.stacks()
            assert late.stacks().total() == samples_in(tmp_path / "out")
            assert any("spin" in stack.split(";") for stack in late.stacks())
            assert {request["labels"]["host"] for request in late.accepted()} == {os.uname()[1]}
    assert list(tmp_path.glob("spool/*/*")) == []


def spool_file(folder, age, content, kind="otlp"):
    (folder / "spool").mkdir(mode=0o700, exist_ok=True)
    (folder / "spool" / kind).mkdir(exist_ok=True)
    path = folder / f"spool/{kind}/{time.time_ns() - age * 10**9}.pitviper"
    path.write_bytes(content)
    return path


def test_upload_goes_on_from_where_it_was_killed_and_skips_damage(tmp_path):
    builder = Builder("cpu", started=time.time_ns())
    processes = [builder.process(pid, "", process_name=f"p{pid}") for pid in range(3)]
    builder.run(1, *((builder.thread(p, 1, ""), f"old{p}:1", ACTIVE) for p in processes))
    spool_file(tmp_path, 20, b"\x89pitviper, but no more")
    spool_file(tmp_path, 10, builder.finish())
    with (
        receiver(answers=[None, [429, {"Retry-After": 600}]]) as server,
        agent(tmp_path, "--otlp", server.url) as running,
    ):
        running.await_metric("upload_retried_total", "otlp", 1)
        os.kill(*running.helpers(), signal.SIGKILL)
        running.await_metric("upload_accepted_total", "otlp", 3)
        metrics = running.metrics()
        running.stop()
        assert [server.stacks()[f"old{process}"] for process in processes] == [1, 1, 1]
    assert metrics["pitviper_spool_dropped_total", "otlp"] == 1
    assert metrics["pitviper_uploader_starts_total", "otlp"] == 2


def interval(number, *services):
    builder = Builder("cpu", started=time.time_ns() - number * 10**9)
    for pid, name in enumerate(services):
        thread = builder.thread(builder.process(pid, "", process_name=name), 1, "")
        builder.run(1, (thread, f"{name}{number}:1", ACTIVE))
    return builder.finish()


def test_series_that_fail_hold_up_no_other_and_arrive_later_across_a_restart(tmp_path):
    for number in range(30):
        spool_file(
            tmp_path, 100 - number, interval(number, "limited", "broken", "fine"), "pyroscope"
        )
    files = list(tmp_path.glob("spool/*/*"))
    fine = {f"fine{number}" for number in range(30)}
    with receiver() as server:
        server.fail(limited=429, broken=500)
        with agent(tmp_path, "--pyroscope", server.url) as first:
            wait_until(lambda: fine < set(server.stacks()), "old and new intervals arrive")
            first.stop()
        statuses = [request["status"] for request in server.requests()]
        assert statuses[:32] == [429, 500] + [200] * 30
        assert statuses.count(429) < 15
        assert first.log.count("of 'limited', which will be sent again: status 429") == 1
        assert "takes profiles again" not in first.log
        server.fail()
        with agent(tmp_path, "--pyroscope", server.url) as second:
            wait_until(lambda: not any(path.exists() for path in files), "the rest arrives")
            second.stop()
        stacks = server.stacks()
    for name in ("limited", "broken", "fine"):
        assert [stacks[f"{name}{number}"] for number in range(30)] == [1] * 30
    assert list(tmp_path.glob("spool/*/*")) == []


def test_sign_in_page_loses_nothing(tmp_path):
    for number in range(2):
        spool_file(tmp_path, 10 - number, interval(number, "web"))
    page = [200, {"Content-Type": "text/html"}, "<title>Sign in</title>"]
    with (
        receiver(answers=[page, [401, {}]]) as server,
        agent(tmp_path, "--otlp", server.url) as running,
    ):
        wait_until(lambda: {"web0", "web1"} < set(server.stacks()), "both are sent again")
        running.stop()
        assert (server.stacks()["web0"], server.stacks()["web1"]) == (1, 1)
    assert "which is kept: status 200 with text/html: Sign in" in running.log


def test_spool_of_each_version_is_sent_from_where_it_was_left(tmp_path):
    """Each was left by an agent in the middle of a series. rest.json counts the stacks that the
    same version sent from there, without the padding of their names."""
    samples = {"pyroscope": "version-1-spool", "otlp": "version-2-spool"}
    (tmp_path / "spool").mkdir(mode=0o700)
    for kind, name in samples.items():
        shutil.copytree(ROOT / "tests/data" / name, tmp_path / "spool" / kind)
    for path in tmp_path.glob("spool/*/*"):
        os.chown(path, NOBODY, NOBODY)
    files = list(tmp_path.glob("spool/*/*.pitviper"))
    with (
        receiver(any_age=True) as one,
        receiver(any_age=True) as other,
        agent(tmp_path, "--pyroscope", one.url, "--otlp", other.url) as running,
    ):
        wait_until(lambda: not any(path.exists() for path in files), "they are sent")
        running.stop()
        requests = one.accepted() + other.accepted()
    for kind, host in [("pyroscope", "host"), ("otlp", "host.name")]:
        sent = collections.Counter()
        for request in requests:
            if request["labels"].get(host) == "sample":
                sent.update({stack.replace("_", ""): n for stack, n in request["stacks"].items()})
        assert sent == json.loads((tmp_path / "spool" / kind / "rest.json").read_text())


def test_full_spool_drops_the_oldest_and_counts_it(tmp_path):
    builder = Builder("cpu", started=time.time_ns())
    builder.run(1, (builder.thread(builder.process(1, "x" * 600_000), 1, ""), "f:1", ACTIVE))
    older, newer = (spool_file(tmp_path, age, builder.finish()) for age in (20, 10))
    with (
        receiver(answers=[[503, {"Retry-After": 600}]]) as server,
        agent(tmp_path, "--otlp", server.url, "--spool-size", 1) as running,
    ):
        running.await_metric("spool_dropped_total", "otlp", 1)
        running.await_line("spool is full")
    assert (older.exists(), newer.exists()) == (False, True)


def assert_unprivileged(pid, user=NOBODY):
    own = Path(f"/proc/{pid}")
    assert {*status_of(pid, "Uid"), *status_of(pid, "Gid")} == {str(user)}
    assert [int(*status_of(pid, key), 16) for key in ("CapPrm", "CapAmb", "NoNewPrivs")] == [
        0,
        0,
        1,
    ]
    assert status_of(pid, "Groups") == []
    assert "KEY=" not in (own / "environ").read_text()
    assert not [path for path in (own / "fd").iterdir() if "bpf" in os.path.realpath(path)]


def test_uploader_has_no_privilege_and_follows_its_credentials(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("Bearer first")
    secret.chmod(0o600)
    with (
        receiver() as server,
        agent(tmp_path, "--otlp", server.url, "--otlp-credentials", secret, KEY="k") as running,
    ):
        assert_unprivileged(*running.helpers())
        running.await_metric("upload_accepted_total", "otlp", 1)
        (tmp_path / "next").write_text("Bearer second")
        (tmp_path / "next").rename(secret)
        running.await_metric("uploader_starts_total", "otlp", 2)
        running.stop()
        tokens = [request["headers"]["Authorization"] for request in server.accepted()]
    assert (tokens[0], tokens[-1]) == ("Bearer first", "Bearer second")


def test_metrics_and_health_are_served_on_loopback_past_idle_connections(tmp_path):
    with agent(tmp_path, "-o", tmp_path / "out") as running, contextlib.ExitStack() as stack:
        for junk in [b"GET /metr"] * 20 + [b"\xff" * 20000]:
            stack.enter_context(socket.create_connection(("127.0.0.1", running.port))).send(junk)
        assert running.get("/healthz?verbose") == "ok\n"
        with pytest.raises(urllib.error.HTTPError, match="404"):
            running.get("/metrics/x")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", running.port))
        wait_until(lambda: running.metrics()[("pitviper_intervals_total",)], "an interval ends")
        metrics = running.metrics()
        running.stop()
    assert 0 < metrics[("pitviper_samples_total",)] <= samples_in(tmp_path / "out")
    assert metrics["pitviper_losses_total", "ring_full"] == 0
    assert metrics[("process_cpu_seconds_total",)] > 0
    assert metrics[("process_resident_memory_bytes",)] > 1 << 20


def sockets_of(pid):
    return {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir() if path.is_socket()}


def test_connections_go_to_a_process_without_privilege_that_is_kept_running(tmp_path):
    with agent(tmp_path, "-o", tmp_path / "out", KEY="k") as running:
        (listener,) = running.helpers("pitviper-listen")
        assert_unprivileged(listener)
        inherited, own = (
            int(*status_of(pid, "Seccomp_filters")) for pid in (running.pid, listener)
        )
        assert own == inherited + 1
        agents, listeners = sockets_of(running.pid), sockets_of(listener)
        with socket.create_connection(("127.0.0.1", running.port)):
            wait_until(lambda: sockets_of(listener) > listeners, "it has the connection")
            assert sockets_of(running.pid) == agents
        os.kill(listener, signal.SIGKILL)
        running.await_line("starting pitviper-listen again")
        assert running.get("/healthz") == "ok\n"
        running.stop()


@pytest.fixture(scope="module")
def forbid(tmp_path_factory):
    return compile_c("forbid.c", tmp_path_factory.mktemp("forbid") / "forbid")


def test_root_that_cannot_change_its_user_listens_only_behind_a_filter(tmp_path, forbid):
    bound = ["setpriv", "--clear-groups", "--bounding-set=-setuid,-setgid"]
    with agent(tmp_path, "-o", tmp_path / "out", prefix=bound) as running:
        assert_unprivileged(*running.helpers("pitviper-listen"), user=0)
        assert running.get("/healthz") == "ok\n"
    prefix = [*OWN_NAMESPACE, *bound, forbid, "seccomp"]
    assert_refused(run("agent", "-o", tmp_path / "no", "--listen", 0, prefix=prefix), "CAP_SETUID")


PROBE = """
import socket, sys
for address in sys.argv[2:]:
    try:
        with socket.create_connection((address, sys.argv[1])) as connection:
            connection.send(b"GET /healthz HTTP/1.1\\r\\n\\r\\n")
            print(connection.recv(12).split()[1].decode())
    except OSError:
        print("none")
"""


@pytest.mark.parametrize(
    ("setup", "has_ipv6", "answers"),
    [
        ("true", True, ["200", "200"]),
        ("ip address del 127.0.0.1/8 dev lo", True, ["none", "200"]),
        ("ip address del ::1/128 dev lo", True, ["200", "none"]),
        ("true", False, ["200", "none"]),
    ],
    ids=["dual-stack", "ipv6", "ipv4", "kernel-without-ipv6"],
)
def test_port_alone_is_served_on_every_family_that_there_is(
    setup, has_ipv6, answers, tmp_path, forbid
):
    prefix = ["unshare", "--net", "sh", "-c", f'ip link set lo up && {setup} && exec "$@"', "-"]
    prefix += [] if has_ipv6 else [forbid, "ipv6"]
    flags = ["-o", tmp_path / "out", "--listen", ":9464", "--engine", "remote"]
    with agent(tmp_path, *flags, prefix=prefix) as running:
        probe = [sys.executable, "-ISc", PROBE, "9464", "127.0.0.1", "::1"]
        command = ["nsenter", f"--net=/proc/{running.pid}/ns/net", *probe]
        assert subprocess.check_output(command, text=True, timeout=PATIENCE).split() == answers


def test_what_cannot_work_is_refused_at_the_start(tmp_path):
    def start(*flags):
        return run("agent", "--spool", tmp_path / "spool", *flags, prefix=OWN_NAMESPACE)

    url = "http://127.0.0.1:1"
    assert_refused(start("--otlp", "collector:4318"), "needs a URL", "did not start")
    assert_refused(start("--otlp", url, "--otlp-credentials", tmp_path / "no"), "No such file")
    assert_refused(start("--otlp", url, "--listen", "name:1"), "IPV4:PORT", status=2)
    (tmp_path / "spool").chmod(0o755)
    assert_refused(start("--otlp", url), "other users can enter")
