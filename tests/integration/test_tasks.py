"""--tasks shows suspended tasks as the interpreter has them, each under the one that awaits it."""

import collections
import contextlib
import json
import re

import pytest

from driving import (
    assert_refused,
    await_sleep,
    dump,
    each_engine,
    every_series,
    functions,
    record,
    remote_only,
    run,
    scene,
    some_series,
)
from harness import interpreters
from harness.process import TARGETS, Target
from harness.stacks import names
from test_core import take_by_gdb


@contextlib.contextmanager
def running(python, *arguments, program="tasks.py", **options):
    with Target([python.path, TARGETS / program, *arguments], **options) as target:
        yield target.pid, target.report()


def by_name(tasks):
    named = {task["name"]: task for task in tasks}
    assert len(named) == len(tasks)
    return named


def chain(task):
    return [[frame["name"], frame["filename"], frame["line"]] for frame in task["frames"]]


def awaiters(tasks):
    named = {task["id"]: task["name"] for task in tasks}
    return {task["name"]: named[task["awaited_by"]] for task in tasks if task["awaited_by"]}


def assert_tree_matches(python, flavour):
    with running(python, "tree", flavour) as (pid, told):
        await_sleep(pid)
        thread = dump(pid, "--tasks")[pid]
    tasks = by_name(thread["tasks"])
    main = tasks.pop("main")
    assert main["running"] and not main["frames"] and "tree" in functions(thread)
    assert not any(task["running"] for task in tasks.values())
    assert {name: chain(task) for name, task in tasks.items()} == told["chains"]
    assert awaiters(thread["tasks"]) == told["awaiters"]


@every_series(since=(3, 8))
def test_tasks_have_their_await_chains_and_awaiters(python):
    assert_tree_matches(python, "c")


@some_series("3.8", "3.11", "3.12", "3.14t", "3.15")
def test_tasks_written_in_python_are_read_alike(python):
    assert_tree_matches(python, "python")


def test_tasks_on_uvloop_are_read_alike(python):
    assert_tree_matches(python, "uvloop")


def assert_each_loop_has_its_thread(python, flavour):
    with running(python, "loops", flavour) as (pid, told):
        threads = dump(pid, "--tasks")
    for name, tid in told.items():
        assert name in by_name(threads[tid]["tasks"])
    assert functions(by_name(threads[pid]["tasks"])["left"])[-1] == "[loop not running]"


@some_series("3.9", "3.14", "3.14t")
def test_tasks_go_with_the_thread_of_their_loop(python):
    assert_each_loop_has_its_thread(python, "c")


def test_tasks_on_uvloop_go_with_its_thread(python):
    assert_each_loop_has_its_thread(python, "uvloop")


def test_text_nests_tasks_and_shows_their_locals(python):
    with running(python, "crowd", "c", 2, "named") as (pid, _):
        text = run("dump", "--tasks", "-lp", pid).stdout
        assert "tasks" not in dump(pid)[pid]
    expected = """
        Task "request 1" (suspended)
            forever (tasks.py)
            handle (tasks.py)
                Arguments:
                    request: 1
                    body: [1.5]
"""
    assert expected in re.sub(r":\d+\)", ")", text)
    assert text.index('\n    Task "main" (suspended)\n') < text.index('Task "request 0"')


def test_cycles_and_long_chains_are_marked_and_lose_no_task(python):
    with running(python, "knots") as (pid, told):
        await_sleep(pid)
        tasks = dump(pid, "--tasks")[pid]["tasks"]
        text = run("dump", "--tasks", "-p", pid).stdout
    assert by_name(tasks).keys() == {"main", *told["chains"]}
    assert chain(by_name(tasks)["deep"]) == told["chains"]["deep"]
    links = {f"link {number}": f"link {number + 1}" for number in range(199)}
    assert awaiters(tasks) == {"a": "b", "b": "a", "c": "a", **links}
    assert (text.count("[await cycle]"), text.count("[awaiters left out]")) == (1, 3)


@some_series("3.12", "3.14")
def test_ten_thousand_tasks_are_all_there(python):
    with running(python, "crowd", "c", 10000) as (pid, _):
        tasks = dump(pid, "--tasks")[pid]["tasks"]
    assert awaiters(tasks) == {f"Task-{number + 2}": "main" for number in range(10000)}
    found = collections.Counter(tuple(functions(task)) for task in tasks)
    assert found[("forever", "handle")] == 10000


@each_engine
def test_each_suspended_task_is_a_sample_and_the_running_one_counts_once(python, engine):
    with running(python, "spin") as (pid, _):
        recording = record("--tasks", "-p", pid, "-r", 200, "-d", 0.2)
    suspended = {tuple(names(s)): n for s, n in recording.stacks.items() if "[" in s[0].name}
    assert suspended == {("[task: sleeper]", "forever"): recording.ticks}
    assert abs(recording.count("spin") - recording.ticks) <= recording.slack
    assert recording.stats["mode"] == "wall"


