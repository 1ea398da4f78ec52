"""--requests and --label-var give each sample the labels of its own moment, or count it."""

import contextlib
import json
import os
import re

import pytest

from driving import (
    BRIEFLY,
    await_sleep,
    dump,
    each_engine,
    engine_flags,
    every_series,
    run,
    some_series,
    start_recording,
)
from episodes import episodes_of
from harness.labelled import Profile, by_page
from harness.process import PATIENCE, TARGETS, Target, wait_until

BOTH = ("--requests", "--label-var", "tenant")
SECRET = "hunter2"
with_labels = every_series(since=(3, 8))


def scene(python, *arguments, **options):
    return Target([python.path, TARGETS / "labelled.py", *arguments], **options)


def record_scene(python, path, arguments, *flags):
    """From its start to its end."""
    with scene(python, *arguments) as target:
        target.report()
        with start_recording(target.pid, path, *flags) as profiler:
            target.nudge()
            errors = profiler.communicate(timeout=PATIENCE)[1]
    assert profiler.returncode == 0, errors


def record(folder, *arguments):
    result = run("record", "-f", "stacks", "-o", folder / "profile", *arguments)
    assert result.returncode == 0, result.stderr
    return Profile(folder / "profile"), result.stderr


def assert_true(profile, key, expect):
    """Only a thread that was read as it moved may have a stack of one moment and labels of another,
    and that far less often than once in a thousand. A label that is missing has been counted."""
    found = profile.compare(key, expect)
    approximate = profile.losses["approximate"]
    assert found.wrong.total() <= min(approximate, 2), found
    assert found.missing.total() <= profile.losses["labels_unconfirmed"] + approximate, found
    assert found.right > found.missing.total() - approximate and found.right, found


@each_engine
@with_labels
def test_samples_and_waits_have_their_wsgi_request(python, tmp_path):
    path = tmp_path / "profile"
    record_scene(python, path, ("wsgi", 100), "-f", "stacks", "-r", 500, "--idle", *BOTH)
    profile = Profile(path)
    assert_true(profile, "request", by_page("GET /page/{}"))
    assert_true(profile, "tenant", by_page("tenant {}"))
    assert SECRET not in path.read_text()
    clients = [total for total in profile.totals if "send" in total.functions]
    assert not any(total.labels for total in clients)


@each_engine
@with_labels
def test_interleaved_tasks_their_children_and_executors_have_their_own_request(python, tmp_path):
    path = tmp_path / "profile"
    record_scene(python, path, ("asgi", 2000), "-f", "stacks", "-r", 1000, *BOTH)
    profile = Profile(path)
    assert_true(profile, "request", by_page("GET /page/{}"))
    assert_true(profile, "tenant", by_page("tenant {}"))
    assert SECRET not in path.read_text()


@contextlib.contextmanager
def stuck_tasks(python, count):
    with scene(python, "stuck_tasks", count) as target:
        told = target.report()
        await_sleep(target.pid, told["worker"])
        yield target.pid, told


def labels_of_page(number):
    return {"request": f"GET /page/{number}", "tenant": f"tenant {number}"}


@with_labels
def test_dump_has_the_labels_of_tasks_and_of_their_executor(python):
    with stuck_tasks(python, 5) as (pid, told):
        threads = dump(pid, "--tasks", *BOTH)
        only_variable = dump(pid, "--label-var", "tenant")
        text = run("dump", "-p", pid, "--tasks", "--requests").stdout
        plain = dump(pid, "--tasks")
    assert threads[told["worker"]]["labels"] == labels_of_page(0)
    assert only_variable[told["worker"]]["labels"] == {"tenant": "tenant 0"}
    assert "labels" not in threads[pid]
    found = {task["name"]: task["labels"] for task in threads[pid]["tasks"] if "labels" in task}
    expected = {name: labels_of_page(number) for number, name in enumerate(told["tasks"])}
    assert found == {**expected, "child": labels_of_page(1)}
    assert re.search(r'Task "child" \(suspended\)\n +\[request: GET /page/1\]\n', text)
    assert '"labels"' not in json.dumps(plain)
    merged = json.loads(
        run("dump", "--merge", "--json", input=json.dumps([*threads.values()])).stdout
    )
    for thread in merged:
        before = threads[thread["os_thread_id"]]
        assert thread.get("labels") == before.get("labels")
        assert [x.get("labels") for x in thread["tasks"]] == [
            x.get("labels") for x in before["tasks"]
        ]
    assert len(merged) == len(threads)


