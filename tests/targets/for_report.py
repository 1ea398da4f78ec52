"""Programs for the HTML report. Usage: for_report.py SCENE [ARGUMENT ...]"""

import asyncio
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from reporting import await_nudge, report

HOSTILE = (
    "</script><img src=x onerror=alert(1)>\"'&\x1b[2J\u202e\u86c7"  # <script>alert(2)</script>
)
may_grow = threading.Event()


def under_files(names, leaf):
    """Calls `leaf` with a frame from each of these files on the stack."""
    if not names:
        return leaf()
    return eval(compile("under_files(names[1:], leaf)", names[0], "eval"))


def claims(user, *names):
    """Becomes `user` once the profiler has seen it as it was, then claims to run these files."""
    report()
    await_nudge()
    if user:
        os.setgroups([])
        os.setgid(int(user))
        os.setuid(int(user))
    under_files(names, lambda: (report(), await_nudge()))


def await_ticks(profiler):
    def sleeps():
        status = Path(f"/proc/{profiler}/status").read_text()
        return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])

    wanted = sleeps() + 30
    while sleeps() < wanted:
        time.sleep(0.002)


def child(profiler, name):
    under_files([name], lambda: await_ticks(profiler))


def parent(*names):
    """Its children come and go, each with a file that is named from another directory."""
    for name in names:
        command = [sys.executable, os.path.abspath(__file__), "child", str(os.getppid())]
        subprocess.run([*command, f"../{name}"], cwd="elsewhere", check=True)


def recurse(depth, kept):
    if depth:
        return recurse(depth - 1, kept)
    if may_grow.is_set() and len(kept) < 100:
        kept.append(b"x" * 500_000)
    return sum(n * n for n in range(30_000))


def compute():
    kept = []
    while True:
        recurse(3, kept)


def doze():
    time.sleep(1000)


async def serve():
    await asyncio.gather(asyncio.sleep(1000), asyncio.sleep(1000))


def variety():
    """Recursion, sleep, a fight for the GIL, growth in memory, tasks, and hostile names."""
    compute.__code__ = compute.__code__.replace(co_name=HOSTILE, co_qualname=HOSTILE)
    doze.__code__ = doze.__code__.replace(co_filename=f"/{HOSTILE}\udcff.py")
    for name, work in [("first", compute), (HOSTILE, compute), ("dozer", doze)]:
        threading.Thread(target=work, name=name, daemon=True).start()
    report()
    await_nudge()
    may_grow.set()
    asyncio.run(serve())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
