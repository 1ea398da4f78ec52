"""pitviper-push gives each receiver every sample once, within its limits and by its rules."""

import base64
import email.utils
import os
import re
import subprocess
import time

import pytest

from driving import assert_refused, run
from harness import pprof, weighted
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
        result = push(f"--{kind}", f"{server.url}/pyroscope/", file)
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
    assert (
        requests[0]["values"]
        == {
            "pyroscope": {
                "process_cpu:samples:count:cpu:nanoseconds": 4,
                "process_cpu:cpu:nanoseconds:cpu:nanoseconds": 4 * SECOND // 100,
            },
            "otlp": {"samples:count:cpu:nanoseconds": 4},
        }[kind]
    )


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
    [("pyroscope", [429, 500, 503], [400]), ("otlp", [429, 502, 504], [200, 400, 500])],
)
def test_only_what_the_protocol_says_is_retried(kind, retried, refused, small):
    # Each run sends two series.
    answers = [answer for status in retried for answer in ([status, {}], None, None)]
    answers += [answer for status in refused for answer in ([status, {}], None)]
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


HTML = {"Content-Type": "text/html; charset=utf-8"}
SIGN_IN = "<!doctype html><title>\n Sign in </title><form>"


@each_receiver
def test_only_the_receivers_own_answer_counts_as_delivered_or_refused(kind, small):
    own = {"pyroscope": "application/proto", "otlp": "application/x-protobuf"}[kind]
    cases = {
        "200 with text/html; charset=utf-8: Sign in (that is no receiver's": [200, HTML, SIGN_IN],
        "200 with text/html": [200, HTML, ""],
        '200 with application/json: {"ok": 1}': [
            200,
            {"Content-Type": "application/json"},
            '{"ok": 1}',
        ],
        "200: OK": [200, {}, "OK"],
        f"200 with {own}": [200, {"Content-Type": own}, SIGN_IN],
        "204": [204, {}, ""],
        "302": [302, {"Location": "/"}, ""],
        "400: Sign in": [400, HTML, SIGN_IN],
        "401: as scripted": [401, {}],
    }
    with receiver(answers=[case for case in cases.values() for _ in range(2)]) as server:
        for words in cases:
            result = push(f"--{kind}", server.url, small)
            assert_refused(result, "not uploaded whole")
            assert f"which is kept: status {words}" in result.stderr
        assert len(server.requests()) == 2 * len(cases)


def test_receiver_that_cannot_read_profiles_is_told_apart_and_misreads_nothing(small, tmp_path):
    labelled = weighted.Builder(started=time.time_ns())
    place = labelled.thread(labelled.process(10, "server", process_name="shop"), 10, ""), "main:1"
    labelled.sample(0, place, 3, {}, (labelled.labels({"request": "GET /"}), 0))
    (tmp_path / "labelled").write_bytes(labelled.finish())
    remedies = {
        "collector-0.147": "need Collector 0.148 or Pyroscope 1.20",
        "pyroscope-1.19": "need Collector 0.148 or Pyroscope 1.20",
        "collector-without-profiles": "--feature-gates=service.profilesSupport",
    }
    with receiver() as server:
        for product, remedy in remedies.items():
            result = push("--otlp", f"{server.url}/{product}", small, tmp_path / "labelled")
            assert_refused(result, "2 of 2 files")
            assert "which is kept" in result.stderr and remedy in result.stderr
        assert [request for request in server.requests() if request["status"] == 200] == []
        assert push("--otlp", server.url, tmp_path / "labelled").returncode == 0
        assert server.stacks() == {"main": 3}


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(form, small):
    until = time.time() + 1 if form == "seconds" else int(time.time()) + 3
    value = 1 if form == "seconds" else email.utils.formatdate(until, usegmt=True)
    with receiver(answers=[[503, {"Retry-After": value}]]) as server:
        assert push("--otlp", server.url, small).returncode == 0
        assert len(server.accepted()) == 2
    # libcurl counts in whole seconds of a coarse clock.
    assert time.time() >= until - 0.1


@each_receiver
def test_file_that_is_too_old_or_damaged_is_named_and_stops_no_other(kind, small, tmp_path):
    old = recording(tmp_path / "old", ["f:1"], age=7200)
    (tmp_path / "damaged").write_bytes(b"\x89pitviper, but no more")
    (tmp_path / "last_profile.pitviper").symlink_to(small.name)
    files = [old, tmp_path / "damaged", tmp_path / "absent", *tmp_path.glob("*.pitviper")]
    with receiver() as server:
        result = push(f"--{kind}", f"{server.url}/pyroscope", *files)
        assert server.stacks() == {"main;work;memcpy;tick": 6}
    assert_refused(result, "3 of 4 files were not uploaded whole")
    assert result.stderr.count("status 400: outside the ingestion window\n") == 1
    assert re.findall(r"/([\w.]+)' was not uploaded whole", result.stderr) == [
        path.name for path in files[:3]
    ]


