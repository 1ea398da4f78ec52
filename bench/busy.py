"""The benchmark's target: one busy thread 32 different frames deep, and threads that sleep.

Usage: busy.py SLEEPERS. On SIGUSR1 it prints how long the busy thread has been off the CPU.
"""

import signal
import sys
import threading
import time
from typing import Any

DEPTH = 32


def print_time_off_cpu(*_: object) -> None:
    print(time.monotonic() - time.thread_time(), flush=True)


def spin() -> None:
    print_time_off_cpu()
    total = 0
    while True:
        total = (total + 1) % 1000


for _ in range(int(sys.argv[1])):
    threading.Thread(target=time.sleep, args=(1e6,), daemon=True).start()
signal.signal(signal.SIGUSR1, print_time_off_cpu)

# This module and spin() are two of the frames.
scope: dict[str, Any] = {"level0": spin}
for level in range(1, DEPTH - 1):
    exec(f"def level{level}():\n    level{level - 1}()\n", scope)
scope[f"level{DEPTH - 2}"]()
