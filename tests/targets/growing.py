"""Programs that are launched, and grow until they end."""

import os
import sys
import time

from leaks import KEPT, MIB, keep_objects, serve, work_with_a_buffer
from reporting import await_nudge, report


def keep_block(mebibytes):
    KEPT.append(b"x" * (mebibytes * MIB))


def keep_for_a_while():
    held = b"y" * (70 * MIB)
    report()
    await_nudge()
    return len(held)


def spike():
    report()
    await_nudge()
    work_with_a_buffer()
    keep_block(40)
    keep_for_a_while()
    keep_block(35)


def forked():
    child = os.fork()
    report(os.getpid())
    await_nudge()
    keep_block(120 if child else 40)
    report()
    while True:
        time.sleep(1)


def visits():
    report()
    await_nudge()
    for number in range(5000):
        keep_objects(number)
    report(len(KEPT))
    await_nudge()


def stairs():
    while True:
        report()
        await_nudge()
        keep_block(40)


def steady():
    while True:
        report()
        await_nudge()
        for number in range(300):
            keep_objects(number)


def endless():
    while True:
        serve(MIB)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
