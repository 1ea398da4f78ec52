"""Keeps memory in every way that `heap` has a name for. Each holder has a size of its own."""

import collections
import ctypes
import functools
import gc
import itertools
import os
import queue
import sys
import threading

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from shop import cache
from shop.cache import SESSIONS

from reporting import await_nudge, report

SECRET = "".join(["hunter", "2"])
MB = 1 << 20


class Office:
    def __init__(self):
        self.name = "head office"
        self.archive = [Letter(self) for _ in range(3000)]


class Letter:
    __slots__ = ("office", "text")

    def __init__(self, office):
        self.office = office
        self.text = bytes(1000)


class Link:
    def __init__(self, following):
        self.following = following
        self.load = bytes(100)


class Settings:
    defaults = [bytes(MB + 100)]


class Garbage:
    def __init__(self):
        self.itself = self
        self.load = bytes(5000)


@functools.lru_cache(maxsize=1000)
def fetch(number):
    return bytes(10000)


def make_handler():
    rows = [bytes(MB + 200)]
    return lambda: rows


def remember(item, seen=[]):  # noqa: B006
    seen.append(item)


def fail():
    payload = [bytes(MB + 300)]
    raise ValueError(len(payload))


def catch():
    try:
        fail()
    except ValueError as error:
        return error


def produce():
    buffered = [bytes(MB + 400)]
    yield len(buffered)


def train(pipe, lines):
    batch = [bytes(MB + 500)]
    lines["train"] = sys._getframe().f_lineno + 1
    os.read(pipe[0], len(batch))


def iterate():
    for _ in [None, bytes(MB + 600)]:
        lines["iterate"] = sys._getframe().f_lineno + 1
        report(facts()) or await_nudge()


def compile_over_pointers_to(victim):
    """Code objects of each size, in blocks that were full of its address."""
    sources = [compile("a;" * count, "", "exec") for count in range(1, 40)]
    pointers = [(victim,) * length for length in range(21, 58) for _ in range(200)]
    pins = pointers[::10]
    del pointers
    codes = [source.replace() for source in sources for _ in range(50)]
    return codes if pins else None


def facts():
    parts = [SESSIONS, *SESSIONS, *SESSIONS.values()]
    sessions = {"count": len(parts), "bytes": sum(map(sys.getsizeof, parts))}
    return {"tids": [os.getpid(), trainer.native_id], "lines": lines, "sessions": sessions}


gc.disable()
ctypes.pythonapi.Py_IncRef(ctypes.py_object([bytes(4 * MB)]))
cache.fill(5000)
OFFICE = Office()
for number in range(200):
    fetch(number)
handler = make_handler()
remember(bytes(MB + 700))
LAST_ERROR = catch()
PRODUCER = produce()
next(PRODUCER)
BY_NAME = {SECRET: [bytes(MB + 800)], "other": []}
RECENT = collections.deque(bytes(1000) for _ in range(1500))
BACKLOG = queue.SimpleQueue()
for _ in range(1200):
    BACKLOG.put(bytes(1000))
BACKLOG.get()
REPEATER = itertools.repeat(bytes(MB + 900))
CODES = compile_over_pointers_to(next(REPEATER))
FIRST = [bytes(1000) for _ in range(2000)]
SECOND = set(map(id, FIRST)), list(FIRST)
HEAD = None
for _ in range(20000):
    HEAD = Link(HEAD)
for _ in range(500):
    Garbage()

lines = {}
trainer = threading.Thread(target=train, args=(os.pipe(), lines), daemon=True)
trainer.start()
while "train" not in lines:
    os.sched_yield()
iterate()
