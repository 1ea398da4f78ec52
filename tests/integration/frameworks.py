"""--requests on real servers and frameworks under load, against what each application logs.

Run by `make test-apps`, on Debian's releases and on those of `tools/install-matrix frameworks`.
"""

import contextlib
import http.client
import itertools
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from driving import run
from harness import interpreters
from harness.labelled import Profile
from harness.process import PATIENCE, TARGETS, Target, wait_until

RECENT = interpreters.CACHE / "frameworks" / "bin" / "python"
ROUTES, CLIENTS = 6, 8
# With eBPF the first few milliseconds have no labels, so a recording must be far longer.
SECONDS, RATE = 4, 500
SECRET = "hunter2"
GUNICORN = "-m gunicorn --log-level error -b fd://{fd}"
SERVERS = {
    "django,gunicorn": f"{GUNICORN} routed:django()",
    "django,threads": f"{GUNICORN} --threads 4 routed:django()",
    "django,uvicorn": "-m routed uvicorn django_asgi {fd}",
    "flask,gunicorn,gevent": f"{GUNICORN} -k gevent routed:flask()",
    "flask,gevent": "-m routed gevent flask {fd}",
    "fastapi,uvicorn": "-m routed uvicorn fastapi {fd}",
    "starlette,uvicorn": "-m routed uvicorn starlette {fd}",
    "aiohttp": "-m routed aiohttp aiohttp {fd}",
    "celery": "-m routed celery",
}


@pytest.fixture(params=["debian", "recent"])
def release(request):
    if request.param == "debian":
        return interpreters.system().path
    return RECENT if RECENT.exists() else pytest.skip("needs tools/install-matrix frameworks")


def fetch(port, client, is_over):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    for index in itertools.count(client):
        if is_over.is_set():
            return
        number = index % ROUTES
        path = f"/shop/{number}/{index % 20}?key={SECRET}"
        headers = {f"X-Key-{count}": SECRET for count in range(index % 5)}
        connection.request(["GET", "POST"][number % 2], path, headers=headers)
        assert connection.getresponse().read() == b"done"


@contextlib.contextmanager
def under_load(python, command, log):
    environment = {"LOG": log, "PYTHONPATH": f"{TARGETS}:{TARGETS / 'applications'}"}
    is_over = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = [python, *command.format(fd=listener.fileno()).split()]
        with (
            Target(words, env=environment, pass_fds=[listener.fileno()]) as server,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            port = listener.getsockname()[1]
            clients = [
                pool.submit(fetch, port, n, is_over) for n in range(CLIENTS * ("{fd}" in command))
            ]
            try:
                wait_until(lambda: len(logged(log)) == ROUTES, "every route has been asked for")
                yield server.pid
            finally:
                is_over.set()
            for client in clients:
                client.result()


def logged(log):
    """What each function has worked for."""
    pairs = {tuple(line.split(" ", 1)) for line in log.read_text().split("\n")[:-1]}
    assert len(pairs) == len(dict(pairs))
    return dict(pairs)


def assert_true(title, found):
    labelled = found.right + found.wrong.total()
    due = labelled + found.missing.total()
    print(f"{title}: {labelled} of {due} labelled, {found.wrong.total()} wrong")
    assert labelled >= 0.98 * due > 0 and found.right >= 0.999 * labelled, found


@pytest.mark.alone
@pytest.mark.parametrize("name", SERVERS)
def test_samples_have_the_request_that_the_application_logs(release, name, tmp_path):
    log = tmp_path / "log"
    log.touch()
    with under_load(release, SERVERS[name], log) as pid:
        for engine in "bpf", "remote":
            flags = ("--engine", engine, "-d", SECONDS, "-r", RATE, "-f", "stacks", "--requests")
            result = run("record", "-s", "-p", pid, "-o", tmp_path / engine, *flags)
            assert result.returncode == 0 and "no labels from" not in result.stderr, result.stderr
    requests = logged(log)
    spans = {function: function.replace("page_", "span ") for function in requests}
    traces = {f"page_{number}": f"{number + 1 << 100:032x}" for number in range(ROUTES)}
    for engine in "bpf", "remote":
        profile = Profile(tmp_path / engine)
        print(f"{engine}: {profile.losses['labels_unconfirmed']} unconfirmed")
        assert SECRET not in (tmp_path / engine).read_text()
        assert_true(engine, profile.compare("request", requests.get))
        if release == RECENT:
            assert_true("  span", profile.compare("span", spans.get))
            assert_true("  trace", profile.compare("trace_id", traces.get))
        # Before the router has run, a request has its path.
        methods = ["GET", "POST"] * ROUTES
        paths = {f"{methods[n]} /shop/{n}/{item}" for n in range(ROUTES) for item in range(20)}
        assert set(profile.values("request")) <= {*requests.values(), *paths}
