"""Uses CPU time, and reports how much. Usage: burner.py NAME SCENE [ARGUMENT ...]

The kernel knows the process as NAME. An argument that no scene needs stands for a secret.
Every time is multiplied by $PITVIPER_SLOWNESS.
"""

import ctypes
import json
import os
import resource
import sys
import threading
import time

PR_SET_DUMPABLE, PR_SET_NAME = 4, 15
SLOWNESS = int(os.environ.get("PITVIPER_SLOWNESS") or 1)
libc = ctypes.CDLL(None)


def cpu_time():
    return time.process_time() if hasattr(time, "process_time") else time.clock()


def report(value):
    os.write(1, (json.dumps(value) + "\n").encode())


def usage(since=(0, 0), who=resource.RUSAGE_SELF):
    """CPU time, and how often a CPU was given up."""
    used = resource.getrusage(who)
    seconds = cpu_time() if who == resource.RUSAGE_SELF else time.thread_time()
    return seconds - since[0], used.ru_nvcsw + used.ru_nivcsw - since[1]


def spin(seconds):
    end = cpu_time() + seconds * SLOWNESS
    while cpu_time() < end:
        for _ in range(20000):
            pass


def job(seconds, *_):
    start = usage()
    spin(float(seconds))
    report(usage(start))


def on_request(*_):
    """Each line of input gives a number of seconds."""
    report(0)
    for line in iter(sys.stdin.readline, ""):
        start = usage()
        spin(float(line))
        report(usage(start))


def thread_then_on_request(seconds):
    """At the first line of input a thread works and ends."""
    spin(0.1)
    report(usage())
    sys.stdin.readline()
    start = usage()
    thread = threading.Thread(target=spin, args=(float(seconds),))
    thread.start()
    thread.join()
    while len(os.listdir("/proc/self/task")) > 1:
        time.sleep(0.001)
    report(usage(start))
    on_request()


def reading_on_request(*_):
    report(0)
    zeros = os.open("/dev/zero", os.O_RDONLY)
    for line in iter(sys.stdin.readline, ""):
        start = usage()
        end = start[0] + float(line) * SLOWNESS
        while cpu_time() < end:
            os.read(zeros, 1 << 16)
        report(usage(start))


def undumpable():
    libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    on_request()


def then_exec(seconds, *command):
    spin(float(seconds))
    os.execv(command[0], command)


def plugins(*paths):
    """Each is burner.c as a library, and takes the place of the one before."""
    for path in paths:
        library = ctypes.CDLL(path)
        library.main(2, (ctypes.c_char_p * 2)(b"", b"0.2"))
        libc.dlclose(ctypes.c_void_p(library._handle))


def crowd(seconds):
    """Two threads hash without the GIL on one CPU, where one has a tenth of the other's weight."""
    import hashlib  # noqa: PLC0415

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    block, used = bytes(4 << 20), {}

    def work(name):
        while cpu_time() < float(seconds) * SLOWNESS:
            hashlib.sha256(block)
        used[name] = usage(who=resource.RUSAGE_THREAD)

    def eager():
        work("eager")

    def modest():
        os.nice(10)
        work("modest")

    threads = [threading.Thread(target=function) for function in (eager, modest)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    report(used)
    sys.stdin.readline()


libc.prctl(PR_SET_NAME, sys.argv[1].encode(), 0, 0, 0)
globals()[sys.argv[2]](*sys.argv[3:])
