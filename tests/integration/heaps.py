"""Runs `heap`, and compares its counts with those that a program has made of itself."""

import json

from driving import await_sleep, run
from harness.process import TARGETS, Target

NOTHING_UNREAD = {"objects": 0, "references": 0, "bytes": 0}
# Some of these are not tracked, and so gc sees only those that a tracked object refers to. Of the
# last few, the counting program makes or drops one or two.
PARTLY_SEEN = {
    "dict",
    "tuple",
    "frozenset",
    "frame",
    "list",
    "method",
    "builtin_function_or_method",
}


def start(python, script, *arguments, prefix=(), **options):
    return Target([*prefix, python.path, TARGETS / "heap" / script, *arguments], **options)


def heap(*flags, **options):
    result = run("heap", "--json", *flags, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def idle_heap(pid, *flags, **options):
    await_sleep(pid)
    snapshot = heap("-p", pid, *flags, **options)
    assert snapshot["unread"] == NOTHING_UNREAD, snapshot["unread"]
    return snapshot


def types_of(snapshot):
    return {row["name"]: [row["count"], row["bytes"]] for row in snapshot["types"]}


def holders_of(snapshot):
    """Of several with one path, the largest."""
    return {row["path"]: row for row in reversed(snapshot["holders"])}


def differences(found, expected):
    pairs = {name: (found.get(name), expected.get(name)) for name in {*found, *expected}}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def assert_growth_is_exact(python, *arguments, **options):
    with start(python, "kinds.py", *arguments, **options) as target:
        expected, counts = target.report()["growth"], []
        for _ in range(2):
            target.nudge()
            target.report()
            counts.append(types_of(idle_heap(target.pid, "--types")))
    before, after = counts
    grown = {
        name: [new - old for new, old in zip(after[name], before.get(name, [0, 0]))]
        for name in after
        if after[name] != before.get(name) and name != "[attribute values]"
    }
    assert grown == expected, differences(grown, expected)


def assert_agrees_with_gc(snapshot, counted):
    found = types_of(snapshot)
    exact = {name: sums for name, sums in counted["tracked"].items() if name not in PARTLY_SEEN}
    assert len(exact) > 50
    # A size is None where Python code has overridden it.
    own = {name: [found[name][0], sums[1] and found[name][1]] for name, sums in exact.items()}
    assert own == exact, differences(own, exact)
    fewer = {
        name for name, sums in counted["reached"].items() if found.get(name, [0])[0] < sums[0] - 2
    }
    assert not fewer, fewer
