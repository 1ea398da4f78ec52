"""A parent and its child grow by known amounts, each beside a thread that takes no memory."""

import os

from native import start_thread
from reporting import await_nudge, report

kept = []


def grow(mebibytes):
    """Slowly enough for many ticks, as growth after the last of them has no sample."""
    for _ in range(mebibytes * 16):
        kept.append(b"x" * (1 << 16))
        for _ in range(2000):
            pass


def much():
    grow(120)


def little():
    grow(40)


child = os.fork()
start_thread("spinner", spins=True)
report(os.getpid())
await_nudge()
(much if child else little)()
report()
await_nudge()
