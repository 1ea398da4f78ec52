"""Makes objects of many kinds at a nudge, and tells what sys.getsizeof() has for them.

`heap` also sees objects that nothing inside a program can, so it is the growth that is compared.
The answer comes from a trial beforehand, as working it out would change the heap.
"""

import array
import collections
import datetime
import gc
import os
import sys

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from reporting import await_nudge, report, tid

COUNT = 250  # the numbers below it are cached


class Plain:
    def __init__(self):
        self.kind = int
        self.nothing = None


class Slotted:
    __slots__ = ("__weakref__", "first", "second")


class Text(str):
    pass


class Number(int):
    pass


class Table(dict):
    pass


Point = collections.namedtuple("Point", "x y")

MAKERS = [
    lambda n: n + 5000,
    lambda n: -(1 << (n * 40 + 70)),
    lambda n: n + 0.5,
    lambda n: complex(n, 1),
    lambda n: "a" * (n * 7 + 2),
    lambda n: "\xe9" * (n * 7 + 2),
    lambda n: "\u20ac" * (n * 7 + 2),
    lambda n: "\U0001f40d" * (n * 7 + 2),
    lambda n: b"x" * (n * n * 3 + 2),
    lambda n: bytearray(n * 9 + 2),
    lambda n: array.array("d", bytes(n * 8)),
    lambda n: tuple(None for _ in range(n + 1)),
    lambda n: [None, int] * n,  # its items look like the start of an int
    lambda n: set(range(n)),
    lambda n: frozenset(range(n + 1)),
    lambda n: dict.fromkeys(range(n)),
    lambda n: dict.fromkeys("abcdefghijklmnop"[: n % 16]),
    lambda n: collections.deque([None] * n),
    lambda n: collections.OrderedDict.fromkeys(range(n)),
    lambda n: collections.defaultdict(None, dict.fromkeys(range(n))),
    lambda n: datetime.datetime(2000, 1, 1 + n % 28),
    lambda n: Plain(),
    lambda n: Slotted(),
    lambda n: Text("x" * n),
    lambda n: Number(n + 1),
    lambda n: Table.fromkeys(range(n)),
    lambda n: Point(None, None),
    lambda n: KeyError(),
    lambda n: slice(None, n),
]
if "numpy" in sys.argv:
    import numpy

    WHOLE = numpy.ones(1 << 20)
    SHORT, PAIR = numpy.dtype("i2"), numpy.dtype("c16")
    MAKERS += [
        lambda n: numpy.zeros((n, 3), SHORT),
        lambda n: numpy.zeros(n, PAIR),
        lambda n: WHOLE[n:],
    ]


def name_of(kind):
    return f"{kind.__module__}.{kind.__qualname__}".replace("builtins.", "")


def make(kept):
    for index in range(len(kept)):
        kept[index] = MAKERS[index // COUNT](index % COUNT)


def measure(kept):
    sums = collections.defaultdict(lambda: [0, 0])
    for item in kept:
        parts = [item]
        if type(item) is Plain and sys.version_info < (3, 11):
            parts.append(item.__dict__)
        for part in parts:
            sums[name_of(type(part))][0] += 1
            sums[name_of(type(part))][1] += sys.getsizeof(part)
    return sums


def pause():
    os.write(1, b"true\n")
    os.read(0, 1)


def main():
    kept = [None] * (COUNT * len(MAKERS))
    make(kept)
    report({"tid": tid(), "growth": measure(kept)})
    kept[:] = [None] * len(kept)
    gc.collect()
    gc.disable()
    await_nudge()
    pause()
    make(kept)
    pause()


main()
