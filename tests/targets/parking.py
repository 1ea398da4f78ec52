"""Holds threads at a known place, and reports what the interpreter says of them."""

import os
import sys
import threading
import time

from reporting import frames_of, is_reading, report, tid

NEVER = os.pipe()[0]
parked = []
arrivals = threading.Semaphore(0)


def park():
    thread = threading.current_thread()
    facts = {"tid": tid(), "ident": thread.ident, "name": thread.name}
    facts["frames"] = frames_of(sys._getframe(1))
    parked.append(facts)
    arrivals.release()
    os.read(NEVER, 1)


def start(function, *arguments, **options):
    """Runs `function` in a thread, until it parks."""
    thread = threading.Thread(target=function, args=arguments, **options)
    thread.daemon = True
    thread.start()
    arrivals.acquire()
    return thread


def start_and_await_sleep(function):
    """For a raw fork: its child would wait for ever to hand the GIL to a thread that wanted it."""
    thread = start(function)
    while not is_reading(parked[-1]["tid"]):
        time.sleep(0.001)
    return thread


def report_parked():
    report(parked)
    os.read(NEVER, 1)
