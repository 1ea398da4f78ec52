"""The few calls to bpf() and perf_event_open() that measuring the eBPF engine takes, on x86-64."""

from __future__ import annotations

import ctypes
import fcntl
import os
import struct
from pathlib import Path

BPF, PERF_EVENT_OPEN, PIDFD_GETFD = 321, 298, 438
PROG_LOAD, ENABLE_STATS = 5, 32
PROG_TYPE_PERF_EVENT = 7
ENABLE, DISABLE, SET_BPF = 0x2400, 0x2401, 0x40042408

_libc = ctypes.CDLL(None, use_errno=True)


def _call(*arguments: int | bytes) -> int:
    result = int(_libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def enable_statistics() -> int:
    """The kernel times every BPF program for as long as this descriptor is open."""
    return _call(BPF, ENABLE_STATS, bytes(4), 4)


def program_seconds(pid: int) -> float:
    """How long the process's BPF program has run while it was timed."""
    facts = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return int(facts.split("run_time_ns:")[1].split()[0]) / 1e9


def timers_of(pid: int) -> list[int]:
    """Copies of its descriptors of perf events."""
    process = os.pidfd_open(pid)
    paths = [
        path for path in Path(f"/proc/{pid}/fd").iterdir() if "perf_event" in os.readlink(path)
    ]
    timers = [_call(PIDFD_GETFD, process, int(path.name), 0) for path in paths]
    os.close(process)
    return timers


def empty_timer(cpu: int, rate: int) -> int:
    """A stopped timer, whose program only returns."""
    code = ctypes.create_string_buffer(struct.pack("<QQ", 0xB7, 0x95))  # r0 = 0; exit
    licence = ctypes.create_string_buffer(b"Dual MIT/GPL")
    request = struct.pack("<IIQQ", PROG_TYPE_PERF_EVENT, 2, *map(ctypes.addressof, (code, licence)))
    program = _call(BPF, PROG_LOAD, request, len(request))
    # A software event, the CPU's clock, with this period, and disabled.
    attributes = struct.pack("<IIQQQQQ16x", 1, 64, 0, 10**9 // rate, 0, 0, 1)
    timer = _call(PERF_EVENT_OPEN, attributes, -1, cpu, -1, 0)
    fcntl.ioctl(timer, SET_BPF, program)
    os.close(program)
    return timer


def switch(timers: list[int], on: bool) -> None:
    for timer in timers:
        fcntl.ioctl(timer, ENABLE if on else DISABLE, 0)
