"""Programs whose time goes to known things. Usage: waits.py SCENE [ARGUMENT ...]"""

import fcntl
import importlib
import os
import select
import sys
import tempfile
import threading
import time

from native import helpers, libc, libc_with_gil
from reporting import await_nudge, is_reading, report, tid
from scenes import in_background

LONG = 1000


def on_lock():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()


def on_condition():
    condition = threading.Condition()
    with condition:
        condition.wait()


def on_file_lock():
    with tempfile.NamedTemporaryFile() as first, open(first.name) as second:
        fcntl.flock(first, fcntl.LOCK_EX)
        fcntl.flock(second, fcntl.LOCK_EX)


def on_pipe():
    os.read(os.pipe()[0], 1)


def on_select():
    select.select([os.pipe()[0]], [], [], LONG)


def on_poll():
    poll = select.poll()
    poll.register(os.pipe()[0])
    poll.poll(LONG * 1000)


def on_event():
    """Python 2.7 would poll for a timeout."""
    threading.Event().wait(LONG if sys.version_info[0] > 2 else None)


def on_timer():
    time.sleep(LONG)


def on_timer_in_c():
    libc.sleep(LONG)


def wanting(begun):
    begun.set()
    while True:
        pass


def hoarding():
    """Keeps the GIL for good, and uses no CPU."""
    begun = threading.Event()
    in_background(wanting, begun)
    begun.wait()
    libc_with_gil.pause()


def stalemate():
    for name, function in sorted(globals().items()):
        if name.startswith("on_"):
            in_background(function)
    report()
    await_nudge()
    hoarding()


def uninterruptible():
    report()
    helpers.sleep_uninterruptibly()


def lone_holder():
    report(tid())
    libc_with_gil.pause()


def two_gils():
    """A subinterpreter's GIL is fought over. The main one is held, but wanted by nobody."""
    module = importlib.import_module(
        "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    )
    source = (
        "import os, threading\n"
        "def rival():\n    while True: pass\n"
        "threading.Thread(target=rival).start()\n"
        "os.write(1, b'true\\n')\n"
        "rival()\n"
    )
    in_background(module.run_string, module.create(), source)
    await_nudge()
    lone_holder()


def polite():
    libc_with_gil.usleep(20000)


def greedy(pipe):
    """Wakes the other thread, and keeps the GIL from it."""
    libc_with_gil.write(pipe, b"x", 1)
    libc_with_gil.usleep(20000)


def listening(pipe):
    while True:
        os.read(pipe, 1)


def taking_turns():
    """Holds the GIL half of the time while it is wanted, and half while it is not."""
    out, into = os.pipe()
    listener = threading.Thread(target=listening, args=(out,), daemon=True)
    listener.start()
    for _ in range(10):
        greedy(into)
        while not is_reading(listener.native_id):
            time.sleep(0.001)
        polite()


def in_python():
    report()
    while True:
        pass


def rivals():
    for _ in range(3):
        in_background(wanting, threading.Event())
    in_python()


def in_library(manner):
    """Native code with the GIL, or without."""
    library = libc_with_gil if manner == "attached" else libc
    block = b"a" * (4 << 20)
    report()
    while True:
        library.strstr(block, b"ab")


def in_kernel():
    zeros = open("/dev/zero", "rb", 0)  # noqa: SIM115
    block = bytearray(4 << 20)
    report()
    while True:
        zeros.readinto(block)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
