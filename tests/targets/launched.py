"""Programs that tell how they were treated. Usage: launched.py SCENE [ARGUMENT ...]"""

import mmap
import os
import signal
import subprocess
import sys
import time

from reporting import await_nudge, report

HEARD = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1}


def spin(seconds: float = 1e6) -> None:
    end = time.process_time() + float(seconds)
    while time.process_time() < end:
        pass


def listener(group: str = "inherited") -> None:
    """Reports each signal's name. SIGUSR2 comes after those that are pending, and ends it."""
    if group == "own":
        os.setpgid(0, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, HEARD | {signal.SIGUSR2})
    report({"pid": os.getpid()})
    while (number := signal.sigwait(HEARD | {signal.SIGUSR2})) != signal.SIGUSR2:
        report(signal.Signals(number).name)
    for number in signal.sigpending():
        report(signal.Signals(number).name)
    report("end")
    sys.exit(7)


def saver() -> None:
    """Takes until it is nudged to obey SIGTERM."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    report({"pid": os.getpid()})
    signal.sigwait([signal.SIGTERM])
    report("saving")
    await_nudge()
    report("saved")
    sys.exit(7)


def detach(first_status: int = 0) -> None:
    """Returns in a daemon, once its ancestors have been collected."""
    first = os.getpid()
    if os.fork():
        os._exit(int(first_status))
    os.setsid()
    second = os.getpid()
    if os.fork():
        os._exit(0)
    while os.path.exists(f"/proc/{first}") or os.path.exists(f"/proc/{second}"):
        time.sleep(0.002)


def daemon(first_status: int, seconds: float) -> None:
    spin(0.05)
    detach(first_status)
    report({"pid": os.getpid()})
    as_daemon(seconds)


def heavy_daemon() -> None:
    """Its parent takes long to exit, and meanwhile it continues pitviper, which was stopped."""
    pitviper = os.getppid()
    report({"pid": os.getpid()})
    await_nudge()
    if os.fork():
        os._exit(0)
    parent = os.getpid()
    ballast = mmap.mmap(-1, 512 << 20, mmap.MAP_PRIVATE)
    ballast.madvise(mmap.MADV_NOHUGEPAGE)
    ballast.madvise(mmap.MADV_DONTFORK)
    ballast[:: mmap.PAGESIZE] = bytes(len(ballast) // mmap.PAGESIZE)
    if os.fork():
        os._exit(0)
    report(os.getpid())
    while os.path.exists(f"/proc/{parent}/exe"):
        time.sleep(0.001)
    os.kill(pitviper, signal.SIGCONT)
    as_daemon(1e6)


def as_daemon(seconds: float) -> None:
    spin(seconds)


def worker(seconds: float) -> None:
    spin(seconds)


def master(seconds: float, own_seconds: float = 0) -> None:
    """Its worker is a fork, as a server's are."""
    child = os.fork()
    if not child:
        worker(seconds)
        os._exit(0)
    report({"pid": os.getpid()})
    spin(own_seconds)
    if float(own_seconds):
        os.kill(child, signal.SIGKILL)
    os.wait()


def crowd(count: int) -> None:
    """Its children sleep until their input ends."""
    for _ in range(int(count)):
        if not os.fork():
            in_crowd()
            os._exit(0)
    report({"pid": os.getpid()})
    os.wait()


def in_crowd() -> None:
    await_nudge()


BRIEF = """
import time
def brief():
    start = time.process_time()
    while time.process_time() < start + 0.005: pass
brief()
"""


def brief_programs(count: int) -> None:
    """Reports the CPU time of all of them."""
    seconds = 0.0
    for _ in range(int(count)):
        child = subprocess.Popen([sys.executable, "-ISc", BRIEF])
        usage = os.wait4(child.pid, 0)[2]
        seconds += usage.ru_utime + usage.ru_stime
    report(seconds)


globals()[sys.argv[1]](*sys.argv[2:])
