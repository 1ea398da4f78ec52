"""A target like busy.py that also counts its work. Usage: counting.py SLEEPERS levels|library

On SIGUSR1 it prints how many rounds it has done, and its time on a CPU.
"""

import sys
import time

import stage

rounds = 0


def print_progress(*_: object) -> None:
    print([rounds, time.thread_time()], flush=True)


def spin() -> None:
    global rounds
    print_progress()
    while True:
        rounds += 1


if sys.argv[2] == "library":
    import library_stage

    library_stage.play(spin, print_progress)
else:
    stage.play(spin, print_progress)