@each_engine
@some_series("3.9", "3.12", "3.14t")
def test_executor_stands_under_the_task_that_awaits_it(python, tmp_path):
    with stuck_tasks(python, 3) as (pid, _):
        profile, _ = record(tmp_path, "-p", pid, "--tasks", *BRIEFLY, *BOTH)
    own = {tuple(total.functions) for total in profile.totals if total.labels == labels_of_page(0)}
    task, worker = sorted(own, key=len)
    assert task[0] == "[task]" and task[-1] == "in_executor"
    assert worker[: len(task)] == task and "page_0" in worker
    assert set(profile.values("request")) == {f"GET /page/{number}" for number in range(3)}


@each_engine
def test_requests_that_are_alike_and_follow_each_other_are_told_apart(python, tmp_path):
    """Each sleeps for 25 ticks, on one thread. A pitviper that is held up may miss some."""
    path = tmp_path / "visits.pitviper"
    record_scene(python, path, ("visits", 10), "-r", 500, "--idle", "--requests")
    assert 2 <= len(episodes_of("requests", path)) <= 10


def test_task_and_its_executor_are_one_request(python, tmp_path):
    path = tmp_path / "stuck.pitviper"
    with stuck_tasks(python, 3) as (pid, _):
        result = run("record", "-p", pid, "-o", path, "--tasks", "--requests", *BRIEFLY)
    assert result.returncode == 0, result.stderr
    routes = [each.heading.split(":")[0] for each in episodes_of("requests", path)]
    assert sorted(routes) == [f"GET /page/{number}" for number in range(3)]


def test_paths_past_the_limit_fall_under_other(python):
    with stuck_tasks(python, 1100) as (pid, _):
        threads = dump(pid, "--tasks", *BOTH)
    labels = [task["labels"] for task in threads[pid]["tasks"] if "labels" in task]
    assert len({each["request"] for each in labels} - {"[other]"}) == 1000
    assert len({each["tenant"] for each in labels}) == 1100
    for each in labels:
        assert each["request"] in ("[other]", "GET /page/" + each["tenant"].split()[1])


@with_labels
def test_dump_tells_which_request_a_thread_is_stuck_in(python):
    paths = {
        "/orders/7": "GET /orders/7",
        "/caf%C3%A9/%1B[31m%0A": "GET /café/\x1b[31m\n",
        "/" + "a" * 600: "GET /" + "a" * 511 + "...",
    }
    with scene(python, "stuck_threads", *paths) as target:
        tids = []
        for _ in paths:
            tids.append(target.report())
            target.nudge()
        await_sleep(target.report(), *tids)
        threads = dump(target.pid, "--requests")
        text = run("dump", "-p", target.pid, "--requests").stdout
    found = {tid: thread["labels"] for tid, thread in threads.items() if "labels" in thread}
    assert found == {tid: {"request": x} for tid, x in zip(tids, paths.values(), strict=True)}
    assert re.search(rf"Thread {tids[0]} .*\n    \[request: GET /orders/7\]\n", text)
    assert "\x1b" not in text and SECRET not in text


VARIABLES = {
    "text": "naïve 蛇 🐍\n</script>",
    "whole": str(-(2**70)),
    "zero": "0",
    "real": "0.25",
    "colour": "red",
    "long": "x" * 512 + "...",
    "listed": None,
    "empty": None,
}


@each_engine
def test_request_that_is_still_stuck_shows_in_top_and_in_an_unfinished_recording(python, tmp_path):
    path, flags = tmp_path / "out.pitviper", ("--mode", "wall", "--requests")
    with scene(python, "stuck_threads", "/orders/7") as target:
        tid = target.report()
        target.nudge()
        await_sleep(target.report(), tid)
        with start_recording(target.pid, path, *flags) as profiler:
            command = "convert", path, "-f", "raw", "--label", "request=/orders/7"
            wait_until(lambda: "park" in run(*command).stdout, "the request is in the file")
            profiler.kill()
        grouping = "--by-label", "request", "--delay", 0.2, "-d", 0.5
        shown = run("top", *engine_flags, *flags, *grouping, "-p", target.pid).stdout
    assert re.search(r"^ *[1-9][\d.]+% .*  \[request: GET /orders/7]$", shown, re.MULTILINE)


