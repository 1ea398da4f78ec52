"""A little of all that the walker reads. It runs on every Python, and then stops itself."""
# ruff: noqa: F841

import ctypes
import gc
import os
import sys
import threading
import time

NEVER = os.pipe()[0]
TASKS = """
import asyncio

async def items():
    yield await asyncio.get_event_loop().create_future()

async def leaf(number):
    async for item in items():
        pass

async def parent():
    await asyncio.gather(leaf(1), asyncio.sleep(1000))

async def running():
    await asyncio.sleep(0.01)
    values(1, 2, named=3)

def main():
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    kept = loop.create_task(parent()), asyncio.tasks._PyTask(leaf(2), loop=loop)
    loop.run_until_complete(running())
"""


class Plain(object):
    def __del__(self):
        threading.Thread(target=time.sleep, args=[1000], name="sleeper").start()
        time.sleep(0.1)
        ctypes.PyDLL(None).kill(os.getpid(), 19)  # SIGSTOP, with the GIL


def collect():
    garbage = Plain()
    garbage.ring = garbage
    del garbage
    yield gc.collect()
    Plain()  # 2.7 collects no ring that has a finalizer


def values(first, *rest, **named):
    numbers = (None, True, -(2**70), 0.1, 1j, range(2))
    texts = [b"\xff'".decode("latin-1"), b"\\U0001f40d".decode("unicode_escape"), bytearray(b"a")]
    tables = {1: {2}}, frozenset()
    loop = [1]
    loop.append(loop)
    sorted([1], key=lambda _: list(collect()) + [first])


def suspend_greenlet():
    try:
        import greenlet
    except ImportError:
        return None
    # Greenlets are sought in the collector's lists, so all in those would be in the image.
    untracked, untrack = gc.get_objects(), ctypes.pythonapi.PyObject_GC_UnTrack
    for item in untracked:
        untrack(ctypes.py_object(item))
    child = greenlet.greenlet(lambda: child.parent.switch())
    child.switch()
    return child, untracked


if sys.version_info[0] == 2:
    values(1, 2, named=3)
exec(TASKS)
greenlets = suspend_greenlet()
globals()["main"]()
