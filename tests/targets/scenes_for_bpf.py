"""Programs that try the eBPF engine's own means. Usage: scenes_for_bpf.py SCENE [ARGUMENT ...]"""

import importlib
import mmap
import os
import sys
import threading
import time

from reporting import await_nudge, report, report_when_asked
from scenes import busy, count_down, in_background, nap, spin

WORK = 20000  # about a millisecond


def descend(depth):
    if depth:
        descend(depth - 1)
    else:
        busy()


def deep(depth):
    sys.setrecursionlimit(int(depth) + 100)
    descend(int(depth))


def timed_work(spent):
    start = time.thread_time()
    count_down(WORK)
    spent[threading.current_thread().name] += time.thread_time() - start


def in_brief_thread(spent):
    timed_work(spent)


def in_lasting_thread(spent):
    timed_work(spent)


def brief_threads():
    """Does the same work in threads of a millisecond and in the first, and times both."""
    spent = {"brief": 0, "MainThread": 0}
    report_when_asked(lambda: spent)
    report()
    while True:
        thread = threading.Thread(target=in_brief_thread, args=(spent,), name="brief")
        thread.start()
        thread.join()
        in_lasting_thread(spent)


def half_asleep():
    """Tells when asked how long it has been in each of its halves."""
    spent = {"spin": 0, "doze": 0}
    report_when_asked(lambda: spent)
    report()
    while True:
        for half in (spin, doze):
            start = time.time()
            half(0.003)
            spent[half.__name__] += time.time() - start


def doze(seconds):
    time.sleep(seconds)


def sleeping_holder():
    """Sleeps with the GIL held."""
    in_background(nap)
    report()
    importlib.import_module("native").libc_with_gil.pause()


def read_zeros():
    zeros = os.open("/dev/zero", os.O_RDONLY)
    report()
    while True:
        os.read(zeros, 1 << 20)


def heir_spins():
    """After a raw fork, a C thread that spins gets the pthread_t of a dead Python thread."""
    native, parking = map(importlib.import_module, ("native", "parking"))
    dead = parking.start_and_await_sleep(parking.park).ident
    if native.libc_with_gil.fork():
        nap()
    _, pthread = native.start_thread("heir", spins=True)
    report({"pid": os.getpid(), "reused": pthread == dead})
    spin()


INNER = "import os\ndef inner():\n os.write(1, b'1\\n')\n while True: pass\ninner()"


def enter(run):
    run()


def in_subinterpreter():
    """Spins in one that the first thread made, on another thread."""
    if sys.version_info >= (3, 8):
        module = importlib.import_module(
            "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
        )
        made = module.create()
        in_background(enter, lambda: module.run_string(made, INNER))
    else:
        helpers = importlib.import_module("native").helpers_with_gil
        in_background(enter, lambda: helpers.run_in_subinterpreter(INNER.encode()))
    nap()


def on_other_thread():
    """A free-threaded build gives such a thread its own copy of the bytecode."""
    count_down(1)
    in_background(count_down, -1)
    report()
    nap()


def long_function():
    """Its line table is longer than the kernel copies."""
    lines = 20000
    scope = {"busy": busy}
    exec(
        compile("def long(x):\n" + " x = x * 3 % 7\n" * lines + " busy()\n", "long.py", "exec"),
        scope,
    )
    report(lines + 2)
    scope["long"](1)


def absent_page(offset):
    """Its frame's caller, at `offset`, is in a page that it keeps giving back."""
    import ctypes
    import gc

    gc.disable()
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    ctypes.c_ulong.from_address(id(sys._getframe()) + int(offset)).value = address
    report()
    while True:
        page.madvise(mmap.MADV_DONTNEED)


def late_children(count):
    """Starts children of 200 ms from a thread that is hardly ever on a CPU."""
    import subprocess

    def start():
        await_nudge()
        for _ in range(int(count)):
            scenes = os.path.join(os.path.dirname(__file__), "scenes.py")
            subprocess.call([sys.executable, "-S", scenes, "busy", "0.2"])
        report("done")

    in_background(start)
    report()
    nap()


globals()[sys.argv[1]](*sys.argv[2:])
