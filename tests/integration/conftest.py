import collections
import fcntl
import functools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from containing import own_cgroup
from driving import compile_c, engine_flags, every_build, run
from harness import interpreters
from harness.host import Host
from harness.process import PATIENCE, PITVIPER, TARGETS


def python_of(item):
    return item.callspec.params.get("python") if hasattr(item, "callspec") else None


def pytest_collection_modifyitems(items):
    if interpreters.IS_STOCK:
        keep_what_the_matrix_displaces(items)
    keep_chosen_series(items)


def keep_what_the_matrix_displaces(items):
    """What a machine without the matrix runs, and one with it does not."""
    displaced = interpreters.displaced()
    items[:] = [
        item
        for item in items
        if python_of(item) in displaced and every_build.mark not in item.own_markers
    ]


def keep_chosen_series(items):
    """$PITVIPER_SERIES, such as "3.9 3.12", runs each test on just those Pythons.

    A test that is for none of them still runs, on the last of its own.
    """
    chosen = {interpreters.series(name) for name in os.environ.get("PITVIPER_SERIES", "").split()}
    if not chosen:
        return

    own = collections.defaultdict(list)
    for item in items:
        own[item.function].append(python_of(item))
    items[:] = [
        item
        for item in items
        if python_of(item) in (chosen.intersection(own[item.function]) or own[item.function][-1:])
    ]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """A test that is marked `alone` has the CPUs to itself."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    is_alone = request.node.get_closest_marker("alone")
    with open(folder / "floor", "w") as floor:
        # Without a queue, shared turns could follow each other for ever.
        with open(folder / "queue", "w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(floor, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        yield
        fcntl.flock(floor, fcntl.LOCK_UN)


@pytest.fixture(autouse=True)
def time_limit(turn):
    def give_up(*_):
        raise TimeoutError("the test hangs")

    signal.signal(signal.SIGALRM, give_up)
    # It repeats, as cleaning up after a hang may hang too.
    signal.setitimer(signal.ITIMER_REAL, 2 * PATIENCE, 5)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


@functools.cache
def refusal_of_bpf():
    result = run("record", "--engine", "bpf", "-o", os.devnull, "--", "true")
    return result.stderr if "eBPF cannot be used" in result.stderr else None


@pytest.fixture(autouse=True)
def engine(request):
    name = getattr(request, "param", None)
    if name == "bpf" and refusal_of_bpf():
        # A program that the kernel finds fault with is ours to mend.
        assert "verifier" not in refusal_of_bpf()
        pytest.skip(refusal_of_bpf())
    engine_flags[:] = ["--engine", name] if name else []
    yield name
    engine_flags.clear()


@pytest.fixture(scope="session")
def public():
    """A folder that any user can read, with copies of pitviper and the targets."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(TARGETS, folder, dirs_exist_ok=True)
        shutil.copy(PITVIPER, folder)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield folder


@pytest.fixture(scope="session", autouse=True)
def helpers_library(public):
    os.environ["HELPERS"] = str(compile_c("helpers.c", public / "helpers.so", "-shared", "-fPIC"))
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    # A shell's background job or nohup ignores these, and so would every target.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    # Under sudo, pitviper would launch programs as the user who ran the tests.
    os.environ.pop("SUDO_UID", None)


@pytest.fixture
def python():
    """For what does not depend on the version."""
    return interpreters.system()


@pytest.fixture(scope="session")
def container():
    """The start of a command that runs the rest in its own PID, mount and user namespaces."""
    prefix = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if subprocess.run([*prefix, "true"], check=False).returncode:
        pytest.skip("needs user namespaces")
    return prefix


@pytest.fixture
def two_cpus():
    """Options that keep a target and pitviper apart, so that the target runs while it is read."""
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    return [{"preexec_fn": lambda cpu=cpu: os.sched_setaffinity(0, [cpu])} for cpu in cpus[:2]]


@pytest.fixture
def host():
    """For the agent, which is never run on the real one."""
    if refusal_of_bpf():
        pytest.skip(refusal_of_bpf())
    with Host() as host:
        yield host


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    compile_c("burner.c", folder / "burner", "-O1")
    compile_c("forbid.c", folder / "forbid")
    return folder


@pytest.fixture
def cgroup():
    """Ask for it before `host`, whose processes must end first."""
    with own_cgroup() as folder:
        yield folder
