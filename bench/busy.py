"""The benchmark's target: one busy thread 32 different frames deep, and threads that sleep.

Usage: busy.py SLEEPERS. On SIGUSR1 it prints how long the busy thread has been off the CPU.
"""

import time

import stage


def print_time_off_cpu(*_: object) -> None:
    print(time.monotonic() - time.thread_time(), flush=True)


def spin() -> None:
    print_time_off_cpu()
    total = 0
    while True:
        total = (total + 1) % 1000


stage.play(spin, print_time_off_cpu)
