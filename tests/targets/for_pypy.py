"""Scenes for a PyPy that pitviper launches. Usage: for_pypy.py SCENE [ARGUMENT...]"""

import contextlib
import json
import os
import signal
import sys
import threading
import time


def report(**facts):
    print(json.dumps(facts), flush=True)


def output_descriptor():
    for fd in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if "vmprof" in os.readlink("/proc/self/fd/" + fd):
                return int(fd)


def until_sampled(times=10):
    """Keeps busy until _vmprof has written so often."""
    fd = output_descriptor()
    for _ in range(times):
        size = os.fstat(fd).st_size
        while os.fstat(fd).st_size == size:
            pass


def compile_late(name):
    """A function whose name _vmprof has yet to write."""
    scope = {"until_sampled": until_sampled}
    exec(f"def {name}(): until_sampled()", scope)
    return scope[name]


def spin(count):
    value = 0
    for i in range(count):
        value = (value * 31 + i) & 0xFFFF
    return value


def heavy():
    return spin(3000)


def light():
    return spin(1000)


def both():
    for _ in range(2000):
        heavy()
        light()


def shares():
    start = time.process_time()
    while time.process_time() - start < 1:
        both()


def locked(lock):
    lock.acquire()


def reading(fd):
    os.read(fd, 1)


def threads():
    import ctypes

    alarms = []
    signal.signal(signal.SIGALRM, lambda *_: alarms.append(1))
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    until_sampled()
    while signal.getitimer(signal.ITIMER_REAL)[0]:
        pass
    libc = ctypes.CDLL(None)
    # It would end at its first signal.
    pause = ctypes.cast(libc.pause, ctypes.c_void_p)
    libc.pthread_create(ctypes.byref(ctypes.c_long()), None, pause, None)
    lock = threading.Lock()
    lock.acquire()
    workers = [
        threading.Thread(target=target, args=[argument], name=target.__name__, daemon=True)
        for target, argument in [(locked, lock), (reading, os.pipe()[0])]
    ]
    for worker in workers:
        worker.start()
    until_sampled(100)
    start = time.monotonic()
    time.sleep(0.05)
    report(
        tids={worker.name: worker.native_id for worker in workers},
        thread_count=len(os.listdir("/proc/self/task")),
        alarms=len(alarms),
        slept=time.monotonic() - start,
    )


def ending(how):
    compile_late("last_words")()
    if how == "_exit":
        os._exit(5)
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "raise":
        raise ValueError
    os.execv(how, [how, os.path.dirname(__file__) + "/scenes.py", "chatter", "6"])


def fork_then(function):
    pid = os.fork()
    if pid == 0:
        function()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0


def family():
    from_parent = compile_late("from_parent")

    def child():
        from_child = compile_late("from_child")
        from_parent()
        fork_then(from_child)

    worker = threading.Thread(target=fork_then, args=[child])
    worker.start()
    worker.join()
    compile_late("after_fork")()


def crowd():
    """Far more names than _vmprof's buffers hold."""
    code = (lambda: 0).__code__
    for i in range(3000):
        code.replace(co_name=f"{i:0100}")


def careless():
    fork_then(crowd)
    os.closerange(3, 4096)
    with contextlib.suppress(OSError):
        os.close(output_descriptor())
    crowd()
    compile_late("still_sampled")()


def descend(depth):
    return descend(depth - 1) if depth else until_sampled()


def awkward():
    import greenlet

    greenlet.greenlet(compile_late("in_greenlet")).switch()
    descend(600)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])
    while signal.SIGURG not in signal.sigpending():
        pass


def endless():
    until_sampled()
    report(pid=os.getpid())
    while True:
        both()


globals()[sys.argv[1]](*sys.argv[2:])
