"""Stops with a thread in each way of having and awaiting a lock, for the fuzzer's images."""

import contextlib
import os
import signal
import threading
import time

lock, rlock = threading.Lock(), threading.RLock()
condition = threading.Condition(threading.Lock())


class Box:
    shared = threading.Lock()


@contextlib.contextmanager
def managed():
    with rlock:
        yield


def wait(box):
    with condition:
        box.shared.acquire()
        condition.wait()
        Box.shared.release()


def enter():
    with rlock:
        pass


def main():
    loop = [1]
    loop.append(loop)
    with lock, managed():
        first = threading.Thread(target=wait, args=(Box(),))
        for thread in first, threading.Thread(target=first.join), threading.Thread(target=enter):
            thread.start()
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGSTOP)


main()
