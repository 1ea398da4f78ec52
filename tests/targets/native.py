"""Loads helpers.c, which the tests build."""

import ctypes
import os

PATH = os.environ["HELPERS"]
helpers = ctypes.CDLL(PATH)
helpers_with_gil = ctypes.PyDLL(PATH)
libc = ctypes.CDLL(None)
libc_with_gil = ctypes.PyDLL(None)
Callback = ctypes.CFUNCTYPE(None)


def start_thread(name, spins=False, first=None):
    """Returns the tid and the pthread_t of a new thread that Python knows nothing of."""
    pthread = ctypes.c_ulong()
    tid = helpers.start_thread(name.encode(), int(spins), first, ctypes.byref(pthread))
    return tid, pthread.value
