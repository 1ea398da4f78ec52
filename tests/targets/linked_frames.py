"""Compiled and interpreted frames in turn. Usage: linked_frames.py LIBRARY sleep|spin"""

import ctypes
import gc
import signal
import sys

from reporting import await_nudge, report, tid

library = ctypes.PyDLL(sys.argv[1])
library.make_function.restype = ctypes.c_void_p
library.call_through.argtypes = [ctypes.c_void_p, ctypes.py_object]
inner = library.make_function(b"compiled_inner", 20, 27)


def leaf() -> None:
    turns = 20
    if sys.argv[2] == "sleep":
        await_nudge()
    while turns:
        turns -= 1


def interpreted() -> None:
    report(tid())
    while True:
        library.call_through(inner, leaf)


gc.disable()
library.start_program(ctypes.py_object(interpreted))
signal.pause()
