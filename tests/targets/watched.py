"""Leaks while it switches greenlets, throws C++ exceptions and forks, and checks its own results.

Usage: watched.py LIBRARY. After each nudge it does a round, and reports how many debug registers
are free in itself and in a child. Any signal but SIGCHLD would end it.
"""

import ctypes
import os
import struct
import sys

import greenlet

from leaks import MIB, libc, serve
from reporting import report

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
library = ctypes.CDLL(sys.argv[1])
rounds = ctypes.c_long()


def count_free_registers():
    # A struct perf_event_attr for a watchpoint on 8 bytes, switched off, in user space only.
    attributes = struct.pack("IIQQQQQIIQQ", 5, 72, 0, 0, 0, 0, 0x61, 0, 2, 4096, 8)
    opened = [libc.syscall(PERF_EVENT_OPEN, attributes, 0, -1, -1, 0) for _ in range(4)]
    return len([os.close(fd) for fd in opened if fd >= 0])


def count_in_child():
    child = os.fork()
    if not child:
        serve(MIB // 4)
        os._exit(count_free_registers())
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def throw_and_switch():
    for step in range(40):
        assert all(library.keep_by_throwing(700) == 3 for _ in range(50))
        serve(MIB // 32)
        greenlet.getcurrent().parent.switch(step)


report(ctypes.addressof(rounds))
while os.read(0, 1):
    pair = [greenlet.greenlet(throw_and_switch) for _ in range(2)]
    assert [each.switch() for _ in range(40) for each in pair] == sorted([*range(40)] * 2)
    rounds.value += 1
    report([count_free_registers(), count_in_child()])
