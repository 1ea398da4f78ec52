"""dump --locals shows what repr() gives in the target, within bounds, and nothing that is wrong."""

import ast
import contextlib
import re

from driving import await_sleep, dump, every_series, run, some_series
from harness.process import TARGETS, Target

UNREADABLE = "<unreadable>"


@contextlib.contextmanager
def resting(python, name):
    with Target([python.path, TARGETS / "variables.py", name]) as target:
        told = target.report()
        await_sleep(target.pid)
        yield target.pid, told


def values_of(frame):
    return {local["name"]: local["repr"] for local in frame["locals"]}


def frames_by_name(pid, *flags):
    return {frame["name"].split(".")[-1]: frame for frame in dump(pid, *flags)[pid]["frames"]}


@every_series()
def test_built_in_values_equal_their_repr(python):
    with resting(python, "values") as (pid, told):
        assert values_of(frames_by_name(pid, "-" + "l" * 16)["values"]) == told["values"]


@every_series()
def test_arguments_cells_and_free_variables_are_told_apart(python):
    with resting(python, "calls") as (pid, told):
        frames = frames_by_name(pid, "--locals")
    assert values_of(frames["inner"]) == told["inner"]
    outer = values_of(frames["arguments"])
    assert re.fullmatch("<function at 0x[0-9a-f]+>", outer.pop("inner"))
    assert outer == {name: text for name, text in told["arguments"].items() if name != "inner"}
    found = [local["name"] for local in frames["arguments"]["locals"] if local["arg"]]
    assert found == ["first", "shared", "default", "rest", "named"]
    assert frames["<module>"]["locals"] == []


def test_text_has_py_spys_layout_with_and_without_native_frames(python):
    expected = (
        r"inner \(variables.py:\d+\)\n"
        r"        Arguments:\n            own: 1.5\n"
        r"        Locals:\n            kept: 'in a cell'\n            shared: \[2\]\n"
    )
    with resting(python, "calls") as (pid, _):
        for flags in ("-l", "-ln"):
            text = run("dump", "-p", pid, flags).stdout
            assert re.search(expected, text)
        assert "Locals:" not in run("dump", "-p", pid).stdout
        assert frames_by_name(pid)["inner"]["locals"] is None


@some_series("2.7", "3.12")
def test_other_types_show_their_name_and_address(python):
    with resting(python, "others") as (pid, addresses):
        found = frames_by_name(pid, "-l")["others"]["locals"]
        assert "\x1b" not in run("dump", "-lp", pid).stdout
    types = ["Point", "list", "</script>\x1b[2J"]
    assert [(local["addr"], local["repr"]) for local in found] == [
        (address, f"<{name} at {address:#x}>") for name, address in zip(types, addresses)
    ]


def test_numpy_scalars_show_their_value(python):
    with resting(python, "scalars") as (pid, _):
        found = values_of(frames_by_name(pid, "-l")["scalars"])
    assert found["numbers"] == f"[-3, {2**63}, 0.5, True]"


@some_series("3.12")
def test_large_values_are_cut_and_each_flag_allows_more(python):
    with resting(python, "large") as (pid, _):
        short, long = (values_of(frames_by_name(pid, flag)["large"]) for flag in ("-l", "-lll"))
    assert (short["text"], long["text"]) == (f"'{'x' * 127}'...", f"'{'x' * 383}'...")
    assert short["many"] == repr(list(range(35)))[:-1] + ", ...]"
    assert short["number"] == "<negative int of 1000001 bits>"
    assert short["sparse"] == "{...}"
    assert short["deep"] == "[" * 17 + "..." + "]" * 17
    assert len(short["wide"]) < 256


@some_series("3.12")
def test_work_for_one_thread_is_bounded_and_the_rest_is_marked(python):
    with resting(python, "laden") as (pid, _):
        frames = dump(pid, "-ll")[pid]["frames"]
        assert run("dump", "-llp", pid).stdout.count("[too many locals") == 1
    assert values_of(frames[1000])["depth"] == "1000"
    assert len(frames) == 5003 and frames[-3]["locals"] is None


def test_damaged_value_costs_no_other(python):
    with resting(python, "damaged") as (pid, _):
        found = values_of(frames_by_name(pid, "-l")["damaged"])
    assert found == {"sound": "'sound'", "broken": UNREADABLE}


@some_series("3.9", "3.12", "3.14t")
def test_values_of_a_running_thread_are_of_its_stacks_moment(python):
    checked = 0
    with Target([python.path, TARGETS / "variables.py", "restless"]) as target:
        watcher = target.report()
        while checked < 15:
            threads = dump(target.pid, "-l")
            shared = values_of(threads[watcher]["frames"][0]).get("shared", UNREADABLE)
            if shared != UNREADABLE:
                window = ast.literal_eval(shared)
                assert len(window) == 4 and max(window) - min(window) <= 4
            leaf, *callers = threads[target.pid]["frames"]
            if leaf["name"] in ("odd", "even") and UNREADABLE not in values_of(leaf).values():
                number = int(values_of(callers[0])["number"])
                assert leaf["name"] == ("odd" if number % 2 else "even")
                found = [ast.literal_eval(local["repr"]) for local in leaf["locals"][:3]]
                assert found == [number, str(number), [number + 0.5]]
                checked += 1
