"""Small programs that need nothing but Python. Usage: scenes.py SCENE [ARGUMENT ...]"""

import os
import sys
import threading
import time
import zlib

from reporting import await_nudge, report, report_when_asked, tid

cpu_time = time.process_time if sys.version_info[0] > 2 else time.clock


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name=function.__name__)
    thread.daemon = True
    thread.start()


def spin(seconds=1e6, first=int):
    """For so much CPU time, however busy the machine is. Reading that is a system call, so it is
    done seldom. A report is made from inside, as the thread may be held up right after it."""
    first()
    goal = cpu_time() + float(seconds)
    while cpu_time() < goal:
        end = time.time() + goal - cpu_time()
        while time.time() < end:
            pass


def busy(seconds=1e6):
    report_when_asked(lambda: "alive")
    spin(seconds, lambda: report({"pid": os.getpid(), "tid": tid()}))


def asleep():
    report({"pid": os.getpid(), "tid": tid()})
    await_nudge()


def large_calls(count):
    """Prints how many of them were short. The kernel ends each early if a signal is pending."""
    size = 512 << 10
    block, zeros = b"x" * size, os.open("/dev/zero", os.O_RDONLY)
    reading, writing = os.pipe()
    if os.fork() == 0:
        os.close(writing)
        while os.read(reading, 1 << 16):
            pass
        os._exit(0)
    short = 0
    for _ in range(int(count)):
        short += len(os.getrandom(size)) < size
        short += len(os.read(zeros, size)) < size
        short += os.write(writing, block) < size
    report(short)


def long_lines(count):
    """Python does not finish a write that comes back short if it runs unbuffered."""
    for _ in range(int(count)):
        count_down(300)
        sys.stdout.write("x" * 3000 + "\n")


def product_then_write(size):
    import numpy

    matrix, text = numpy.random.rand(600, 600), "x" * int(size)
    matrix.dot(matrix)
    sys.stdout.write(text)


def nap():
    time.sleep(1e6)


def first_nap():
    time.sleep(0.4)


def second_nap():
    time.sleep(0.4)


def spin_beside_two_naps():
    def naps():
        first_nap()
        second_nap()
        done.set()

    done = threading.Event()
    in_background(naps)
    while not done.is_set():
        spin(0.01)


def compress(data):
    """Runs without the GIL, which it needs only as its output grows: so that is kept small."""
    while True:
        zlib.compress(data)


def three_kinds():
    in_background(nap)
    # Filling this holds the GIL for long, so it is done before the report.
    in_background(compress, b"a" * (1 << 26))
    busy()


def burn(until):
    while time.time() < until:
        pass


def three_quarters(start):
    burn(start + 0.0075)


def one_quarter(start):
    burn(start + 0.01)


def rhythm():
    """Repeats exactly every 10 ms, as a profiler at 100 Hz does."""
    report()
    while True:
        start = time.time() // 0.01 * 0.01
        three_quarters(start)
        one_quarter(start)


def brief():
    pass


def churn():
    while True:
        thread = threading.Thread(target=brief)
        thread.start()
        thread.join()


def many_threads(count):
    threading.stack_size(256 << 10)
    for _ in range(int(count)):
        in_background(nap)
    busy()


def bursts():
    while True:
        time.sleep(0.02)
        start = time.thread_time()
        burn(time.time() + 0.002)
        bursts.seconds += time.thread_time() - start


def bursts_among_sleepers():
    """Tells for what share of the time one thread, which mostly sleeps, has had a CPU."""
    for _ in range(50):
        in_background(nap)
    bursts.seconds, start = 0, time.time()
    in_background(bursts)
    report()
    await_nudge()
    report(bursts.seconds / (time.time() - start))


def descend(depth):
    if depth:
        descend(depth - 1)
    else:
        asleep()


def deep(depth):
    sys.setrecursionlimit(int(depth) + 100)
    threading.stack_size(512 << 20)
    in_background(descend, int(depth))
    nap()


def count_down(count):
    while count:
        count -= 1


def passing_code(kinds):
    """Makes and frees code without end. Each piece has a name and a line that go together."""
    report()
    while True:
        for number in range(int(kinds)):
            source = "\n" * number + "def made_%d(): count_down(300)\n" % number
            scope = {"count_down": count_down}
            exec(compile(source, "made_%d.py" % number, "exec"), scope)
            (from_even if number % 2 == 0 else from_odd)(scope.pop("made_%d" % number))


def from_even(function):
    function()


def from_odd(function):
    function()


def exec_into(*command):
    report()
    spin(0.2)
    os.execv(command[0], command)


def short_children(count):
    import subprocess

    for _ in range(int(count)):
        subprocess.call(["true"])
        subprocess.call([sys.executable, "-S", __file__, "busy", "0.2"])


def pool(method):
    import multiprocessing

    context = multiprocessing.get_context(method)
    workers = [context.Process(target=busy, args=(0.2,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def odd_names():
    def leaf():
        busy()

    name = "a;b\n</script>]]>\x1b[2J\"'&\u86c7\U0001f40d"
    file = os.fsdecode(b"/nowhere/\xff\xfe;<b>.py")
    leaf.__code__ = leaf.__code__.replace(co_name=name, co_qualname=name, co_filename=file)
    threading.current_thread().name = name
    leaf()


def blocked_everywhere(folder):
    """Reports the call of each thread, by name, and what it is on."""
    import fcntl
    import select
    import socket

    expected = {"MainThread": ["read", os.readlink("/proc/self/fd/0")]}

    def block(name, call, on, function, *arguments):
        expected[name] = [call, on]
        threading.Thread(target=function, args=arguments, name=name, daemon=True).start()

    def endpoints(client):
        return "tcp %s:%d -> %s:%d" % (client.getsockname() + client.getpeername())

    server = socket.create_server(("127.0.0.1", 0))
    plain, timed = (socket.create_connection(server.getsockname(), t) for t in (None, 1000))
    block("plain", "recvfrom", endpoints(plain), plain.recv, 1)
    poll, epoll = ("ppoll", "epoll_pwait") if os.uname()[4] == "aarch64" else ("poll", "epoll_wait")
    block("timed", poll, endpoints(timed), timed.recv, 1)
    local = socket.create_server(folder + "/socket", family=socket.AF_UNIX)
    block("local", "accept4", "unix " + folder + "/socket", local.accept)
    holder, waiter = (os.open(folder + "/lock", os.O_CREAT) for _ in range(2))
    fcntl.flock(holder, fcntl.LOCK_EX)
    block("lock", "flock", folder + "/lock", fcntl.flock, waiter, fcntl.LOCK_EX)
    os.mkfifo(folder + "/fifo")
    block("fifo", "openat", folder + "/fifo", open, folder + "/fifo")
    block("epoll", epoll, "anon_inode:[eventpoll]", select.epoll().poll)
    block("nap", "clock_nanosleep", None, nap)
    report(expected)
    await_nudge()


def chatter(status):
    spin(0.2)
    print("out:" + sys.stdin.readline().strip())
    sys.stdout.flush()
    sys.stderr.write("err:%d\n" % os.getuid())
    if int(status) < 0:
        os.kill(os.getpid(), -int(status))
    sys.exit(int(status))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
