"""Holds threads at a known place, and reports what the interpreter says of them."""

import os
import sys
import threading

from reporting import frames_of, report, tid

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


def report_parked():
    report(parked)
    os.read(NEVER, 1)
