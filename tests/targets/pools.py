"""Programs whose work is done by native threads. Usage: pools.py SCENE SECONDS POOL ...

A POOL is `openblas`, `gemv`, `sklearn`, `numba`, or the path of a library with a `run`. Only
functions whose names start with `calls_` give work to a worker. SECONDS are of CPU time.
`one_caller` also runs on Python 2.7.
"""

import ctypes
import operator
import os
import sys
import threading
import time
import zlib

from reporting import report

os.environ.update(OPENBLAS_NUM_THREADS="2", OMP_NUM_THREADS="2")
# Scales the length of a call, which is some milliseconds.
SCALE = float(os.environ.get("CALL_SCALE", 1))
STEPS = int(300000 * SCALE)


class Library:
    def __init__(self, path, loader=ctypes.CDLL):
        self.code = loader(path)
        self.shared = self.code.run, ctypes.c_long(STEPS), 1
        self.alone = self.code.run, ctypes.c_long(STEPS // 10), 0


class OpenBlas:
    def __init__(self):
        import numpy

        large, small = numpy.ones((int(500 * SCALE ** (1 / 3)),) * 2), numpy.ones((100, 40, 40))
        self.shared = operator.matmul, large, large
        self.alone = operator.matmul, small, small


class MatrixTimesVector:
    """OpenBLAS's workers do this in functions that call hardly any other."""

    def __init__(self):
        import numpy

        size = int(2000 * SCALE**0.5)
        self.shared = operator.matmul, numpy.ones((size, size)), numpy.ones(size)
        self.alone = operator.matmul, numpy.ones((500, 40, 40)), numpy.ones(40)


class Numba:
    """Generated code calls the pool, and is its work."""

    def __init__(self):
        os.environ.setdefault("NUMBA_THREADING_LAYER", "omp")
        os.environ["NUMBA_NUM_THREADS"] = "2"
        import numba

        def add(steps):
            total = 0.0
            for i in numba.prange(steps):
                total += (i + 0.5) ** 0.3
            return total

        self.shared = numba.njit("f8(i8)", parallel=True)(add), STEPS
        self.alone = numba.njit("f8(i8)")(add), STEPS // 10


class ScikitLearn:
    def __init__(self):
        import numpy
        from sklearn.cluster._k_means_lloyd import lloyd_iter_chunked_dense
        from threadpoolctl import threadpool_limits

        # As KMeans does: each of OpenMP's threads then calls BLAS for itself.
        threadpool_limits(1, "blas")
        points = numpy.random.default_rng(1).random((int(30000 * SCALE), 32))

        def step(count, threads):
            centres, labels = points[:64], numpy.zeros(count, numpy.int32)
            given = lloyd_iter_chunked_dense, points[:count], numpy.ones(count), centres
            results = centres.copy(), numpy.zeros(64), labels, numpy.zeros(64), threads
            return given + results

        self.shared, self.alone = step(len(points), 2), step(len(points) // 20, 1)


def open_pool(name):
    named = {
        "openblas": OpenBlas,
        "gemv": MatrixTimesVector,
        "sklearn": ScikitLearn,
        "numba": Numba,
    }
    return named[name]() if name in named else Library(name)


def calls_often(function, *arguments):
    function(*arguments)


def calls_seldom(function, *arguments):
    function(*arguments)


def works_alone(function, *arguments):
    function(*arguments)


def runs_python():
    for _ in range(STEPS // 10):
        pass


def sleeps(seconds=0.001):
    time.sleep(seconds * SCALE)


def sleeps_in_libc():
    """In a call that fails if the thread is so much as paused."""
    libc = ctypes.CDLL(None)
    libc.epoll_wait(libc.epoll_create1(0), ctypes.create_string_buffer(16), 1, -1)
    os._exit(9)


def rounds():
    end = sum(os.times()[:2]) + float(sys.argv[2])
    while sum(os.times()[:2]) < end:
        yield


def take_turns(pool, note=lambda _: None):
    for _ in rounds():
        for _ in range(3):
            calls_often(*pool.shared)
            note(calls_often)
        works_alone(*pool.alone)
        calls_seldom(*pool.shared)
        note(calls_seldom)
        runs_python()
        sleeps()


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.daemon = True
    thread.start()


def one_caller(name):
    # Imports may start children, whose SIGCHLD would wake the sleeper.
    pool = open_pool(name)
    start(sleeps_in_libc)
    take_turns(pool)


def endless(name):
    pool = open_pool(name)
    report()
    take_turns(pool)


def never_sleeping(name):
    """Reports once its worker has started, which OMP_WAIT_POLICY=active then keeps awake."""
    pool = open_pool(name)
    calls_often(*pool.shared)
    report()
    for _ in rounds():
        calls_often(*pool.shared)
        works_alone(*pool.alone)
        runs_python()


def beside_other_threads(name):
    """One runs Python, and one native code without the GIL."""

    def compresses():
        data = os.urandom(1 << 16)
        while True:
            zlib.compress(data)
            runs_python()
            sleeps(0.002)

    pool = open_pool(name)
    start(compresses)
    take_turns(pool)


def beside_a_waiter(name):
    """Another thread waits for a lock again and again, at a line that also calls the pool."""

    def waits():
        lock = threading.Lock()
        lock.acquire()
        while True:
            calls_seldom(lock.acquire, True, 0.02)

    pool = open_pool(name)
    start(waits)
    take_turns(pool)


def holding_the_gil(path):
    take_turns(Library(path, ctypes.PyDLL))


def timed(path):
    """Reports the worker's CPU time for each caller."""
    pool = Library(path)
    pool.code.last_work.restype = ctypes.c_double
    worked = {"calls_often": 0, "calls_seldom": 0}

    def note(caller):
        worked[caller.__name__] += pool.code.last_work()

    take_turns(pool, note)
    report(worked)


def two_callers(first, second):
    def repeat(caller, pool):
        for _ in rounds():
            caller(*pool.shared)
            sleeps(0.0002)

    other = threading.Thread(target=repeat, args=(calls_seldom, open_pool(second)))
    other.start()
    repeat(calls_often, open_pool(first))
    other.join()


def passing_callers(path):
    """Each has ended by the time that the next one calls."""
    pool = Library(path)
    for _ in rounds():
        thread = threading.Thread(target=calls_seldom, args=pool.shared)
        thread.start()
        thread.join()
        calls_often(*pool.shared)


def background(path):
    pool = Library(path)
    pool.code.start_background()
    for _ in rounds():
        works_alone(*pool.alone)
        sleeps()


def called_back(path):
    pool = Library(path)
    callback = ctypes.CFUNCTYPE(None)(runs_python)
    pool.code.set_callback(callback)
    for _ in rounds():
        calls_often(*pool.shared)


globals()[sys.argv[1]](*sys.argv[3:])
