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
