"""pitviper-push gives each receiver every sample once, within its limits and by its rules."""

import base64
import email.utils
import os
import subprocess
import time

import pytest

from driving import assert_refused, run
from harness.process import PITVIPER
from harness.recordings import ACTIVE, SECOND, Builder
from receivers import each_receiver, needs_decoders, receiver

pytestmark = needs_decoders

CONTAINER = {"container_id": "ab" * 32, "container_name": "web", "pod": "p", "namespace": "shop"}


def push(*arguments, **variables):
    environment = {**os.environ, "no_proxy": "*", **variables}
    return run(*arguments, program=PITVIPER.with_name("pitviper-push"), env=environment)


def recording(path, stacks, age=0, **tags):
    """Two processes alike and a third, in each of which every stack is sampled twice."""
    builder = Builder("cpu", started=time.time_ns() - age * SECOND)
    tags = {"process_name": "python3", **tags}
    processes = [builder.process(pid, "secret", **tags) for pid in (5, 6)]
    processes.append(builder.process(7, "secret", process_name="nginx"))
    threads = [builder.thread(process, 10 + process, "t") for process in processes]
    builder.run(2, *((thread, stack, ACTIVE) for thread in threads for stack in stacks))
    path.write_bytes(builder.finish())
    return path


@pytest.fixture
def small(tmp_path):
    return recording(tmp_path / "a.pitviper", ["main:1;work:2;memcpy@libc.so;tick@kernel"])


