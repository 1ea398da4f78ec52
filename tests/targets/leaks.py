"""Programs that keep known amounts of memory, beside work that keeps none.

Usage: leaks.py SCENE MEBIBYTES. Each reports when it is ready and, after a nudge, how many bytes
each of its functions has kept. Those whose names start with `work` keep nothing.
"""

import collections
import ctypes
import json
import mmap
import sys
import threading

from reporting import await_nudge, report

MIB = 1 << 20
WRITES = 2000
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
KEPT = collections.deque()
SCENES = {}


class Visit:
    __slots__ = ("page", "tags", "user")


def size(*objects):
    return sum((sys.getsizeof(each) + 15) // 16 * 16 for each in objects)


def keep_objects(number):
    visit = Visit()
    visit.user, visit.page = "user %d" % (10**8 + number), float(number)
    visit.tags = tuple(["tag %d of %d" % (i, 10**8 + number) for i in range(10, 34)])
    KEPT.append(visit)


def objects_size():
    keep_objects(0)
    visit = KEPT.pop()
    return size(visit, visit.user, visit.page, visit.tags, *visit.tags) + 8


def keep_buffer():
    ctypes.memset(libc.malloc(1016), 7, 1016)


def work():
    return json.dumps([{"id": i, "name": str(i)} for i in range(60)])


def work_in_cycles():
    for i in range(20):
        parent = {"id": str(i), "children": []}
        parent["children"].append({"parent": parent})


def serve(amount, *others):
    each = objects_size()
    count = amount // (each + 1024)
    for number in range(count):
        keep_objects(number)
        keep_buffer()
        work()
        for other in others:
            other()
    return {"keep_objects": count * each, "keep_buffer": count * 1024}


def scene(function):
    SCENES[function.__name__] = function


@scene
def plain():
    return serve


@scene
def garbage():
    return lambda amount: serve(amount, work_in_cycles)


@scene
def threads():
    """One has started before the recording, and the others start during it."""
    sys.setswitchinterval(0.001)
    kept, amounts, go = collections.Counter(), [], threading.Event()

    def run():
        go.wait()
        kept.update(serve(amounts[0] // 9))

    early = threading.Thread(target=run)
    early.start()

    def run_all(amount):
        amounts.append(amount)
        go.set()
        for _ in range(4):
            pair = [threading.Thread(target=run) for _ in range(2)]
            for thread in pair:
                thread.start()
            for thread in pair:
                thread.join()
        early.join()
        return kept

    return run_all


def keep_mapping(length, flags):
    KEPT.append(mmap.mmap(-1, length + MIB, flags))
    KEPT[-1].seek(MIB)


def work_at_filling(length):
    for _ in range(length // 4096):
        KEPT[-1].write(b"x" * 4096)


def keep_growing(pile, length):
    pile += bytes(length)


def work_with_a_buffer():
    return len(b"x" * (33 * MIB))


@scene
def blocks():
    """Each mapping has a part that is never touched, and another function fills the rest."""

    def run(amount):
        pile = bytearray()
        KEPT.append(pile)
        for flags in (mmap.MAP_SHARED, mmap.MAP_PRIVATE) * 2:
            keep_mapping(amount // 8, flags)
            work_at_filling(amount // 8)
            work_with_a_buffer()
            for _ in range(amount // 8 // 4096):
                keep_growing(pile, 4096)
        return {"keep_mapping": amount // 2, "keep_growing": amount // 2}

    return run


@scene
def mappings():
    """Maps and unmaps a page at a time."""

    def run(amount):
        for _ in range(amount // 4096):
            mmap.mmap(-1, 4096, mmap.MAP_PRIVATE).close()
        return {}

    return run


def keep_and_hammer():
    address = libc.malloc(2000)
    for _ in range(WRITES):
        ctypes.memset(address, 1, 2000)


@scene
def hot():
    """Every new address is written without a pause, as long as it is the newest."""

    def run(amount):
        for _ in range(amount // 2000):
            keep_and_hammer()
        return {"keep_and_hammer": amount}

    return run


def in_arrays(ones):
    """The temporaries are larger than what is kept, and soon come from malloc's heap."""

    def keep_small():
        KEPT.append(ones(1 << 14) * 2)

    def keep_large():
        KEPT.append(ones(3 << 14) * 2)

    def work_with_arrays():
        for _ in range(3):
            (ones(1 << 17) * 2 + 1).sum()

    def run(amount):
        count = amount // (4 << 17)
        for _ in range(count):
            keep_small()
            work_with_arrays()
            keep_large()
        return {"keep_small": count << 17, "keep_large": count * 3 << 17}

    run(MIB)
    return run


@scene
def numpy():
    import numpy as np

    return in_arrays(np.ones)


@scene
def torch():
    import torch

    torch.set_num_threads(2)
    return in_arrays(lambda count: torch.ones(count, dtype=torch.float64))


if __name__ == "__main__":
    main = SCENES[sys.argv[1]]()
    report()
    await_nudge()
    report(main(int(sys.argv[2]) * MIB))
    await_nudge()
