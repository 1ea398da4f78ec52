"""Threads that wait for each other. Usage: owners.py GROUP [traced]

Runs every scene of the group in the working directory, and then reports what each waiter waits
for. Threads are known by their names, which are unique among all processes.
"""

import concurrent.futures
import contextlib
import ctypes
import fcntl
import importlib
import json
import logging
import multiprocessing
import os
import queue
import select
import signal
import struct
import sys
import threading
import time
from threading import Barrier, Condition, Event, Lock, RLock, Semaphore

libc = ctypes.CDLL(None)
groups, expected, lines = {}, {}, {}
MODULE_LOCK = Lock()


def scene(group):
    return lambda function: groups.setdefault(group, []).append(function)


def park():
    while True:
        signal.pause()


def start(name, function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def expect(name, what, owner=None, process=None, **facts):
    """`process` names a thread of the owning process, where the thread itself cannot be told."""
    expected[name] = {"what": what, "owner": owner, "process": process or owner, **facts}


def noted(manager):
    """Remembers the first line on which a thread takes something."""
    lines.setdefault(threading.current_thread().name, sys._getframe(1).f_lineno)
    return manager


def hold(lock, ready):
    with noted(lock):
        ready.set()
        park()


def acquire(lock, ready):
    lock.acquire()
    ready.set()
    park()


def take_unseen(lock, ready):
    lock.__enter__()
    ready.set()
    park()


def enter(lock):
    with lock:
        park()


def holder(name, function, *arguments):
    ready = Event()
    thread = start(name, function, *arguments, ready)
    ready.wait()
    return thread


def contend(name, what, lock, take=hold, wait=enter, is_named=True, **facts):
    holder(f"{name} owner", take, lock)
    start(name, wait, lock)
    expect(name, what, f"{name} owner" if is_named else None, **facts)


def mutex(kind=0, protocol=0):
    attributes, made = ctypes.create_string_buffer(64), ctypes.create_string_buffer(64)
    libc.pthread_mutexattr_init(attributes)
    libc.pthread_mutexattr_settype(attributes, kind)
    libc.pthread_mutexattr_setprotocol(attributes, protocol)
    libc.pthread_mutex_init(made, attributes)
    return made


def lock_mutex(made, ready):
    libc.pthread_mutex_lock(made)
    ready.set()
    park()


@scene("threads")
def locks():
    class Sub(type(RLock())):
        pass

    contend("lock", "Lock", Lock())
    contend("bare waiter", "Lock", Lock(), wait=lambda lock: lock.acquire())
    contend("timed", "Lock", Lock(), wait=lambda lock: lock.acquire(timeout=900), timeout=True)
    contend("rlock", "RLock", RLock())
    contend("bare rlock", "RLock", RLock(), take=acquire)
    contend("subclass", "RLock", Sub())
    contend("condition", "Condition lock", Condition())
    contend("plain condition", "Condition lock", Condition(Lock()))
    for kind, protocol in (0, 0), (1, 0), (2, 1):
        made = mutex(kind, protocol)
        contend(f"mutex {kind}", "mutex", made, lock_mutex, libc.pthread_mutex_lock)


@scene("threads")
def blocks():
    def nested(lock, ready):
        cell = [lock]
        with open(os.devnull), contextlib.suppress(KeyError):
            for _ in range(1):
                with noted(cell[0]):
                    try:
                        raise ValueError
                    except ValueError as error:
                        with Lock():
                            try:
                                ready.set()
                                return [(error, cell, park()) for _ in range(1)]
                            finally:
                                cell.clear()
        return None

    @contextlib.contextmanager
    def locked(lock):
        with lock:
            yield

    def in_generator(lock, ready):
        def steps():
            with noted(lock):
                ready.set()
                yield park()

        list(steps())

    def beside_bare_calls(lock, ready, other=MODULE_LOCK):
        with noted(lock):
            other.acquire()
            other.release()
            ready.set()
            park()

    contend("nested", "Lock", Lock(), nested)
    contend("generator", "Lock", Lock(), in_generator)
    contend("manager", "Lock", Lock(), lambda lock, ready: hold(locked(lock), ready))
    contend("beside", "Lock", Lock(), beside_bare_calls)


@scene("threads")
def notified():
    def wait(condition, ready):
        with condition:
            ready.set()
            condition.wait()

    def notify(condition, ready):
        with noted(condition):
            condition.notify()
            ready.set()
            park()

    for name, condition in ("notified", Condition()), ("plain notified", Condition(Lock())):
        holder(name, wait, condition)
        holder(f"{name} owner", notify, condition)
        expect(name, "Condition lock", f"{name} owner")
    # These are inside `with` too, but have let go.
    for name, lock in ("let go", Lock()), ("let go of rlock", RLock()):
        holder(f"{name} sleeper", wait, Condition(lock))
        expect(f"{name} sleeper", "Condition")
        contend(name, type(lock).__name__.replace("lock", "Lock"), lock)


@scene("threads")
def library():
    start("join", start("joined", park).join)
    expect("join", "thread", "joined")

    pool, ready = concurrent.futures.ThreadPoolExecutor(1, "worker"), Event()
    start("future", pool.submit(lambda: (ready.set(), park())).result)
    start("queued future", pool.submit(int).result)
    ready.wait()
    expect("future", "future", "worker_0")
    expect("queued future", "future")

    class Stuck(logging.Handler):
        def emit(self, record):
            record.args[0].set()
            park()

    log = logging.Logger("stuck")
    log.addHandler(Stuck())
    holder("logging owner", log.error, "%s")
    start("logging", log.error, "")
    expect("logging", "logging lock", "logging owner", any_line=True)

    with open("stuck_module.py", "w") as module:
        module.write("import __main__\n__main__.importing.set()\n__main__.park()\n")
    globals()["importing"] = importing = Event()
    sys.path.append(os.getcwd())
    start("import owner", importlib.import_module, "stuck_module")
    importing.wait()
    start("import", importlib.import_module, "stuck_module")
    expect("import", "import", "import owner", object="stuck_module")


@scene("threads")
def without_owner():
    for name, what, wait in [
        ("event", "Event", Event().wait),
        ("queue", "Queue", queue.Queue().get),
        ("simple queue", "Queue", queue.SimpleQueue().get),
        ("semaphore", "Semaphore", Semaphore(0).acquire),
        ("barrier", "Barrier", Barrier(2).wait),
    ]:
        start(name, wait)
        expect(name, what)
    contend("held semaphore", "Semaphore", Semaphore(), is_named=False)
    start("sleeper", park)
    expect("sleeper", None)


@scene("doubts")
def no_trace():
    def has_left(lock, ready):
        with lock:
            pass
        ready.set()
        signal.pause()

    def has_left_inner(lock, ready):
        taken = Lock()
        taken.acquire()
        with Lock():
            with Lock(), lock:
                ready.set()
            with taken:
                pass

    def has_raised(lock, ready):
        try:
            with lock:
                raise ValueError
        except ValueError:
            ready.set()
            signal.pause()

    def keeps_exit(lock, ready):
        ready.set()
        for _ in [lock.__exit__]:
            print(lock.__exit__, lock, signal.pause())

    def lets_go(lock, ready):
        with lock:
            ready.set()
            Condition(lock).wait()

    for bystander in has_left, has_left_inner, has_raised, keeps_exit, lets_go:
        lock = Lock()
        holder(f"{bystander.__name__} bystander", bystander, lock)
        contend(bystander.__name__, "Lock", lock, take_unseen, is_named=False)
        start(f"{bystander.__name__} too", enter, lock)
        expect(f"{bystander.__name__} too", "Lock")
    contend("bare", "Lock", Lock(), acquire, is_named=False)

    class Fake(Condition):
        def __enter__(self):
            pass

        def __exit__(self, *_):
            pass

    lock = Lock()
    holder("fake bystander", hold, Fake(lock))
    contend("fake", "Lock", lock, take_unseen, is_named=False)

    class Box:
        shared = Lock()

        def __init__(self):
            self.inner = self
            self.lock = Lock()

    box, table = Box(), [Lock()]

    def local(lock, ready):
        with lock:
            lock.release()
            ready.set()
            park()

    def in_callee(lock, ready):
        def unlocked():
            lock.release()
            ready.set()
            park()

        with lock:
            unlocked()

    def attribute(lock, ready):
        with lock:
            box.inner.lock.release()
            ready.set()
            park()

    def of_class(lock, ready):
        with lock:
            box.shared.release()
            ready.set()
            park()

    def global_name(lock, ready):
        with lock:
            MODULE_LOCK.release()
            ready.set()
            park()

    def item(lock, ready):
        with lock:
            table[0].release()
            ready.set()
            park()

    class Unlocked:
        def __init__(self, lock):
            self.lock = lock

        def __enter__(self):
            self.lock.release()

        def __exit__(self, *_):
            self.lock.acquire()

    def by_manager(lock, ready):
        with lock, Unlocked(lock):
            ready.set()
            park()

    for release, lock in [
        (by_manager, Lock()),
        (local, Lock()),
        (in_callee, Lock()),
        (attribute, box.lock),
        (of_class, Box.shared),
        (global_name, MODULE_LOCK),
        (item, table[0]),
    ]:
        holder(f"{release.__name__} bystander", release, lock)
        contend(release.__name__, "Lock", lock, take_unseen, is_named=False)


@scene("doubts")
def released_by_another():
    class Locked:
        def __init__(self, lock):
            self.lock = lock

        def __enter__(self):
            self.lock.acquire()

        def __exit__(self, *_):
            self.lock.release()

    def wrapped(lock, ready):
        hold(Locked(lock), ready)

    for take in hold, acquire, wrapped:
        lock = Lock()
        holder(f"robbed before {take.__name__}", hold, lock)
        start("robber", lock.release).join()
        contend(f"then {take.__name__}", "Lock", lock, take, is_named=False)


@scene("doubts")
def signal_to_itself():
    def twice(lock):
        lock.acquire()
        lock.acquire()

    start("twice", twice, Lock())
    expect("twice", "Lock")
    start("shared twice", twice, multiprocessing.Lock())
    expect("shared twice", "multiprocessing.Lock")


@scene("doubts")
def ended():
    """The waiter is older, or it would get the other's id, and with that its lock."""
    lock, go = RLock(), Event()
    start("orphaned", lambda: (go.wait(), enter(lock)))
    thread = start("gone", lock.acquire)
    while os.path.exists(f"/proc/self/task/{thread.native_id}"):
        os.sched_yield()
    go.set()
    expect("orphaned", "RLock", has_ended=True)


def cross(first, barrier, wait):
    with noted(first):
        barrier.wait()
        wait()


@scene("deadlocks")
def cycles():
    a, b, barrier = Lock(), RLock(), Barrier(3)
    start("ab", cross, a, barrier, lambda: enter(b))
    start("ba", cross, b, barrier, lambda: enter(a))
    barrier.wait()
    start("behind", enter, a)
    expect("ab", "RLock", "ba", deadlocked=True)
    expect("ba", "Lock", "ab", deadlocked=True)
    expect("behind", "Lock", "ab")

    lock = Lock()
    start("itself", cross, lock, Barrier(1), lambda: enter(lock))
    expect("itself", "Lock", "itself", deadlocked=True)

    held = Lock()
    start("joiner", cross, held, Barrier(1), lambda: start("needy", enter, held).join())
    expect("joiner", "thread", "needy", deadlocked=True)
    expect("needy", "Lock", "joiner", deadlocked=True)

    c, d, barrier = Lock(), Lock(), Barrier(2)
    start("patient", cross, c, barrier, lambda: enter(d))
    start("impatient", cross, d, barrier, lambda: c.acquire(timeout=900))
    expect("patient", "Lock", "impatient")
    expect("impatient", "Lock", "patient", timeout=True)


def child_main(name, function, *arguments):
    threading.current_thread().name = name
    function(*arguments)


def child(name, function, *arguments, method="fork"):
    context = multiprocessing.get_context(method)
    process = context.Process(target=child_main, args=(name, function, *arguments))
    process.start()
    return process


class Ready:
    """Like an Event, between processes."""

    def __init__(self, method="fork"):
        self.semaphore = multiprocessing.get_context(method).Semaphore(0)

    def set(self):
        self.semaphore.release()

    def wait(self):
        self.semaphore.acquire()


def child_holder(name, function, *arguments, method="fork"):
    ready = Ready(method)
    process = child(name, function, *arguments, ready, method=method)
    ready.wait()
    return process


# Processes are forked while there is one thread, so the threads of these scenes start later.
later = []


def soon(name, function, *arguments):
    later.append((name, function, *arguments))


@scene("processes")
def shared_locks():
    for name, lock, take, method in [
        ("forked", multiprocessing.get_context("fork").Lock(), hold, "fork"),
        ("forked bare", multiprocessing.get_context("fork").RLock(), take_unseen, "fork"),
        ("spawned", multiprocessing.get_context("spawn").Lock(), acquire, "spawn"),
    ]:
        child_holder(f"{name} owner", take, lock, method=method)
        soon(name, enter, lock)
        what = f"multiprocessing.{type(lock).__name__}"
        expect(name, what, f"{name} owner", any_line=take is hold)

    context = multiprocessing.get_context("fork")
    lock = context.Lock()
    killed = child_holder("killed", hold, lock)
    killed.kill()
    killed.join()
    soon("bereaved", enter, lock)
    expect("bereaved", "multiprocessing.Lock")

    lock = context.Lock()
    child_holder("robbed", hold, lock)
    child_holder("robber", lambda lock, ready: (lock.release(), take_unseen(lock, ready)), lock)
    soon("after robbery", enter, lock)
    expect("after robbery", "multiprocessing.Lock")

    semaphore = context.Semaphore(1)
    child_holder("one of many", hold, semaphore)
    soon("shared semaphore", enter, semaphore)
    expect("shared semaphore", "multiprocessing.Semaphore")


def lock_file(path, kind, shared=False, start=0):
    file = os.open(path, os.O_RDWR | os.O_CREAT)
    if kind == "flock":
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        return
    request = struct.pack("hhqqi4x", fcntl.F_RDLCK if shared else fcntl.F_WRLCK, 0, start, 10, 0)
    fcntl.fcntl(file, {"posix": fcntl.F_SETLKW, "ofd": 38}[kind], request)


@scene("processes")
def file_locks():
    def hold_all(start, kinds, ready):
        for kind in kinds:
            lock_file(kind, kind, start=start)
        lock_file("shared", "flock", shared=True)
        ready.set()
        park()

    child_holder("elsewhere in the file", hold_all, 10, ["posix", "ofd"])
    child_holder("file owner", hold_all, 0, ["flock", "posix", "ofd"])
    for kind in "flock", "posix", "ofd":
        soon(kind, lock_file, kind, kind)
        expect(kind, "file lock", "file owner", object=os.path.abspath(kind))
    soon("several readers", lock_file, "shared", "flock")
    expect("several readers", "file lock")

    def take_and_fork(ready):
        lock_file("inherited", "flock")
        child("heir", lock_file, "inherited", "flock")
        ready.set()
        park()

    child_holder("taker", take_and_fork)
    expect("heir", "file lock", "taker")


@scene("processes")
def pipes_and_children():
    def with_thread(ready):
        start("second thread", park)
        ready.set()
        park()

    def fill(end):
        while True:
            os.write(end, bytes(1 << 16))

    def poll(*ends):
        poller = select.poll()
        for end in ends:
            poller.register(end, select.POLLIN)
        poller.poll(900_000)

    (read, write), (two, second), (full, filled) = (os.pipe() for _ in range(3))
    os.mkfifo("fifo")
    fifo = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    fifo_end = os.open("fifo", os.O_WRONLY)
    os.set_blocking(fifo, True)
    only = child("other end", park)
    for end in write, second, full, fifo_end:
        os.close(end)
    shared, shared_end = os.pipe()
    child("one writer", park)
    threaded_read, threaded_write = os.pipe()
    child_holder("another writer", with_thread)
    os.close(shared_end)
    os.close(threaded_write)

    for name, function, *arguments in [
        ("reader", os.read, read, 1),
        ("fifo reader", os.read, fifo, 1),
        ("writer", fill, filled),
        ("poller", poll, read, two),
    ]:
        soon(name, function, *arguments)
        expect(name, "pipe", "other end", timeout=name == "poller")
    soon("several writers", os.read, shared, 1)
    expect("several writers", "pipe")
    soon("writer has threads", os.read, threaded_read, 1)
    expect("writer has threads", "pipe", process="another writer")

    soon("wait4", os.waitpid, only.pid, 0)
    expect("wait4", "child process", "other end")
    soon("waitid", os.waitid, os.P_PID, only.pid, os.WEXITED)
    expect("waitid", "child process", "other end")
    soon("any of many", os.wait)
    expect("any of many", "child process")
    child("only one", lambda: (child("only child", park), os.wait()))
    expect("only one", "child process", "only child")
    child("own pipe", lambda: os.read(os.pipe()[0], 1))
    expect("own pipe", "pipe", process="own pipe")


@scene("processes")
def across_processes():
    def wait_for_chatty_child():
        read, write = os.pipe()
        process = child("chatty", lambda: (os.close(read), os.write(write, bytes(1 << 22))))
        os.close(write)
        process.join()

    child("deaf", wait_for_chatty_child)
    expect("deaf", "child process", "chatty", deadlocked=True)
    expect("chatty", "pipe", "deaf", deadlocked=True)

    lock, has_file = multiprocessing.get_context("fork").Lock(), Ready()

    def lock_then_file(ready):
        with lock:
            ready.set()
            has_file.wait()
            lock_file("crossed", "posix")

    child_holder("lock then file", lock_then_file)
    child("file then lock", lambda: (lock_file("crossed", "posix"), has_file.set(), enter(lock)))
    expect("lock then file", "file lock", "file then lock", deadlocked=True)
    expect(
        "file then lock", "multiprocessing.Lock", "lock then file", deadlocked=True, any_line=True
    )


@scene("forks")
def inherited_records():
    """The process that has the first two locks in the end is not among those to be dumped."""
    inside, bare, own = (multiprocessing.get_context("fork").Lock() for _ in range(3))
    ready = Ready()

    def become(name):
        threading.current_thread().name = name
        ready.set()
        park()

    def fork_inside():
        with inside:
            return os.fork() or become("forked inside")

    def fork_before():
        pid = os.fork()
        if not pid:
            with own:
                become("forked before")
        return pid

    pids = [os.getpid(), fork_inside(), fork_before()]
    bare.acquire()
    pids.append(os.fork() or become("forked after acquire"))
    bare.release()
    for _ in pids[1:]:
        ready.wait()
    for name, lock in ("inside", inside), ("bare", bare):
        child_holder(f"{name} owner", hold, lock)
        soon(name, enter, lock)
        expect(name, "multiprocessing.Lock")
    soon("own", enter, own)
    expect("own", "multiprocessing.Lock", "forked before", any_line=True)
    expected["dumped"] = pids


@scene("workers")
def queue_that_nobody_empties():
    def produce(results, ready):
        results.put(bytes(1 << 20))
        results._thread.name = f"{threading.current_thread().name}'s feeder"
        select.select([results._reader], [], [])
        ready.set()

    def join_too_early(prefix, has_bystander):
        results = multiprocessing.get_context("fork").Queue()
        if has_bystander:
            child("may yet read", park)
        child_holder(f"{prefix} writer", produce, results)
        child_holder(f"{prefix} sibling", produce, results).join()

    for prefix, is_stuck in ("stuck", True), ("hopeful", False):
        child(f"{prefix} parent", join_too_early, prefix, not is_stuck)
        parent, sibling, feeder = (
            f"{prefix} {x}" for x in ("parent", "sibling", "writer's feeder")
        )
        expect(parent, "child process", sibling, deadlocked=is_stuck)
        expect(sibling, "thread", f"{sibling}'s feeder", deadlocked=is_stuck)
        expect(f"{sibling}'s feeder", "multiprocessing.Lock", feeder, deadlocked=is_stuck)
        expect(feeder, "pipe", parent if is_stuck else None, deadlocked=is_stuck)
        expect(f"{prefix} writer", "thread", feeder)


@scene("workers")
def process_pools():
    """The calls of each pool have the same numbers."""
    for method in "fork", "forkserver":
        context = multiprocessing.get_context(method)
        pool = concurrent.futures.ProcessPoolExecutor(2, context)
        pool.submit(int).result()
        for name in f"{method} first", f"{method} second":
            soon(name, pool.submit(child_main, f"{name} worker", park).result)
            expect(name, "future", f"{name} worker")
        soon(f"{method} queued", pool.submit(int).result)
        expect(f"{method} queued", "future")


@scene("gil")
def keep_the_gil():
    """Reports for itself, as nothing runs afterwards."""
    made = mutex()

    def spin(ready):
        libc.pthread_mutex_lock(made)
        ready.set()
        while True:
            pass

    holder("needs gil", spin)
    expect("needs gil", "GIL", "MainThread", deadlocked=True)
    expect("MainThread", "mutex", "needs gil", deadlocked=True)
    report(mutex=ctypes.addressof(made))
    ctypes.PyDLL(None).pthread_mutex_lock(made)


@scene("exit")
def shut_down():
    threading.Thread(target=park, name="lingering").start()
    start("daemon", park)
    expect("MainThread", "thread", "lingering")
    report()
    sys.exit()


@scene("turns")
def take_turns():
    """Two locks are taken in both orders, but never at once. Both threads run and wait briefly."""
    gate, a, b = Lock(), Lock(), RLock()

    def turn(first, second):
        while True:
            with gate, first, second:
                time.sleep(0)
            with second:
                time.sleep(0)

    start("ab", turn, a, b)
    start("ba", turn, b, a)


@scene("relay")
def relay():
    """A waiter sleeps on while the lock's owner goes from one function to the next."""

    def first_leg():
        os.read(0, 1)

    def second_leg():
        park()

    def run(lock, ready):
        with lock:
            ready.set()
            first_leg()
            second_leg()

    contend("waiter", "Lock", Lock(), run)
    start("idle", Event().wait)
    start("parent", os.waitpid, os.posix_spawnp("sleep", ["sleep", "900"], os.environ), 0)


@scene("contention")
def contention():
    def inside():
        sum(range(100_000))
        time.sleep(0)

    def outside():
        lines["outside"] = sys._getframe(1).f_lineno
        if not ready.is_set():
            ready.set()
        sum(range(100_000))

    def loop(lock):
        while True:
            with lock:
                inside()
            outside()

    ready = Event()
    for lock in Lock(), RLock():
        for _ in range(3):
            start(type(lock).__name__, loop, lock)
    ready.wait()


def report(**facts):
    print(json.dumps({"waiters": expected, "lines": lines, **facts}), flush=True)


def trace(*_):
    return trace


if __name__ == "__main__":
    if sys.argv[2:]:
        threading.settrace(trace)
    threading.stack_size(1 << 18)
    for each in groups[sys.argv[1]]:
        each()
    for arguments in later:
        start(*arguments)
    report()
    park()
