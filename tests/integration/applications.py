"""Real applications, profiled as their operators would. Run by `make test-apps`.

With $APPS_FULL, each does more work, and is also profiled without --subprocesses.
"""

import collections
import functools
import http.client
import json
import math
import os
import re
import signal
import socket
import subprocess
import types
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest

from driving import each_engine, engine_flags, start_recording
from harness import interpreters
from harness.process import PITVIPER, TARGETS, Target
from harness.stacks import names, parse_collapsed

IS_FULL = bool(os.environ.get("APPS_FULL"))
SCALE = 5 if IS_FULL else 1
FLAGS = {"family": "-s", "family,native": "-s --native"}
if IS_FULL:
    FLAGS |= {"one": "", "one,native": "--native"}
FOLDER = TARGETS / "applications"
PYTHON = interpreters.system().path
RATE = 250
LONGEST_RUN = 900
LOSS_LIMIT = 0.001
# These tell how busy the machine is: pitviper, its timer or a thread to be read got no CPU.
LATENESS = ("missed_ticks", "throttled", "not_unwound", "approximate")
# Such a sample has all its Python frames, and lacks some native ones.
GAP = "unwind_failed"
GAP_LIMIT = 0.005

# None uses more of the network than loopback.
CPYTHON_TESTS = ["test_thread", "test_asyncio.test_unix_events"]
MORE_CPYTHON_TESTS = [
    *("test_signal", "test_threadsignals", "test_threading", "test_fork1", "test_wait4"),
    *("test_subprocess", "test_asyncio.test_subprocess", "test_asyncio.test_locks"),
]
SUMMARY = re.compile(r"\nHottest lines:\n.*\nWrote raw output to \S+\n", re.DOTALL)


@pytest.fixture(autouse=True)
def time_limit():
    """Each command has its own."""


@pytest.fixture(autouse=True)
def unbuffered_output(monkeypatch):
    """Such a stream drops the rest of a write that is cut short, so any harm shows."""
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")


@dataclass
class Outcome:
    result: object
    workers: set  # the processes that ran a function named `work`
    errors: str  # pitviper's standard error, which a launched program shares


def launch(command, flags, folder):
    profiler = [PITVIPER, "record", *engine_flags, *flags, "--"] if flags else []
    words = [str(word) for word in (*profiler, *command)]
    options = {"cwd": folder, "stdin": subprocess.DEVNULL, "timeout": LONGEST_RUN}
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def run_job(script, size, flags, folder):
    result = launch([PYTHON, FOLDER / script, size], flags, folder)
    assert result.returncode == 0, result.stderr
    printed = json.loads(result.stdout)
    return Outcome(printed["result"], set(printed["workers"]), result.stderr)


def fetch(port, number):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=LONGEST_RUN)
    connection.request("GET", f"/{number}")
    with connection.getresponse() as response:
        assert response.status == 200
        body = response.read()
    connection.close()
    return body, int(response.headers["Worker"])