@with_labels
def test_variables_that_hold_strings_or_numbers_are_labels(python):
    flags = [word for name in VARIABLES for word in ("--label-var", name)]
    with scene(python, "variables") as target:
        await_sleep(target.report())
        labels = dump(target.pid, *flags)[target.pid]["labels"]
    assert labels == {name: value for name, value in VARIABLES.items() if value}


@each_engine
def test_test_is_labelled_with_its_node_id(python, tmp_path):
    (tmp_path / "test_pages.py").write_text(
        "import labelled, pytest\n"
        "class TestPages:\n"
        "    @pytest.mark.parametrize('number', range(50))\n"
        "    def test_page(self, number): labelled.page(number)(labelled.burn, 0.005)\n"
    )
    command = [python.path, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    environment = {**os.environ, "PYTHONPATH": str(TARGETS), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    flags = ("-f", "stacks", "-o", "profile", "-r", 500, "--requests")
    result = run("record", *flags, "--", *command, cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    expect = by_page("test_pages.py::TestPages::test_page[{}]")
    assert_true(Profile(tmp_path / "profile"), "request", expect)


@each_engine
def test_agent_labels_samples(python, engine, host, tmp_path):
    target = host.start(python.path, TARGETS / "labelled.py", "computing")
    target.report()
    flags = ("--engine", engine, "-c", "-d", 1, "-f", 200, "--format", "recording", *BOTH)
    agent = host.start_agent(tmp_path, *flags)
    wait_until(
        lambda: len(list(tmp_path.glob("profile_*.pitviper"))) >= 2, "two intervals are over"
    )
    agent.stop()
    result = run(
        "convert", *tmp_path.glob("profile_*.pitviper"), "-f", "stacks", "-o", tmp_path / "all"
    )
    assert result.returncode == 0, result.stderr
    profile = Profile(tmp_path / "all")
    assert_true(profile, "request", by_page("GET /page/{}"))
    assert_true(profile, "tenant", by_page("tenant {}"))


STAND_IN = """
import os, types
def wsgi_app(environ, start_response):
    rule = types.SimpleNamespace(rule="/users/<name>")
    ctx = types.SimpleNamespace(request=types.SimpleNamespace(url_rule=rule))
    os.write(1, b"%d\\n" % os.getpid())
    os.read(os.pipe()[0], 1)
os.fork()
wsgi_app({"REQUEST_METHOD": "PUT", "SCRIPT_NAME": "/v2", "PATH_INFO": "/users/ann"}, None)
"""


@pytest.mark.parametrize(
    ("version", "label"), [("3.0.1", "PUT /v2/users/<name>"), ("10.0", None)], ids=["known", "new"]
)
def test_unknown_version_of_a_framework_gives_no_label_and_one_note(
    python, tmp_path, version, label
):
    (tmp_path / "flask").mkdir()
    (tmp_path / "flask/__init__.py").write_text(f"__version__ = '{version}'")
    (tmp_path / "flask/app.py").write_text(STAND_IN)
    with Target([python.path, "-c", "import flask.app"], env={"PYTHONPATH": tmp_path}) as target:
        await_sleep(target.report(), target.report())
        result = run("dump", "-s", "--json", "--requests", "-p", target.pid)
    threads = json.loads(result.stdout)
    assert [thread.get("labels", {}).get("request") for thread in threads] == [label, label]
    assert result.stderr.count("no labels from Flask 10.0") == (label is None)


@some_series("3.7")
def test_old_python_gives_a_note_and_no_error(python, tmp_path):
    program = "import time\nwhile time.process_time() < 0.2: pass"
    profile, errors = record(tmp_path, "--requests", "--", python.path, "-c", program)
    assert errors.count("Python 3.8 or later") == 1 and not profile.values("request")


@pytest.mark.parametrize(
    "names", [[""], ["é"], ["x" * 64], list("abcdefghi")], ids=["empty", "accent", "long", "many"]
)
def test_variable_that_cannot_be_sought_is_refused(names):
    result = run(
        "dump", "-p", os.getpid(), *[word for name in names for word in ("--label-var", name)]
    )
    assert result.returncode == 2 and "--label-var" in result.stderr
