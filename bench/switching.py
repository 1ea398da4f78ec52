"""A target of the benchmark: two processes that pass a byte to and fro on one CPU.

On SIGUSR1 it prints how many context switches that has made so far, and the time.
"""

import os
import signal
import time

switches = 0


def play() -> None:
    global switches  # noqa: PLW0603
    there, back = os.pipe(), os.pipe()
    if not os.fork():
        while True:
            os.write(back[1], os.read(there[0], 1))
    signal.signal(signal.SIGUSR1, lambda *_: print([switches, time.monotonic()], flush=True))
    print("true", flush=True)
    while True:
        os.write(there[1], b"x")
        os.read(back[0], 1)
        switches += 2


play()