@each_receiver
def test_processes_alike_are_one_series_with_their_labels(kind, tmp_path):
    hostile = "a\n</b>é" + "x" * 3000
    file = recording(tmp_path / "a", ["main:1;[gc]"], application=hostile, **CONTAINER)
    with receiver() as server:
        result = push(f"--{kind}", f"{server.url}/prefix/", file)
        requests = server.requests()
    assert (result.returncode, result.stderr) == (0, "")
    assert [(r["stacks"], r["period"]) for r in requests] == [
        ({"main;[gc]": count}, SECOND // 100) for count in (4, 2)
    ]
    keys = {
        "pyroscope": "service_name process_name application container_id container_name pod "
        "namespace __name__",
        "otlp": "service.name process.executable.name pitviper.application container.id "
        "container.name k8s.pod.name k8s.namespace.name",
    }[kind].split()
    values = ["web", "python3", hostile[:511], *CONTAINER.values(), "process_cpu"]
    assert requests[0]["labels"] == dict(zip(keys, values))
    assert requests[1]["labels"][keys[0]] == "nginx"


@each_receiver
@pytest.mark.parametrize(("count", "width"), [(16001, 1), (700, 4000)], ids=["many", "large"])
def test_profile_is_split_to_fit_and_no_part_looks_like_a_replica(kind, count, width, tmp_path):
    names = [f"f{number}".ljust(width, "_") for number in range(count)]
    file = recording(tmp_path / "a", [f"{name}:1" for name in names])
    with receiver() as server:
        assert push(f"--{kind}", server.url, file).returncode == 0
        requests, stacks = server.requests(), server.stacks()
    assert stacks == dict.fromkeys(names, 6)
    assert {request["status"] for request in requests} == {200}
    assert len({(str(r["labels"]), r["time"] // 10**6) for r in requests}) == len(requests) > 2


@each_receiver
def test_receiver_with_a_lower_limit_is_sent_smaller_parts(kind, tmp_path):
    names = [os.urandom(20).hex() for _ in range(1000)]
    file = recording(tmp_path / "a", [f"{name}:1" for name in names])
    with receiver(body_limit=10000) as server:
        assert push(f"--{kind}", server.url, file).returncode == 0
        assert server.stacks() == dict.fromkeys(names, 6)


@pytest.mark.parametrize(
    ("kind", "retried", "refused"),
    [("pyroscope", [429, 500, 503], [400, 401]), ("otlp", [429, 502, 504], [200, 302, 400, 500])],
)
def test_only_what_the_protocol_says_is_retried(kind, retried, refused, small):
    # Each run sends two series.
    answers = [answer for status in retried for answer in ([status, {}], None, None)]
    answers += [answer for status in refused for answer in ([status, {"Location": "/"}], None)]
    with receiver(answers=answers) as server:
        for status in retried:
            result = push(f"--{kind}", server.url, small)
            assert result.returncode == 0
            assert f"sent again: status {status}: as scripted \\x1b[0m\n" in result.stderr
        for status in refused:
            result = push(f"--{kind}", server.url, small)
            assert_refused(result, "not uploaded whole")
            assert f"which is lost: status {status}" in result.stderr
        assert len(server.requests()) == len(answers)


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(form, small):
    until = time.time() + 1 if form == "seconds" else int(time.time()) + 3
    value = 1 if form == "seconds" else email.utils.formatdate(until, usegmt=True)
    with receiver(answers=[[503, {"Retry-After": value}]]) as server:
        assert push("--otlp", server.url, small).returncode == 0
        assert len(server.accepted()) == 2
    # libcurl counts in whole seconds of a coarse clock.
    assert time.time() >= until - 0.1


def test_profile_past_the_receivers_age_is_refused_with_its_words(tmp_path):
    with receiver() as server:
        result = push("--pyroscope", server.url, recording(tmp_path / "a", ["f:1"], age=7200))
    assert result.returncode == 1
    assert result.stderr.count("outside the ingestion window") == 1


def test_credentials_come_from_a_file_or_the_environment(small, tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbf# ours\r\n\r\nBasic me:p w \r\nX-Key:  k\r\n")
    variables = {"PITVIPER_OTLP_CREDENTIALS": "bearer t", "PITVIPER_PYROSCOPE_CREDENTIALS": "x"}
    with receiver() as server:
        push("--pyroscope", server.url, "--credentials", tmp_path / "secret", small)
        push("--otlp", server.url, "--tenant", "team", small, **variables)
        first, _, second, _ = (request["headers"] for request in server.accepted())
    assert first["Authorization"] == "Basic " + base64.b64encode(b"me:p w").decode()
    assert first["X-Key"] == "k"
    assert (second["Authorization"], second["X-Scope-OrgID"]) == ("Bearer t", "team")


@pytest.mark.parametrize("secret", ["hunter2", "me:hunter2", "X-Key: hunter2\rX-Other: 1"])
def test_bad_credentials_are_refused_and_not_shown(secret, small):
    result = push("--otlp", "http://127.0.0.1:1", small, PITVIPER_OTLP_CREDENTIALS=f"\n{secret}")
    assert_refused(result, "line 2 of the credentials")
    assert "hunter2" not in result.stderr


def test_bad_addresses_are_refused(small):
    assert_refused(push("--otlp", "file:///dev/null", small), "https://", status=2)
    assert_refused(push("--otlp", "http://me:pw@127.0.0.1:1", small), "any user", status=2)
    assert "control" in push("--otlp", "http://127.0.0.1:1", "--tenant", "a\nb: c", small).stderr


def test_certificate_is_verified(small, tmp_path):
    pem = tmp_path / "server.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", *key, *names, "-out", pem]
    subprocess.run(command, check=True, capture_output=True)
    with receiver(certificate=str(pem)) as server:
        command = [PITVIPER.with_name("pitviper-push"), small, "--pyroscope"]
        for wrong in (["https://127.0.0.1"], ["https://localhost", "--ca-file", pem]):
            wrong[0] += f":{server.port}"
            with subprocess.Popen([*command, *wrong], stderr=subprocess.PIPE, text=True) as doubter:
                assert "certificate" in doubter.stderr.readline()
                doubter.terminate()
        assert server.requests() == []
        push("--pyroscope", f"https://127.0.0.1:{server.port}", "--ca-file", pem, small)
        assert server.stacks() == {"main;work;memcpy;tick": 6}
