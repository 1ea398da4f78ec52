"""Makes and ends threads, processes, libraries and code objects, and checks all that they do.

Usage: churning.py LIBRARY SHARE_OF_A_CORE. LIBRARY is churned.c, built with BUILD_ID.
It answers each line of input with the number of its rounds, and the moments since the last line at
which a wait failed with EINTR. It ends at the first fault of any other kind.
"""

import _ctypes
import ctypes
import os
import resource
import select
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from native import helpers, helpers_with_gil
from reporting import await_nudge, report

BUILD_ID = b"churned!"
# More libraries than pitviper keeps. Names repeat, as a profile has to hold each distinct one.
VARIANTS = 48
COUNT = 60000
SUM = COUNT * (COUNT - 1) // 2
ADD_UP = "def {}():\n    total = 0\n    for i in range({}): total += i\n    return total\n"


def add_up():
    total = 0
    for number in range(COUNT):
        total += number
    return total


def threads(_):
    with ThreadPoolExecutor(3) as pool:
        assert [task.result() for task in [pool.submit(add_up) for _ in range(3)]] == [SUM] * 3
    helpers.run_one_thread(None)


def processes(turn):
    child = os.fork()
    if not child:
        os._exit(add_up() != SUM)
    # A stop that its parent could see would show here.
    assert os.waitpid(child, os.WUNTRACED | os.WCONTINUED) == (child, 0)
    if turn % 4 == 0:
        script = ADD_UP.format("in_child", COUNT) + "print(in_child())"
        command = ["sh", "-c", 'exec "$@"', "sh", sys.executable, "-S", "-c", script]
        assert int(subprocess.check_output(command)) == SUM


def libraries(turn):
    path = os.path.join(folder, "libchurned.so")
    with open(path, "xb") as file:
        file.write(image.replace(BUILD_ID, b"%8d" % (turn % VARIANTS)))
    library = ctypes.CDLL(path)
    if turn % 2:
        os.unlink(path)
    library.add_up.restype = ctypes.c_uint64
    count = 40 * COUNT
    assert library.add_up(count) == count * (count - 1) // 2
    _ctypes.dlclose(library._handle)
    if not turn % 2:
        os.unlink(path)


def code_objects(turn):
    for number in range(10):
        name, count, scope = (
            "generated_%d" % ((turn + number) % VARIANTS),
            COUNT // 10 + turn % 99,
            {},
        )
        exec(ADD_UP.format(name, count), scope)
        assert scope.pop(name)() == count * (count - 1) // 2


def system_calls(_):
    before = helpers.count_signals()
    for _ in range(5):
        signal.raise_signal(signal.SIGRTMIN)
        if helpers_with_gil.epoll_is_interrupted(1):
            interruptions.append(time.monotonic())
    assert helpers.count_signals() == before + 5


def cpu_time():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main(share):
    rounds = 0
    while True:
        for part in (threads, processes, libraries, code_objects, system_calls):
            start, used = time.monotonic(), cpu_time()
            part(rounds)
            rest = (cpu_time() - used) / share - (time.monotonic() - start)
            if select.select([0], [], [], max(rest, 0))[0]:
                await_nudge()
                report([rounds, interruptions])
                interruptions.clear()
        rounds += 1


with open(sys.argv[1], "rb") as original:
    image = original.read()
assert image.count(BUILD_ID) == 1
folder = tempfile.mkdtemp(dir=os.path.dirname(sys.argv[1]))
interruptions = []
report()
main(float(sys.argv[2]))
