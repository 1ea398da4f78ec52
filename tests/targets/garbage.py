"""Programs that collect garbage. Usage: garbage.py SCENE [ARGUMENT ...]"""

import gc
import sys
import weakref

from reporting import report
from scenes import in_background


def collecting():
    while True:
        gc.collect()


def bystander():
    while True:
        pass


def beside_a_collector():
    kept = [[] for _ in range(100000)]
    in_background(bystander)
    report(len(kept))
    collecting()


def allocating(count):
    return [[] for _ in range(count)]


def automatic():
    """Collections come only from the one line that makes containers."""
    gc.set_threshold(700, 1, 1)
    report()
    while True:
        allocating(50000)
        for _ in range(20000):
            pass


def stuck():
    report()
    while True:
        pass


class Cycle:
    def __init__(self):
        self.itself = self


class Finalized(object):  # noqa: UP004
    """Python 2.7 does not finalize an object that is in a cycle, only those that hang from one."""

    def __del__(self):
        stuck()


def on_death(reference):
    stuck()


def on_phase(phase, info):
    stuck()


def trigger():
    gc.collect()


def inside(kind):
    """A collection that never ends, and hands the GIL to another thread again and again."""
    gc.disable()
    garbage = Cycle()
    if kind == "__del__":
        garbage.load = Finalized()
    elif kind == "on_death":
        inside.reference = weakref.ref(garbage, on_death)
    else:
        gc.callbacks.append(on_phase)
    del garbage
    in_background(bystander)
    trigger()


def finalizing_without_a_collection():
    Finalized()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
