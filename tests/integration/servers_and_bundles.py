"""Python inside a web server, or bundled into one file. Run by `make test-apps`."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import urllib.request

import pytest

from driving import NOBODY, dump, each_engine, functions, record, run
from harness import interpreters
from harness.html_report import read_report, sources_of
from harness.process import PATIENCE, TARGETS, Target, wait_until
from harness.stacks import names

SCRIPT = TARGETS / "applications" / "hosted.py"
APACHE_MODULES = "/usr/lib/apache2/modules"


def assert_is_read(told, first_pid):
    """By its own pid, with native frames, and as a descendant of the first process."""
    expected = told["functions"]
    wait_until(lambda: functions(dump(told["pid"])[told["tid"]]) == expected, "it is at work")
    native = dump(told["pid"], "--native")[told["tid"]]["frames"]
    assert [frame["name"] for frame in native if not frame["module"]] == expected
    recording = record("-s", "-p", first_pid, "-d", 0.5)
    busy = {tuple(names(stack)) for stack in recording.stacks if "work" in names(stack)}
    assert {stack[-len(expected) :] for stack in busy} == {tuple(expected[::-1])}
    assert recording.bad_stacks == 0


@contextlib.contextmanager
def request(port):
    """Gives what the application tells, and keeps the request open."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/", timeout=PATIENCE) as response:
        yield json.loads(response.readline())


@each_engine
@pytest.mark.parametrize(
    "options", [[], ["--threads", 2, "--lazy-apps"]], ids=["forked", "threads"]
)
def test_uwsgi_worker_is_read(options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["uwsgi", "--plugin", "python3", "--master", "--processes", 2, *options]
        command += ["--wsgi-file", SCRIPT, "--http-socket", f"fd://{listener.fileno()}"]
        with (
            Target(command, pass_fds=[listener.fileno()]) as server,
            request(listener.getsockname()[1]) as told,
        ):
            assert_is_read(told, server.pid)


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@each_engine
@pytest.mark.parametrize("mode", ["embedded", "daemon"])
def test_mod_wsgi_process_is_read(mode, public, tmp_path):
    """It runs the application in a subinterpreter, on one of its own threads."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    lines = [
        *(
            f"LoadModule {name}_module {APACHE_MODULES}/mod_{name}.so"
            for name in ("mpm_event", "authz_core", "wsgi")
        ),
        *(f"Listen 127.0.0.1:{port}", "ServerName localhost", "StartServers 1"),
        *(f"PidFile {tmp_path}/pid", f"ErrorLog {tmp_path}/log", f"DefaultRuntimeDir {tmp_path}"),
        *([f"User #{NOBODY}", f"Group #{NOBODY}"] if os.geteuid() == 0 else []),
        f"WSGISocketPrefix {public}/wsgi",
        *(["WSGIDaemonProcess site", "WSGIProcessGroup site"] if mode == "daemon" else []),
        f"WSGIScriptAlias / {public}/applications/{SCRIPT.name}",
    ]
    (tmp_path / "conf").write_text("\n".join(lines))
    with Target(["/usr/sbin/apache2", "-DFOREGROUND", "-d", tmp_path, "-f", "conf"]) as server:
        wait_until(lambda: accepts(port), "Apache listens")
        with request(port) as told:
            assert_is_read(told, server.pid)


def bundler(name):
    path = interpreters.CACHE / "bundlers" / name / "bin" / name
    return path if path.exists() else pytest.skip("needs tools/install-matrix bundlers")


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    command = [bundler("pyinstaller"), "--onefile", "--log-level", "WARN", SCRIPT]
    environment = {**os.environ, "PYINSTALLER_CONFIG_DIR": str(folder)}
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return folder / "dist" / SCRIPT.stem


@each_engine
def test_pyinstaller_file_is_read(frozen, tmp_path):
    with Target([frozen], env={"TMPDIR": str(tmp_path)}) as target:
        assert_is_read(target.report(), target.pid)


def test_pex_has_its_source(tmp_path):
    pex = bundler("pex")
    (tmp_path / "source").mkdir()
    shutil.copy(SCRIPT, tmp_path / "source")
    environment = {"PEX_ROOT": str(tmp_path / "root"), "PATH": f"{pex.parent}:/usr/bin:/bin"}
    command = [pex, "--sources-directory", "source", "--entry-point", "hosted:main", "-o", "a.pex"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    with Target([tmp_path / "a.pex"], env=environment) as target:
        told = target.report()
        result = run("record", "-p", told["pid"], "-d", 0.3, "-o", tmp_path / "out.html")
    assert result.returncode == 0, result.stderr
    sources = sources_of(read_report(tmp_path / "out.html"))
    [text] = [text for path, text in sources.items() if path.endswith("/hosted.py")]
    assert text == SCRIPT.read_text()
