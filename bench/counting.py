"""A target like busy.py that also counts its work. Usage: counting.py SLEEPERS

On SIGUSR1 it prints how many rounds it has done, and its time on a CPU.
"""

import signal
import sys
import threading
import time
from typing import Any

DEPTH = 32
rounds = 0


def print_progress(*_: object) -> None:
    print([rounds, time.thread_time()], flush=True)


def spin() -> None:
    global rounds
    print_progress()
    while True:
        rounds += 1


for _ in range(int(sys.argv[1])):
    threading.Thread(target=time.sleep, args=(1e6,), daemon=True).start()
signal.signal(signal.SIGUSR1, print_progress)

scope: dict[str, Any] = {"level0": spin}
for level in range(1, DEPTH - 1):
    exec(f"def level{level}():\n    level{level - 1}()\n", scope)
scope[f"level{DEPTH - 2}"]()
