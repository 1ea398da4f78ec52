"""Runs deep stacks of code with long names that never come again."""

import itertools
import os

DEPTH = 500


def call_down(calls):
    if calls:
        calls.pop()(calls)
    else:
        sum(range(1_000_000))


def renamed(name):
    code = call_down.__code__.replace(co_name=name, co_qualname=name, co_filename=name + ".py")
    return type(call_down)(code, globals())


print(os.getpid(), flush=True)
for number in itertools.count():
    call_down([renamed(f"{number}-{depth}-".ljust(4000, "x")) for depth in range(DEPTH)])