def test_series_over_a_limit_holds_up_no_other_and_is_given_up(tmp_path):
    files = [recording(tmp_path / f"{number}", [f"f{number}:1"]) for number in range(8)]
    with receiver() as server:
        server.fail(python3=429)
        result = push("--otlp", f"{server.url}/pyroscope-2.1", *files)
        statuses = [request["status"] for request in server.requests()]
        assert server.stacks() == {f"f{number}": 2 for number in range(8)}
    assert statuses[:9] == [500] + [200] * 8
    assert len(statuses) <= 9 + 4 + 8
    assert_refused(result, "8 of 8 files")
    assert result.stderr.count("of 'python3', which will be sent again") == 1


def test_stream_is_read_once_and_retried(small):
    command = [PITVIPER.with_name("pitviper-push"), "-", recording(small.with_name("b"), ["f:1"])]
    with receiver(answers=[[503, {}]]) as server:
        options = {"input": small.read_bytes(), "env": {"no_proxy": "*"}, "capture_output": True}
        subprocess.run([*command, "--otlp", server.url], check=True, **options)
        assert server.stacks() == {"main;work;memcpy;tick": 6, "f": 6}


def foreign(path, written, values, period):
    """None says when it was sampled."""
    file = pprof.Profile(*values, period=period)
    file.function(1, "work", "main.go")
    file.location(1, (1, 7))
    file.sample([1], values.values())
    path.write_bytes(file.encode())
    os.utime(path, ns=(0, written))
    return path


FOREIGN = {
    "memory:{}:space:bytes": (
        {"alloc_objects/count": 9, "inuse_space/bytes": 4096},
        ("space/bytes", 524288),
    ),
    "goroutine:{}:goroutine:count": ({"goroutine/count": 3}, ("goroutine/count", 1)),
    "delay:{}:delay:nanoseconds": (
        {"contentions/count": 2, "delay/nanoseconds": 7001},
        ("contentions/count", 1),
    ),
    "process_cpu:{}:cpu:nanoseconds": ({"samples/count": 5, "cpu-time/nanoseconds": 123}, None),
}


def test_pprof_files_of_other_profilers_arrive_with_their_values(tmp_path):
    written = (int(time.time()) - 60) * SECOND
    files = [
        foreign(tmp_path / f"{i}.pb", written, *each) for i, each in enumerate(FOREIGN.values())
    ]
    with receiver() as server:
        for kind in ("pyroscope", "otlp"):
            result = push(f"--{kind}", server.url, "--service-name", "shop", *files)
            assert result.returncode == 0, result.stderr
        requests = server.accepted()
    expected = [
        (template, {name.replace("/", ":"): amount for name, amount in values.items()})
        for template, (values, _) in FOREIGN.items()
    ]
    assert [request["values"] for request in requests] == [
        *({t.format(n.replace("-", "_")): a for n, a in values.items()} for t, values in expected),
        *({f"{name}:{name}": amount for name, amount in values.items()} for _, values in expected),
    ]
    assert [r["time"] - written for r in requests] == [n * 10**6 for n in range(len(files))] * 2
    assert requests[0]["labels"] == {
        "__name__": "memory",
        "__delta__": "false",
        "service_name": "shop",
    }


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


def test_colon_after_a_scheme_is_read_as_it_was_meant(small):
    basic = "Basic " + base64.b64encode(b"me:pw").decode()
    lines = dict.fromkeys(["Bearer: abc", "bearer:abc", "Bearer : abc"], "Bearer abc")
    lines |= {"Basic: me:pw": basic, "Authorization: Bearer abc": "Bearer abc"}
    with receiver() as server:
        for line, meant in lines.items():
            push("--otlp", server.url, small, PITVIPER_OTLP_CREDENTIALS=line)
            headers = server.requests()[-1]["headers"]
            assert headers["Authorization"] == meant
            assert not {"bearer", "basic"} & {name.lower() for name in headers}
        assert len(server.requests()) == 2 * len(lines)


@pytest.mark.parametrize(
    "secret", ["hunter2", "Bearer:", "Basic: hunter2", "me:hunter2", "X-Key: hunter2\rX-Other: 1"]
)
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
