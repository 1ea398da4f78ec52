"""Scenes with parked greenlets, which report their frames. Usage: greenlets.py SCENE [VERSION]"""

import os
import sys
import threading

import greenlet

from reporting import frames_of, report, tid

NEVER = os.pipe()[0]
kept = []


def descend(depth):
    if depth:
        list(map(descend, [depth - 1]))
    greenlet.getcurrent().parent.switch()


def park(name, depth):
    kept.append(type(name, (greenlet.greenlet,), {})(descend))
    kept[-1].switch(depth)
    return {"tid": tid(), "frames": frames_of(kept[-1].gr_frame)}


def plain():
    """Parked ones in two threads, the main one among them, and three kinds that are not parked."""
    facts, arrival = {}, threading.Semaphore(0)

    def in_thread():
        facts["far"] = park("far", 1)
        arrival.release()
        os.read(NEVER, 1)

    def hold():
        facts["greenlet"] = {"tid": tid(), "frames": frames_of(kept[-1].parent.gr_frame)}
        report(facts)
        os.read(NEVER, 1)

    threading.Thread(target=in_thread).start()
    arrival.acquire()
    facts["near"] = park("near", 3)
    kept.extend([greenlet.greenlet(descend), greenlet.greenlet(int)])
    kept[-1].switch()
    kept.append(greenlet.greenlet(hold))
    kept[-1].switch()


def with_gevent():
    import gevent

    def nap():
        gevent.sleep(1000)

    def hold():
        report(frames_of(kept[0].gr_frame))
        os.read(NEVER, 1)

    kept.extend(gevent.spawn(nap) for _ in range(5))
    kept[0].name = "napper"
    gevent.spawn(hold).join()


if len(sys.argv) > 2:
    greenlet.__version__ = sys.argv[2]
globals()[sys.argv[1]]()
