"""Small programs that go behind Python's back. Usage: scenes_with_c.py SCENE [ARGUMENT ...]"""

import ctypes
import gc
import mmap
import os
import select
import signal
import sys

import parking
from native import Callback, helpers, helpers_with_gil, libc, libc_with_gil, start_thread
from reporting import await_nudge, report, report_when_asked, tid
from scenes import asleep, brief, busy, churn, in_background, nap, spin


def native_worker():
    start_thread("blas-worker", spins=True)
    asleep()


def churn_all_ways(manner):
    in_background(churn)
    in_background(helpers.churn_threads, None)
    in_background(helpers.churn_threads, Callback(brief))
    (busy if manner == "busy" else asleep)()


def doomed():
    parking.park()


def raw_fork():
    """The child keeps its parent's thread states, and a C thread gets a dead one's pthread_t."""
    dead = parking.start_and_await_sleep(doomed).ident
    if libc_with_gil.fork():
        nap()
    worker, pthread = start_thread("heir")
    report({"tid": tid(), "worker": worker, "reused": pthread == dead})
    await_nudge()


def leader_exits():
    def survivor():
        await_nudge()
        spin(first=report)

    in_background(survivor)
    report()
    libc.syscall({"x86_64": 60, "aarch64": 93}[os.uname()[4]], 0)  # exit(), of this thread alone


def odd_states():
    """A thread with a state but no frame, and a state whose thread has ended."""
    take_state = ctypes.pythonapi.PyGILState_Ensure
    keep = Callback(lambda: take_state() and None)
    helpers.run_one_thread(keep)
    frameless, _ = start_thread("frameless", first=keep)
    report({"tid": tid(), "frameless": frameless})
    await_nudge()


def spare_state():
    """Makes a second state on its thread, as if for a thread to come, and never uses it."""
    api = ctypes.pythonapi
    api.PyInterpreterState_Head.restype = ctypes.c_void_p
    api.PyThreadState_New(ctypes.c_void_p(api.PyInterpreterState_Head()))
    busy()


def event_loop(milliseconds):
    """Enters epoll_wait() with the GIL held, so that it is a thread to be paused."""
    counts = {"waits": 0, "interrupted": 0}
    report()
    while not select.select([0], [], [], 0)[0]:
        for _ in range(200):
            counts["waits"] += 1
        counts["interrupted"] += helpers_with_gil.epoll_is_interrupted(int(milliseconds))
    report(counts)


def uninterruptible():
    report()
    helpers.sleep_uninterruptibly()


def signal_counter():
    helpers.count_signals()
    report_when_asked(helpers.count_signals)
    report(signal.SIGRTMIN)
    spin()


def damaged(how, offset):
    """Makes its own frame's link to its caller, at `offset`, point to itself or to nowhere."""
    gc.disable()
    frame = id(sys._getframe())
    if sys.version_info >= (3, 11):
        frame = ctypes.c_ulong.from_address(frame + object().__sizeof__() + 8).value
    ctypes.c_ulong.from_address(frame + int(offset)).value = frame if how == "cycle" else 0x1238
    asleep()


def future_version():
    """Claims in its _Py_DebugOffsets to be Python 3.99.0."""
    runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
    ctypes.c_uint64.from_address(runtime + 8).value = 0x036300F0
    asleep()


def mapped_as_data(path):
    with open(path, "rb") as file:
        copies = [
            mmap.mmap(file.fileno(), 0, prot=rights, flags=mmap.MAP_PRIVATE)
            for rights in (mmap.PROT_READ, mmap.PROT_READ | mmap.PROT_EXEC)
        ]
    asleep()
    return copies


def undumpable():
    libc.prctl(4, 0)  # PR_SET_DUMPABLE
    asleep()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