@remote_only
@pytest.mark.parametrize("naming", ["unnamed", "named"])
def test_alike_tasks_merge_under_their_awaiter_and_names_are_bounded(python, engine, naming):
    with running(python, "crowd", "c", 1000, naming) as (pid, _):
        recording = record("--tasks", "-p", pid, "-r", 200, "-d", 0.2)
    handlers = {tuple(names(s)): n for s, n in recording.stacks.items() if "handle" in names(s)}
    assert sum(handlers.values()) == 1000 * recording.ticks
    assert {stack[:2] for stack in handlers} == {("[task: main]", "crowd")}
    markers = {stack[2] for stack in handlers}
    if naming == "named":
        assert "[task: ...]" in markers and 250 < len(markers) < 260
    else:
        assert markers == {"[task]"}


@some_series("3.9", "3.12", "3.14t")
@remote_only
def test_restless_tasks_give_no_chain_that_never_was(python, engine, two_cpus):
    with running(python, "restless", **two_cpus[0]) as (pid, _):
        recording = record("--tasks", "-p", pid, "-r", 1000, "-d", 0.5, **two_cpus[1])
    side = "(via_left(;left(;sleep(;__sleep0)?)?)?|via_right(;right(;sleep(;__sleep0)?)?)?)"
    possible = [
        r"\[task: still \d+\];forever",
        rf"\[task: alternate\];alternate;{side}",
        r"\[task: churn\];churn",
        rf"(\[task: churn\](;churn)?;)?\[task\];{side}",
        r".*\[(unstable|unreadable)\].*",
    ]
    for stack in recording.stacks:
        if stack[0].name.startswith("[task"):
            assert re.fullmatch("|".join(possible), ";".join(names(stack)))
    lacking = recording.stats["losses"]["tasks_unlisted"]
    assert recording.count("forever") >= 20 * (recording.ticks - lacking)


def test_core_shows_the_tasks_of_the_live_process(python, tmp_path):
    with Target([python.path, TARGETS / "tasks.py", "tree"]) as target:
        target.report()
        await_sleep(target.pid)
        live = dump(target.pid, "--tasks", "-l")[target.pid]["tasks"]
        take_by_gdb(target, tmp_path)
    result = run("dump", "--tasks", "-lj", "--core", next(tmp_path.glob("core*")))
    assert live and json.loads(result.stdout)[0]["tasks"] == live


def test_tasks_need_wall_mode():
    assert_refused(run("record", "--tasks", "--gil", "-p", 1), "--tasks contradicts", status=2)


def test_formats_with_a_timeline_keep_tasks_apart_from_their_thread(python, tmp_path):
    saved = tmp_path / "tasks.pitviper"
    with running(python, "spin") as (pid, _):
        assert run("record", "--tasks", "-p", pid, "-d", 0.1, "-o", saved).returncode == 0
    rows = json.loads(run("convert", saved, "-f", "speedscope").stdout)["profiles"]
    assert [row["name"].partition('"')[2] for row in rows] == [
        'MainThread"',
        'MainThread": suspended tasks',
    ]
    events = json.loads(run("convert", saved, "-f", "chrometrace").stdout)
    rows = {name: {e["tid"] for e in events if name in e["name"]} for name in ("spin", "sleeper")}
    assert rows["spin"] == {pid} and min(rows["sleeper"]) > pid


@some_series("2.7")
def test_old_python_is_refused_by_name(python):
    with scene(python, "deep", 1) as target:
        target.report()
        result = run("dump", "--tasks", "-p", target.pid)
    assert "takes 3.8 or later" in result.stderr and "descend" in result.stdout


def assert_greenlets_match(python, **options):
    with running(python, "plain", program="greenlets.py", **options) as (pid, told):
        await_sleep(*(facts["tid"] for facts in told.values()))
        threads = dump(pid, "--tasks")
    found = [
        (task["name"], {"tid": tid, "frames": chain(task)})
        for tid, thread in threads.items()
        for task in thread["tasks"]
    ]
    assert len(found) == len(told) and dict(found) == told


def test_parked_greenlets_have_their_frames_and_threads(python):
    assert_greenlets_match(python)


@some_series("3.8", "3.12", "3.14")
def test_greenlets_of_other_releases_are_read_alike(python):
    folders = list(interpreters.CACHE.glob(f"greenlets/*/lib/python{python.series}/site-packages"))
    if not folders:
        pytest.skip("needs tools/install-matrix pythons")
    assert_greenlets_match(python, env={"PYTHONPATH": str(folders[0])})


def test_gevents_greenlets_are_named_and_sampled(python):
    with running(python, "with_gevent", program="greenlets.py") as (pid, told):
        await_sleep(pid)
        tasks = dump(pid, "--tasks")[pid]["tasks"]
        recording = record("--tasks", "-p", pid, "-d", 0.1)
    assert [chain(task) for task in tasks if task["name"] == "napper"] == [told]
    assert recording.count("with_gevent.<locals>.nap") == 5 * recording.ticks
    assert recording.count("[greenlet: napper]") == recording.ticks


def test_unknown_greenlet_is_refused_by_name(python):
    with running(python, "plain", "4.0.1", program="greenlets.py") as (pid, _):
        result = run("dump", "--tasks", "-p", pid)
    assert "greenlet 4.0.1" in result.stderr and "Greenlet" not in result.stdout