def serve(arguments_for, requests, flags):
    """pitviper attaches to a server that is up, and Ctrl-C ends it once the load is over."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        get = functools.partial(fetch, listener.getsockname()[1])
        command = [PYTHON, *arguments_for(listener.fileno())]
        with Target(command, pass_fds=[listener.fileno()], cwd=FOLDER) as server:
            worker = get(0)[1]
            # On its own, only a worker is worth profiling, until it is replaced.
            pid = server.pid if "-s" in flags else worker
            profiler = flags and start_recording(pid, flags[1], *flags[2:])
            with ThreadPoolExecutor(4) as clients:
                bodies, workers = zip(*clients.map(get, range(requests)))
            errors = ""
            if profiler:
                profiler.send_signal(signal.SIGINT)
                errors = profiler.communicate(timeout=LONGEST_RUN)[1]
                assert profiler.returncode == 0, errors
                errors = re.sub(r".*, layout from .*\n", "", errors)  # which -v asked for
    return Outcome(bodies, {pid for pid in workers if workers.count(pid) >= 50}, errors)


def django(flags, folder):
    recycling = ("-w", 2, "--max-requests", 100 * SCALE, "--log-level", "warning")
    arguments = ("-m", "gunicorn", *recycling, "shop", "--bind")
    return serve(lambda fd: (*arguments, f"fd://{fd}"), 500 * SCALE, flags)


def uvloop(flags, folder):
    return serve(lambda fd: ("gateway.py", fd), 1000 * SCALE, flags)


def pandas(flags, folder):
    return run_job("sales.py", 16 * SCALE, flags, folder)


def pytorch(flags, folder):
    return run_job("training.py", 3 * SCALE, flags, folder)


def cpython(flags, folder):
    tests = CPYTHON_TESTS + MORE_CPYTHON_TESTS * IS_FULL
    report = folder / "results.xml"
    result = launch([PYTHON, "-m", "test", "--junit-xml", report, *tests], flags, folder)
    verdicts = {
        case.get("name"): [part.tag for part in case if not part.tag.startswith("system-")]
        for case in ElementTree.parse(report).iter("testcase")
    }
    assert len(verdicts) > 100
    return Outcome((result.returncode, verdicts), set(), result.stderr)


@pytest.fixture(scope="session")
def unprofiled(tmp_path_factory):
    return functools.cache(lambda application: application((), tmp_path_factory.mktemp("plain")))


@functools.cache
def lines_by_function(path):
    """As Python's own compiler has them."""
    lines = collections.defaultdict(set)
    pending = [compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)]
    for code in pending:
        # An instruction without a line is shown at none, or at the function's first.
        lines[code.co_qualname] |= {0, code.co_firstlineno, *(row[2] for row in code.co_lines())}
        pending += [part for part in code.co_consts if isinstance(part, types.CodeType)]
    return lines


def false_frames(stacks):
    frames = {frame for stack in stacks for frame in stack if frame.file.endswith(".py")}
    frames = {frame for frame in frames if os.path.exists(frame.file)}
    assert frames
    return {
        frame for frame in frames if frame.line not in lines_by_function(frame.file)[frame.name]
    }


def processes_at_work(stacks):
    texts = (";".join(names(stack)) for stack in stacks if "work" in names(stack))
    return {int(re.findall(r"process (\d+):", text)[-1]) for text in texts}


def assert_at_most(count, expected):
    assert count <= expected + 5 * math.sqrt(expected)


@each_engine
@pytest.mark.filterwarnings("ignore:invalid escape sequence")  # in the source that is compiled
@pytest.mark.parametrize("flags", FLAGS.values(), ids=FLAGS)
@pytest.mark.parametrize("application", [cpython, pytorch, django, pandas, uvloop])
def test_application_is_unharmed_and_seen_whole(application, flags, engine, unprofiled, tmp_path):
    raw, stats = tmp_path / "profile.txt", tmp_path / "stats.json"
    output = ("-o", raw, "--stats", stats, "--full-filenames")
    outcome = application((*output, "-r", RATE, *flags.split()), tmp_path)
    stacks, counters = parse_collapsed(raw.read_text()), json.loads(stats.read_text())
    losses = {cause: count for cause, count in counters["losses"].items() if count}
    samples = counters["samples"]
    print(f"{application.__name__}, {engine} {flags}: {samples} samples, lost {losses}")

    assert outcome.result == unprofiled(application).result
    assert SUMMARY.sub("", outcome.errors) == unprofiled(application).errors
    assert not false_frames(stacks)
    if "-s" in flags.split():
        assert processes_at_work(stacks) >= outcome.workers
    lost = sum(count for cause, count in losses.items() if cause not in (*LATENESS, GAP))
    assert_at_most(losses.get(GAP, 0), samples * GAP_LIMIT)
    assert_at_most(lost, samples * LOSS_LIMIT)
