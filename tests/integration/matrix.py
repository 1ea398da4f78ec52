"""Chooses the Pythons on which each test runs."""

import collections
import itertools
import os

import pytest

from driving import every_build
from harness import interpreters

# Frames in a data stack; frames on the heap; and offsets that the process publishes, with no GIL.
REPRESENTATIVES = ("3.12", "3.9", "3.14t")


def python_of(item):
    return item.callspec.params.get("python") if hasattr(item, "callspec") else None


def variant_of(item):
    """Its other parameters, such as the engine."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return repr({name: value for name, value in params.items() if name != "python"})


def by_test(items):
    cases = collections.defaultdict(list)
    for item in items:
        cases[item.function].append(item)
    return cases.values()


def keep_chosen_series(items):
    """$PITVIPER_SERIES, such as "3.9 3.12", runs each test on just those Pythons.

    A test that is for none of them still runs, on the last of its own.
    """
    chosen = {interpreters.series(name) for name in os.environ.get("PITVIPER_SERIES", "").split()}
    if not chosen:
        return
    kept = set()
    for cases in by_test(items):
        own = [python_of(case) for case in cases]
        kept.update(
            case for case in cases if python_of(case) in (chosen.intersection(own) or own[-1:])
        )
    items[:] = [item for item in items if item in kept]


def representatives_among(pythons):
    """The oldest make up the number. None stands for a Python that is not installed."""
    ranked = [*map(interpreters.series, REPRESENTATIVES), *pythons]
    present = dict.fromkeys(python for python in ranked if python and python in pythons)
    return list(present)[: len(REPRESENTATIVES)] or [None]


def mark_the_matrix(items):
    """Marks as `matrix` the cases that `make test` leaves to `make test-all`.

    A test keeps three of its Pythons and all of its variants, which are paired off in turn.
    """
    for cases in by_test(items):
        pythons = representatives_among([python_of(case) for case in cases])
        variants = list(dict.fromkeys(map(variant_of, cases)))
        pairs = zip(itertools.cycle(pythons), itertools.cycle(variants))
        kept = set(itertools.islice(pairs, max(len(pythons), len(variants))))
        for case in cases:
            if (python_of(case), variant_of(case)) not in kept:
                case.add_marker(pytest.mark.matrix)


def keep_displaced(items):
    """What a machine without tools/install-matrix's Pythons runs, and one with them does not."""
    displaced = interpreters.displaced()
    items[:] = [
        item
        for item in items
        if python_of(item) in displaced and every_build.mark not in item.own_markers
    ]
