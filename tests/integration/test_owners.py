"""A dump says what each blocked thread waits for and who has it, and a recording links to that."""

import json
import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from driving import await_ticks, every_series, run, some_series, start_recording
from harness.process import PATIENCE, PITVIPER, TARGETS, Target, thread_state, wait_until
from test_core import allow_cores, take_by_kernel


def threads_below(pid):
    for task in Path(f"/proc/{pid}/task").iterdir():
        yield task
        for child in (task / "children").read_text().split():
            yield from threads_below(child)


def await_stillness(pid):
    """Until there was a moment at which all threads slept. No scene has a timer that runs out."""

    def look():
        tasks = list(threads_below(pid))
        assert all(thread_state(task.name) == "S" for task in tasks)
        return {task: (task / "schedstat").read_text() for task in tasks}

    def is_still():
        try:
            return look() == look() == look()
        except (AssertionError, OSError):
            return False

    wait_until(is_still, "all threads sleep")


@contextmanager
def group(python, name, folder, prefix=(), is_still=True):
    command = [*prefix, python.path, TARGETS / "owners.py", *name.split()]
    options = {"cwd": folder, "env": {"MALLOC_ARENA_MAX": "1"}, "preexec_fn": allow_cores}
    with Target(command, **options) as target:
        truth = target.report()
        if is_still:
            await_stillness(target.pid)
        yield target, truth


