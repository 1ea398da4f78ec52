"""Every thread is sampled under its true id, whatever the others do."""

import json
import resource
import signal
import time
from pathlib import Path

import pytest

from driving import (
    BRIEFLY,
    await_sleep,
    await_ticks,
    c_scene,
    dump,
    each_engine,
    every_series,
    functions,
    record,
    remote_only,
    run,
    scene,
    some_series,
    start_recording,
)
from harness.process import PATIENCE, TARGETS, Target, thread_state, wait_until
from harness.stacks import names, parse_collapsed


def tids_of(pid):
    return {int(path.name) for path in Path(f"/proc/{pid}/task").iterdir()}


@some_series("2.7", "3.6", "3.9", "3.11", "3.12", "3.14t", "3.15")
@pytest.mark.parametrize("manner", ["busy", "asleep"])
@each_engine
def test_dying_threads_cost_no_other_sample(python, manner):
    with c_scene(python, "churn_all_ways", manner) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 1.5, "-r", 1000, "--idle")
    for name in ("churn_all_ways", "churn"):
        assert recording.count(name) >= recording.ticks * 0.999 - recording.slack
    assert "pitviper:" not in recording.result.stderr


@some_series("3.14t")
@remote_only
def test_thread_that_ends_while_pitviper_is_held_up_costs_only_its_sample(python, tmp_path):
    with c_scene(python, "churn_all_ways", "busy") as target:
        target.report()
        profiler = start_recording(target.pid, tmp_path / "out.txt", "-r", 20000, "--idle")
        for _ in range(800):
            for number, seconds in (signal.SIGSTOP, 0.0052), (signal.SIGCONT, 0.0003):
                profiler.send_signal(number)
                time.sleep(seconds)
        profiler.terminate()
        assert "Wrote raw" in profiler.communicate(timeout=PATIENCE)[1]
    assert "churn_all_ways" in (tmp_path / "out.txt").read_text()


@some_series("2.7", "3.11", "3.14t")
def test_dump_finds_a_long_lived_thread_amid_churn(python):
    with c_scene(python, "churn_all_ways", "asleep") as target:
        target.report()
        for _ in range(30):
            assert "churn_all_ways" in functions(dump(target.pid)[target.pid])


@every_series()
def test_child_of_raw_fork_has_true_ids_and_no_dead_threads_stack(python):
    with c_scene(python, "raw_fork") as target:
        child = target.report()
        await_sleep(child["tid"], child["worker"])
        threads = dump(child["tid"])
    assert child["reused"], "the C thread should have taken over the dead thread's pthread_t"
    assert threads.keys() == {child["tid"], child["worker"]}
    assert functions(threads[child["tid"]]) == ["await_nudge", "raw_fork", "<module>"]
    assert functions(threads[child["worker"]]) == ["[native thread: heir]"]


@each_engine
def test_unknown_thread_is_shown_without_warning_unless_hidden(python):
    with c_scene(python, "native_worker") as target:
        await_sleep(target.report()["tid"])
        shown = record("-p", target.pid, *BRIEFLY)
        hidden = record("-p", target.pid, "-d", 0.1, "--idle", "--no-native-threads")
    assert [names(stack) for stack in shown.stacks] == [["[native thread: blas-worker]"]]
    assert (shown.stats["samples"], shown.bad_stacks) == (shown.busy_ticks, 0)
    assert "pitviper:" not in shown.result.stderr
    assert hidden.count("asleep") == hidden.stats["samples"] == hidden.ticks


@some_series("3.6", "3.12")
@each_engine
def test_threads_are_sampled_after_the_main_thread_has_exited(python):
    with c_scene(python, "leader_exits") as target:
        target.report()
        wait_until(lambda: thread_state(target.pid) == "Z", "the main thread has exited")
        target.nudge()
        target.report()
        recording = record("-p", target.pid, *BRIEFLY)
    assert recording.count("spin") == recording.busy_ticks > 0


@every_series()
def test_states_without_a_frame_or_a_thread_are_no_error(python):
    with c_scene(python, "odd_states") as target:
        facts = target.report()
        await_sleep(facts["tid"], facts["frameless"])
        threads = dump(target.pid)
    assert {tid: functions(thread) for tid, thread in threads.items()} == {
        facts["tid"]: ["await_nudge", "odd_states", "<module>"],
        facts["frameless"]: ["[native thread: frameless]"],
    }


@some_series("3.9", "3.12", "3.15")
@each_engine
def test_newer_state_without_frames_does_not_hide_a_threads_stack(python):
    with c_scene(python, "spare_state") as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.1, "-r", 1000)
    assert recording.count("spare_state") == recording.stats["samples"] > 0


@each_engine
def test_threads_that_sleep_before_threading_is_found_get_their_names(python, tmp_path):
    output = tmp_path / "out.txt"
    with Target([python.path, "-S", TARGETS / "late_threading.py"]) as target:
        target.report()
        profiler = start_recording(target.pid, output, "--idle", "--threads")
        await_ticks(profiler, 3)
        target.nudge()
        target.report()
        await_sleep(*tids_of(target.pid))
        await_ticks(profiler, 10)
        profiler.terminate()
        profiler.communicate(timeout=PATIENCE)
    found = {stack[0].name.partition(": ")[2] for stack in parse_collapsed(output.read_text())}
    assert found == {"MainThread", *(f"named-{number}" for number in range(10))}


@every_series()
def test_subinterpreters_frames_continue_the_stack_of_the_thread_that_runs_them(python):
    with Target([python.path, TARGETS / "subinterpreters.py"]) as target:
        tids = target.report()
        target.nudge()
        tids |= target.report()
        await_sleep(*tids.values())
        threads = dump(target.pid)
    assert len(threads) == 2
    for who, tid in tids.items():
        found = functions(threads[tid])
        assert found[:3] == [f"inner_{who}", "<module>", "enter"]
        assert found.count("enter") == 1


@pytest.mark.parametrize("limit", [32, 1024])
@each_engine
def test_thousands_of_threads_need_few_descriptors(python, limit):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

    with scene(python, "many_threads", 2000) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.5, "-i", "-t", preexec_fn=lower_limit)
        tids = tids_of(target.pid)
    seen = {stack[0].name.split(":")[0] for stack in recording.stacks}
    # The busy first thread is checked below.
    assert seen | {f"thread ({target.pid})"} == {f"thread ({tid})" for tid in tids}
    assert recording.count("nap") == recording.ticks * 2000
    assert abs(recording.count("busy") - recording.ticks) <= recording.slack
    assert recording.bad_stacks == 0


def test_thread_id_stands_for_its_process(python):
    with scene(python, "many_threads", 1) as target:
        target.report()
        tids = tids_of(target.pid)
        threads = json.loads(run("dump", "-j", "-p", hex(max(tids - {target.pid}))).stdout)
    assert {(thread["pid"], thread["os_thread_id"]) for thread in threads} == {
        (target.pid, tid) for tid in tids
    }


@every_series()
def test_dump_names_the_holder_of_the_gil(python):
    with scene(python, "many_threads", 1) as target:
        target.report()

        def holders():
            threads = dump(target.pid).values()
            return [(t["os_thread_id"], t["active"]) for t in threads if t["owns_gil"]]

        wait_until(lambda: holders() == [(target.pid, True)], "the busy thread alone has the GIL")
