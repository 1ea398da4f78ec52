"""Programs that hang, and ones that only seem to. Usage: stuck.py LIBRARY SCENE...

Each of several scenes gets a process of its own. It reports when they have all begun.
"""

import ctypes
import itertools
import multiprocessing
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import time

from reporting import await_nudge, report

native = ctypes.CDLL(sys.argv[1])


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.daemon = True
    thread.start()
    return thread


def listener(kind=socket.SOCK_STREAM):
    server = socket.socket(socket.AF_INET, kind)
    server.bind(("127.0.0.1", 0))
    if kind == socket.SOCK_STREAM:
        server.listen(1)
    return server


# These hang.


def lock():
    start(same_sleep)
    taken = threading.Lock()
    taken.acquire()
    taken.acquire()


def sleep():
    if not os.fork():
        signal.pause()
    time.sleep(1000)


def socket_read():
    server = listener()
    socket.create_connection(server.getsockname(), timeout=1000).recv(1)


def spin():
    start(same_sleep)
    for _ in range(10):
        native.spin(-1)


def native_poll():
    native.nap(-1)


def regex():
    re.match("(a+)+$", "a" * 80 + "b")


def kept_from_gil():
    start(lambda: (time.sleep(0.05), regex()))
    same_sleep()


def queue_read():
    multiprocessing.Queue().get()


def joined_hang():
    start(same_sleep)
    start(time.sleep, 1000).join()


def deadlock():
    def take(first, second):
        with first:
            both.wait()
            with second:
                pass

    a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
    start(same_sleep)
    start(take, a, b)
    start(take, b, a).join()


def nudged():
    await_nudge()
    report("went on")
    sys.exit(7)


# These make progress.


def step(function, argument):
    function(argument)


def same_sleep():
    while True:
        step(time.sleep, 0.02)


def same_spin():
    while True:
        step(native.spin, 1000)


def same_nap():
    while True:
        step(native.nap, 10000)


def counted_calls():
    for _ in itertools.count():
        native.nap(100000)


def callbacks():
    each = getattr(itertools, "imap", map)
    any(each(lambda _: None, each(time.sleep, itertools.repeat(0.02))))


def loop_turns():
    """It enters a context for each call, as an event loop does, and never lets go of the GIL."""
    if sys.version_info < (3, 7):
        same_sleep()
    run, nap = __import__("contextvars").Context().run, ctypes.PyDLL(sys.argv[1]).nap
    while True:
        run(nap, 100000)


def joined_progress():
    start(time.sleep, 1000)
    start(same_sleep).join()


# These wait for children or for work.


def child():
    subprocess.call(["sleep", "1000"])


def child_output():
    subprocess.Popen(["sleep", "1000"], stdout=subprocess.PIPE).stdout.readline()


def launcher():
    subprocess.Popen(["sleep", "1000"], env=dict(os.environ, RANK="0"))
    time.sleep(1000)


def work(_):
    same_sleep()


def pool():
    multiprocessing.Pool(2).map(work, [0])


def accept():
    listener().accept()


def selected():
    select.select([listener()], [], [])


def datagram():
    listener(socket.SOCK_DGRAM).recvfrom(1)


def event_loop():
    import asyncio

    asyncio.new_event_loop().run_forever()


def terminal():
    os.read(os.openpty()[1], 1)


def main(scenes):
    # From a cold disk, an import can pass for a hang.
    for module in ("asyncio", "multiprocessing.pool", "multiprocessing.queues"):
        if "event_loop" in scenes:
            __import__(module)
    for scene in scenes[:-1]:
        if not os.fork():
            globals()[scene]()
    report(os.getpid())
    globals()[scenes[-1]]()


if __name__ == "__main__":
    main(sys.argv[2:])
