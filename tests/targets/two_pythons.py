"""Runs a second CPython inside this one. Usage: two_pythons.py SCENE LIBRARY HOME

Each scene reports once its threads are where they are to be found.
"""

import ctypes
import os
import sys
import threading

from reporting import report

INNER = b"""
import posix
def spins_inside(flag):
    posix.write(flag, b"x")
    while True:
        pass
def sleeps_inside(flag):
    posix.write(flag, b"x")
    posix.read(posix.pipe()[0], 1)
"""


def start_inner():
    """The calling thread is left holding its GIL, with no frames in it."""
    os.environ["PYTHONHOME"] = sys.argv[3]
    inner = ctypes.CDLL(sys.argv[2], os.RTLD_NOW | os.RTLD_DEEPBIND)
    ctypes.c_int.in_dll(inner, "Py_NoSiteFlag").value = 1
    inner.Py_InitializeEx(0)
    inner.PyRun_SimpleString(INNER)
    return inner


def spins_outside():
    while True:
        pass


def enter_on_a_thread(function):
    source, flag = os.pipe()
    call = b"%s(%d)" % (function, flag)
    thread = threading.Thread(target=lambda: start_inner().PyRun_SimpleString(call), daemon=True)
    thread.start()
    os.read(source, 1)
    return thread.native_id


def idle_inner():
    start_inner()
    report()
    spins_outside()


def idle_outer():
    report(enter_on_a_thread(b"spins_inside"))
    os.read(0, 1)


def both_asleep():
    report(enter_on_a_thread(b"sleeps_inside"))
    os.read(0, 1)


def inner_starts_late():
    report()
    os.read(0, 1)
    enter_on_a_thread(b"spins_inside")
    os.read(0, 1)


def inner_shuts_down():
    inner = start_inner()
    report()
    os.read(0, 1)
    inner.Py_Finalize()
    spins_outside()


globals()[sys.argv[1]]()
