"""Programs that know how their CPU time is shared. Usage: shares.py SCENE [ARGUMENT ...]

On SIGUSR1 each reports the seconds of CPU time that each of its functions has had so far.
"""

import collections
import os
import random
import sys
import threading
import time

from reporting import report, report_when_asked

SLOWNESS = int(os.environ.get("PITVIPER_SLOWNESS") or 1)
spent = collections.Counter()


def burn(name, seconds):
    """Reading CPU time is a system call at which the scheduler can act, so that is done seldom."""
    start, end = time.thread_time(), time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass
    spent[name] += time.thread_time() - start


def burn_cpu_time(name, seconds):
    end = spent[name] + seconds
    while spent[name] < end:
        burn(name, 0.0005)


def first(work, seconds):
    work("first", seconds)


def second(work, seconds):
    work("second", seconds)


def bursts():
    """Works for half a millisecond at a time, about half of the time, as a server does."""
    while True:
        first(burn, 0.00025 * SLOWNESS)
        second(burn, 0.00025 * SLOWNESS)
        time.sleep(random.uniform(0, 0.001 * SLOWNESS))


def bursts_among_sleepers():
    """Its thread is the last of many."""
    for _ in range(50):
        threading.Thread(target=time.sleep, args=(1e6,), daemon=True).start()
    threading.Thread(target=bursts, daemon=True).start()
    while True:
        time.sleep(1e6)


def two_steps():
    """Under a quota of 20 ms in each 100, it is nearly always the second that is throttled."""
    while True:
        first(burn_cpu_time, 0.015)
        second(burn_cpu_time, 0.015)
        time.sleep(0.1)


def crowd(count):
    """So many processes that never sleep. The first reports the pids of the others."""
    children = []
    for _ in range(int(count) - 1):
        children.append(os.fork() or second(burn_cpu_time, 1e6))
    report(children)
    first(burn_cpu_time, 1e6)


if __name__ == "__main__":
    report_when_asked(lambda: spent)
    report()
    globals()[sys.argv[1]](*sys.argv[2:])
