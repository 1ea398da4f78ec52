"""Programs that know who ends their waits. Usage: wakers.py SCENE [ARGUMENT ...]

A wait that is to be seen starts only once its thread is known to be blocked, and lasts for HOLD.
"""

import collections
import mmap
import os
import socket
import subprocess
import sys
import threading
import time

from reporting import await_nudge, report, tid

SLOWNESS = int(os.environ.get("PITVIPER_SLOWNESS") or 1)
HOLD = 0.06 * SLOWNESS
ROUNDS = 5
spent = collections.Counter()


def await_blocked(thread_id):
    """A thread that only wants the GIL gets it while this one sleeps, and so does not stay put."""

    def look():
        with open(f"/proc/{thread_id}/stat") as stat, open(f"/proc/{thread_id}/schedstat") as runs:
            return stat.read().rsplit(") ", 1)[1][0], runs.read()

    before = None
    while (now := look()) != before or now[0] != "S":
        before = now
        time.sleep(0.01)


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def hold_up(thread_id):
    await_blocked(thread_id)
    time.sleep(HOLD)


def line_here():
    return sys._getframe(1).f_lineno


def refresh(locks, waiter):
    for lock in locks:
        hold_up(waiter)
        spent["refresh"] = line_here(), lock.release()


def serve(locks):
    for lock in locks:
        began = time.perf_counter()
        spent["serve"] = line_here(), lock.acquire()
        spent["seconds"] += time.perf_counter() - began


def locked(count):
    locks = [threading.Lock() for _ in range(count)]
    for lock in locks:
        lock.acquire()
    return locks


def turns():
    locks = locked(ROUNDS)
    start(refresh, locks, tid())
    serve(locks)
    time.sleep(0.01)
    report(spent)


def nap():
    time.sleep(HOLD)


def time_out():
    locked(1)[0].acquire(timeout=HOLD)


def receive():
    server = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(server.getsockname())
    start(lambda waiter: (hold_up(waiter), client.send(b"x")), tid())
    server.accept()[0].recv(1)


def read_from_shell():
    command = ["sh", "-c", f"sleep {2 * HOLD}; echo; read x"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        spent["shell"] = os.read(shell.stdout.fileno(), 1).decode()


def answer(pipe, waiter):
    hold_up(waiter)
    os.write(pipe, b"x")


def read_from_child(pipe):
    os.read(pipe, 1)


def join():
    start(hold_up, tid()).join()


def write_to_disk(path):
    """Until it has been off its CPU for long enough."""
    block, file = mmap.mmap(-1, 1 << 16), os.open(path, os.O_WRONLY | os.O_CREAT | os.O_DIRECT)
    end = time.perf_counter() - time.thread_time() + 3 * HOLD
    while time.perf_counter() - time.thread_time() < end:
        os.pwrite(file, block, 0)


def bystander(parent):
    """It has the CPU whenever an interrupt comes."""
    os.nice(19)
    while os.getppid() == parent:
        sum(range(1000))
    os._exit(0)


def everyone(*path):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    parent, (asking, ask), (answered, answering) = os.getpid(), os.pipe(), os.pipe()
    os.fork() or bystander(parent)
    child = os.fork()
    if not child:
        os.read(asking, 1)
        answer(answering, parent)
        os._exit(0)
    report(child)
    await_nudge()
    for wait in (nap, time_out, receive, read_from_shell, join):
        wait()
    os.write(ask, b"x")
    read_from_child(answered)
    for each in path:
        write_to_disk(each)


def pause(name, seconds):
    began = time.perf_counter()
    time.sleep(seconds)
    spent[name] += time.perf_counter() - began
    spent[f"{name} waits"] += 1


def brief():
    pause("brief", 0.0001)


def longer():
    pause("longer", 0.0004)


def short_waits():
    """Each is far shorter than a period."""
    for _ in range(1200):
        brief()
        longer()
    report(spent)


def patient(lock):
    lock.acquire()


def relent(lock):
    lock.release()


def one_long_wait():
    [lock] = locked(1)
    thread = start(patient, lock)
    await_blocked(thread.native_id)
    report()
    await_nudge()
    relent(lock)
    thread.join()


def cross(first, second, barrier):
    with first:
        barrier.wait()
        with second:
            pass


def other_way(*arguments):
    with arguments[0]:
        arguments[2].wait()
        with arguments[1]:
            pass


def deadlock():
    one, another, barrier = threading.Lock(), threading.Lock(), threading.Barrier(2)
    threads = [start(cross, one, another, barrier), start(other_way, another, one, barrier)]
    for thread in threads * 2:
        await_blocked(thread.native_id)
    report()
    await_nudge()


def hog(done):
    while not done:
        pass


def polite(done):
    for _ in range(40):
        time.sleep(0.001)
    done.append(True)


def convoy():
    """Each of the polite thread's sleeps is followed by a wait for the GIL."""
    done = []
    start(polite, done)
    hog(done)


def daemon():
    """Its interpreter shuts down while it sleeps."""
    await_blocked(start(patient, *locked(1)).native_id)
    time.sleep(0.6 * SLOWNESS)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
