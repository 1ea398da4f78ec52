import fcntl
import functools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import matrix
from containing import own_cgroup
from driving import compile_c, engine_flags, run
from harness import interpreters
from harness.host import Host
from harness.process import PATIENCE, PITVIPER, TARGETS
from hosting import Scale


@pytest.hookimpl(tryfirst=True)  # before -m is applied
def pytest_collection_modifyitems(items):
    matrix.keep_chosen_series(items)
    matrix.mark_the_matrix(items)
    if interpreters.IS_STOCK:
        matrix.keep_displaced(items)
    # Among the others, each of them would make the other worker's next test run alone too.
    items.sort(key=is_alone)


def is_alone(item):
    return item.get_closest_marker("alone") is not None


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """While a test that is marked `alone` runs, no other worker runs a test or a fixture."""
    if not hasattr(item.config, "workerinput"):
        yield
        return
    folder = Path(item.config.option.basetemp).parent
    with open(folder / "cpus.lock", "w") as cpus:
        # Without a queue, shared locks could follow each other for ever.
        with open(folder / "queue.lock", "w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(cpus, fcntl.LOCK_EX if is_alone(item) else fcntl.LOCK_SH)
        yield
        # A child that was forked meanwhile would keep it.
        fcntl.flock(cpus, fcntl.LOCK_UN)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"


@pytest.fixture(autouse=True)
def time_limit():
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


@pytest.fixture
def assert_weight():
    return Scale().assert_weight


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    compile_c("burner.c", folder / "burner", "-O1")
    return folder


@pytest.fixture
def cgroup():
    """Ask for it before `host`, whose processes must end first."""
    with own_cgroup() as folder:
        yield folder
