"""Programs for the comparison with py-spy. Usage: for_py_spy.py SCENE [ARGUMENT ...]"""

import ctypes
import subprocess
import sys
import threading

from reporting import await_nudge, report, tid

libc = ctypes.CDLL(None)


class Shop:
    def wait(self, count):
        label = "open"
        report(tid())
        libc.pause()
        return count, label


def still(*child):
    """Two Python threads and a native one, which all sleep; and maybe a child like that."""
    libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    if child:
        subprocess.Popen([sys.executable, __file__, "still"])

    def nested():
        Shop().wait(3)

    threading.Thread(target=nested, name="clerk", daemon=True).start()
    Shop().wait(7)


def hog():
    """Sleeps with the GIL, which another thread comes to wait for."""

    def spin():
        while True:
            pass

    threading.Thread(target=spin, daemon=True).start()
    report()
    ctypes.PyDLL(None).pause()


def call(command):
    """Runs a shell command as a server's debug handler does. $PPID is this process."""
    libc.prctl(0x59616D61, ctypes.c_long(-1))  # PR_SET_PTRACER, PR_SET_PTRACER_ANY
    result = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
    report([result.returncode, result.stdout, result.stderr])
    await_nudge()


globals()[sys.argv[1]](*sys.argv[2:])
