"""`dump` reads several processes, and folds what they have in common."""

import json

import pytest

from driving import assert_refused, await_sleep, run
from harness import interpreters
from harness.process import TARGETS, Target

RANKS, STUCK = 64, 41


@pytest.fixture(scope="module")
def job():
    with Target([interpreters.system().path, TARGETS / "ranks.py", RANKS, STUCK]) as target:
        pids = target.report()
        threads = json.loads(run("dump", "-js", "-p", target.pid).stdout)
        await_sleep(*(thread["os_thread_id"] for thread in threads))
        yield target.pid, pids


def test_each_process_is_dumped_once_in_the_order_given(job):
    a, b, c = job[1][:3]
    result = run("dump", "--json", "-p", c, "-p", f"{a},{b}", "--pid", f"{c}\n{a} ")
    assert (result.returncode, result.stderr) == (0, "")
    assert [thread["pid"] for thread in json.loads(result.stdout)] == [c, c, a, a, b, b]


def test_process_that_cannot_be_read_costs_only_itself(job):
    with Target(["sh", "-c", "echo 1; read line"]) as shell:
        shell.report()
        result = run("dump", "-j", "-p", f"{2**31 - 1},{shell.pid},{job[1][0]}")
        assert_refused(result, f"no process {2**31 - 1}", f"process {shell.pid} (")
        assert {thread["pid"] for thread in json.loads(result.stdout)} == {job[1][0]}
        result = run("dump", "-p", f"{shell.pid},{2**31 - 1}")
    assert (result.returncode, result.stdout, result.stderr.count("Error: ")) == (1, "", 2)


def test_stuck_rank_stands_out(job):
    pids = job[1]
    result = run("dump", "--group", "--locals", "-p", ",".join(map(str, pids)))
    heartbeats, waiting, stuck = result.stdout.split("\n\n")
    assert heartbeats.startswith(f"{RANKS} threads in every process, such as:\n")
    assert waiting.startswith(f"{RANKS - 1} threads in every process but {pids[STUCK]}, such as:")
    assert stuck.startswith(f"1 thread in process {pids[STUCK]}:\nProcess {pids[STUCK]}: ")
    assert "barrier (" in waiting and "load_batch (" in stuck and f"batch: [{STUCK}, " in stuck


def test_groups_in_json_hold_every_thread_once_with_native_frames_too(job):
    flags = ["--json", "--native", "--subprocesses", "-p", job[0]]
    groups = json.loads(run("dump", "--group", *flags).stdout)
    assert [len(group["group"]) for group in groups] == [RANKS, RANKS - 1, 1, 1]
    threads = {thread["os_thread_id"]: thread for thread in json.loads(run("dump", *flags).stdout)}
    for group in groups:
        for member in group["group"]:
            assert threads.pop(member["os_thread_id"])["frames"] == group["frames"]
    assert threads == {}
