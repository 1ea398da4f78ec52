"""Processes whose memory is somewhere known. Usage: scenes.py NAME"""

import collections
import ctypes
import mmap
import os
import random
import sys
import threading

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from reporting import await_nudge, report

MB = 1 << 20
KEPT = []
CACHE = {}

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]


class Row:
    def __init__(self, number):
        self.name = f"row {number}"


def touched(size):
    block = libc.malloc(size)
    ctypes.memset(block, 1, size)
    return block


def step(action):
    await_nudge()
    action()
    report()


def in_thread(action):
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


def free_every_other(size, total):
    blocks = (ctypes.c_void_p * (total // (size + 8)))()
    for index in range(len(blocks)):
        blocks[index] = touched(size)
    for index in range(0, len(blocks), 2):
        libc.free(blocks[index])
    KEPT.append(blocks)


def keep_one_in_sixteen():
    blocks = [b"x" * (440 + number % 8) for number in range(16 * MB // 480)]
    KEPT.append(blocks[::16])


def map_and_touch(*arguments, **options):
    KEPT.append(mmap.mmap(*arguments, **options))
    for offset in range(0, len(KEPT[-1]), mmap.PAGESIZE):
        KEPT[-1][offset] = 1


def parts():
    """Each step adds 8 MB or more to parts of its own."""
    report()
    step(lambda: KEPT.append(b"x" * (8 * MB)))
    step(lambda: touched(8 * MB))
    step(lambda: free_every_other(120, 16 * MB))
    step(lambda: free_every_other(4088, 16 * MB))
    step(lambda: in_thread(lambda: free_every_other(4088, 16 * MB)))
    step(keep_one_in_sixteen)
    step(lambda: map_and_touch(-1, 8 * MB, flags=mmap.MAP_PRIVATE))
    step(lambda: map_and_touch(-1, 8 * MB))


def forked():
    """The child has touched a quarter of what it shares."""
    KEPT.extend(bytearray(b"x") * MB for _ in range(32))
    KEPT.append([Row(number) for number in range(50000)])
    KEPT.append(bytes(64 * MB))  # never touched
    if os.fork() == 0:
        for block in KEPT[:8]:
            block[:: mmap.PAGESIZE] = bytes(MB // mmap.PAGESIZE)
        report(os.getpid())


def growing():
    KEPT.extend(b"x" * (1000 + number % 2) for number in range(4000))
    report()
    step(lambda: CACHE.update((number + 0.5, b"y" * (1000 + number % 2)) for number in range(8000)))


def numerous():
    KEPT.extend([number + 0.5] for number in range(int(sys.argv[2])))
    KEPT.append(list(KEPT))
    report()


def churn(seed):
    choose = random.Random(seed).randrange
    queue, table, items = collections.deque(maxlen=5000), {}, []
    while True:
        row = Row(choose(1000))
        row.more = [b"x" * choose(2000), {row.name: (row,)}, set(range(choose(20)))]
        queue.append(row)
        table[choose(20000)] = type("Passing", (), {})() if choose(200) == 0 else [row.name]
        items.append(str(row))
        if choose(20000) == 0:
            table, items = dict(table), []


def changing():
    KEPT.extend(Row(number) for number in range(50000))
    threading.Thread(target=churn, args=(1,), daemon=True).start()
    report()
    churn(2)


globals()[sys.argv[1]]()
await_nudge()
