"""Holds about so many objects. At a nudge, it tells how long guppy takes to count them by type.

Usage: large.py SHAPE COUNT
"""

import gc
import os
import sys
import time

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from reporting import await_nudge, report


class Record:
    def __init__(self, number):
        self.name = f"customer {number}"
        self.balance = number + 0.5
        self.orders = [None]
        self.owner = sys.argv


def records(count):
    return {number + 1000: Record(number) for number in range(count // 5)}


def floats(count):
    return [number + 0.5 for number in range(count)]


def shared(count):
    first = [(number + 0.5,) for number in range(count // 2)]
    return first, first[::-1]


gc.disable()
KEPT = globals()[sys.argv[1]](int(sys.argv[2]))
report()
await_nudge()

import guppy  # noqa: E402

session = guppy.hpy()
start = time.monotonic()
session.heap().bytype.partition  # noqa: B018
report(time.monotonic() - start)