def dumped(*flags):
    result = run("dump", "--json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_true(threads, truth):
    by_name = {thread["thread_name"]: thread for thread in threads}
    found, wanted = {}, {}
    for name, facts in truth["waiters"].items():
        wait = found[name] = by_name[name]["waits_for"]
        owner, process = (by_name[facts[key]] if facts[key] else {} for key in ("owner", "process"))
        wanted[name] = facts["what"] and {
            "what": facts["what"],
            "object": facts.get("object", wait and wait["object"]),
            "pid": process.get("pid"),
            "os_thread_id": owner.get("os_thread_id"),
            "has_timeout": facts.get("timeout", False),
            "owner_has_ended": facts.get("has_ended", False),
            "taken_at": truth["lines"].get(facts["owner"]) if "ock" in facts["what"] else None,
        }
        if wait and wait["taken_at"]:
            wait["taken_at"] = None if facts.get("any_line") else wait["taken_at"]["line"]
    wrong = [name for name in wanted if found[name] != wanted[name]]
    assert not wrong, "\n".join(f"{name}: {found[name]}, not {wanted[name]}" for name in wrong)
    deadlocked = {name for name, facts in truth["waiters"].items() if facts.get("deadlocked")}
    assert {thread["thread_name"] for thread in threads if thread["deadlocked"]} == deadlocked


@every_series(since=(3, 8))
def test_each_kind_of_wait_is_named_with_its_owner_also_in_a_core(python, tmp_path):
    with group(python, "threads", tmp_path) as (target, truth):
        assert_true(dumped("-p", target.pid, "--nonblocking"), truth)
        take_by_kernel(target, tmp_path)
    assert_true(dumped("--core", next(tmp_path.glob("core*"))), truth)


@every_series(since=(3, 8))
@pytest.mark.parametrize("name", ["doubts", "doubts traced"])
def test_no_owner_is_named_where_the_frames_would_mislead(python, name, tmp_path):
    with group(python, name, tmp_path) as (target, truth):
        assert_true(dumped("-p", target.pid), truth)


@every_series(since=(3, 8))
def test_only_members_of_a_cycle_without_a_timeout_are_deadlocked(python, tmp_path):
    with group(python, "deadlocks", tmp_path) as (target, truth):
        assert_true(dumped("-p", target.pid), truth)
        take_by_kernel(target, tmp_path)
    assert_true(dumped("--core", next(tmp_path.glob("core*"))), truth)


@every_series(since=(3, 8))
def test_owners_and_deadlocks_are_found_across_processes(python, tmp_path):
    with group(python, "processes", tmp_path) as (target, truth):
        assert_true(dumped("-p", target.pid, "-s"), truth)


@every_series(since=(3, 8))
def test_child_of_a_fork_owns_only_the_locks_that_it_took_itself(python, tmp_path):
    with group(python, "forks", tmp_path) as (target, truth):
        threads = dumped("-p", ",".join(map(str, truth["waiters"].pop("dumped"))))
    assert_true(threads, truth)


@every_series(since=(3, 8))
def test_owners_are_found_through_queues_and_process_pools(python, tmp_path):
    with group(python, "workers", tmp_path) as (target, truth):
        assert_true(dumped("-p", target.pid, "-s"), truth)


@pytest.mark.parametrize("name", ["threads", "processes"])
def test_owners_in_a_container_have_the_ids_that_pitviper_sees(python, container, name, tmp_path):
    with group(python, name, tmp_path, container) as (target, truth):
        assert_true(dumped("-p", target.pid, "-s"), truth)


def test_owner_that_is_not_in_the_dump_is_a_process_or_unknown(python, tmp_path):
    with group(python, "processes", tmp_path) as (target, _):
        pids = {each["thread_name"]: each["pid"] for each in dumped("-p", target.pid, "-s")}
        waits = {each["thread_name"]: each["waits_for"] for each in dumped("-p", target.pid)}
        deaf = dumped("-p", pids["deaf"])
    for name, owner in ("flock", "file owner"), ("reader", "other end"), ("wait4", "other end"):
        assert (waits[name]["pid"], waits[name]["os_thread_id"]) == (pids[owner], None)
    assert waits["forked"]["pid"] is None
    assert [thread["deadlocked"] for thread in deaf] == [False]


@every_series(since=(3, 8), free_threaded=False)
def test_deadlock_through_the_gil_is_found(python, tmp_path):
    with group(python, "gil", tmp_path, is_still=False) as (target, truth):
        call = Path(f"/proc/{target.pid}/syscall")
        wait_until(lambda: hex(truth["mutex"]) in call.read_text().split()[1:2], "it is stuck")
        assert_true(dumped("-p", target.pid), truth)


@every_series(since=(3, 8))
def test_program_that_cannot_exit_names_the_thread_that_keeps_it(python, tmp_path):
    with group(python, "exit", tmp_path) as (target, truth):
        assert_true(dumped("-p", target.pid), truth)


@some_series("3.12", "3.14t")
def test_threads_that_move_are_never_deadlocked(python, tmp_path):
    with group(python, "turns", tmp_path, is_still=False) as (target, _):
        for _ in range(25):
            assert not any(thread["deadlocked"] for thread in dumped("-p", target.pid))


def test_deadlock_is_found_while_stopped_and_with_native_frames(python, tmp_path):
    with group(python, "deadlocks", tmp_path) as (target, truth):
        os.kill(target.pid, signal.SIGSTOP)
        tasks = list(threads_below(target.pid))
        wait_until(lambda: all(thread_state(task.name) == "T" for task in tasks), "it has stopped")
        # arm64's kernel does not show the system call of a stopped thread.
        if os.uname().machine == "x86_64":
            assert_true(dumped("-p", target.pid), truth)
        os.kill(target.pid, signal.SIGCONT)
        await_stillness(target.pid)
        assert_true(dumped("-p", target.pid, "--native", "--nonblocking"), truth)


def test_text_starts_with_the_deadlocks_except_under_py_spy_s_name(python, tmp_path):
    (tmp_path / "py-spy").symlink_to(PITVIPER)
    with group(python, "deadlocks", tmp_path) as (target, truth):
        text, grouped = (
            run("dump", "-p", target.pid, *flags).stdout for flags in ([], ["--group"])
        )
        saved = [run("dump", "--json", "-p", target.pid, *flags) for flags in ([], ["--group"])]
        strict = run("dump", "-p", target.pid, program=tmp_path / "py-spy").stdout
    *cycles, rest = text.split("\n\n", 3)
    assert [cycle.count("waits for") for cycle in cycles] == [2, 1, 2]
    assert rest.startswith("Process ")
    assert grouped.startswith("\n\n".join(cycles))
    for each in saved:
        merged = run("dump", "--merge", input=each.stdout).stdout
        assert merged.count("Deadlock") == 3
        assert set(re.findall("waits for .*", merged)) == set(re.findall("waits for .*", text))
    line = truth["lines"]["ba"]
    wait = rf'waits for RLock 0x\w+, taken by thread \d+ "ba" at cross \(owners.py:{line}\)'
    member = rf'    thread \d+ "ab" of process {target.pid}, at enter \(owners.py:\d+\)'
    assert re.match(rf"Deadlock:\n{member}\n        {wait}\n", text)
    assert re.search(rf'"ab"\n    \[{wait}\]\n    enter ', rest)
    assert re.search(r'\[waits for thread \d+ "needy" to end\]', rest)
    assert re.search(r'\[waits for Lock 0x\w+ with a timeout, taken by thread \d+ "patient"', rest)
    assert strict.startswith("Process ")
    assert "waits for" not in strict


def linked_totals(path):
    """For each total: its thread's name, the lines of its functions, and the same of its link."""
    data = json.loads(Path(path).read_text())

    def describe(entry):
        name = data["threads"][entry["thread"]]["name"] if entry["thread"] is not None else None
        names, stack = {}, data["stacks"][entry["stack"]]
        while stack:
            frame = data["frames"][stack["frame"]]
            names[frame["name"].rpartition(".")[2]] = frame["line"]
            stack = data["stacks"][stack["caller"]]
        return name, names

    return [
        (*describe(total), describe(total["link"]) if total.get("link") else None, total["samples"])
        for total in data["totals"]
    ]


@contextmanager
def recording(pid, output):
    flags = ("--mode", "wall", "--engine", "remote", "-r", 500, "-f", "stacks")
    with start_recording(pid, output, *flags) as profiler:
        try:
            yield profiler
        finally:
            profiler.send_signal(signal.SIGINT)
            profiler.communicate(timeout=PATIENCE)
    assert profiler.returncode == 0


@some_series("3.9", "3.12", "3.14t")
def test_sample_links_to_the_stack_that_the_owner_has_at_its_tick(python, tmp_path):
    with (
        group(python, "relay", tmp_path) as (target, _),
        recording(target.pid, tmp_path / "out") as profiler,
    ):
        await_ticks(profiler, 20)
        target.nudge()
        await_stillness(target.pid)
        await_ticks(profiler, 20)
    totals = linked_totals(tmp_path / "out")

    def links(name):
        return [link for thread, _, link, _ in totals if thread == name]

    def samples(name):
        return sum(count for thread, _, _, count in totals if thread == name)

    owners = [link for link in links("waiter") if link]
    assert {thread for thread, _ in owners} == {"waiter owner"}
    assert {"first_leg", "second_leg"} <= {name for _, stack in owners for name in stack}
    assert links("parent") == [(None, {"[process: sleep]": 0})]
    assert links("idle") == [None]
    assert samples("waiter") == samples("parent") == samples("idle")


@some_series("3.9", "3.12", "3.14t")
def test_contended_lock_links_only_to_stacks_that_hold_it(python, tmp_path):
    with (
        group(python, "contention", tmp_path, is_still=False) as (target, truth),
        recording(target.pid, tmp_path / "out") as profiler,
    ):
        await_ticks(profiler, 1200)
    links = [
        (thread, *link)
        for thread, stack, link, _ in linked_totals(tmp_path / "out")
        if link and "[gil wait]" not in stack and "outside" not in stack
    ]
    assert {thread for thread, _, stack in links if "inside" in stack} == {"lock", "RLock"}
    assert [link for link in links if link[0] != link[1]] == []
    assert truth["lines"]["outside"] not in {stack.get("loop") for _, _, stack in links}
