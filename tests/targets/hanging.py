"""A healthy process, with a child for each way in which memory can hang.

Usage: hanging.py FILE WAY ...  FILE is on a file system that stops answering before "hang".
Each line of input names a function, which every child or else the parent runs. Then it reports.
"""

import ctypes
import fcntl
import json
import mmap
import os
import platform
import struct
import sys
import threading
import time

AT_RANDOM, PAGE = 25, mmap.PAGESIZE
USERFAULTFD, FUTEX = {"x86_64": (323, 202), "aarch64": (282, 98)}[platform.machine()]
FUTEX_WAKE_OP_PRIVATE = 133
UFFDIO_API, UFFDIO_REGISTER, UFFDIO_COPY = 0xC018AA3F, 0xC020AA00, 0xC028AA03
libc = ctypes.CDLL(None)
libc.getauxval.restype = libc.mmap.restype = ctypes.c_ulong


def spin():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for _ in range(20000):
            pass


def await_entry(tid, name, *texts):
    """Until a file of the thread's in /proc has all the texts."""
    file = os.open(f"/proc/{tid}/{name}", os.O_RDONLY)
    while not all(map(os.pread(file, PAGE, 0).decode().count, texts)):
        time.sleep(0.001)
    os.close(file)


def map_page(flags, fd):
    return libc.mmap(None, PAGE, mmap.PROT_READ | mmap.PROT_WRITE, flags, fd, ctypes.c_long(0))


class Page:
    """A userfaultfd withholds the page by which pitviper tells one program from the next."""

    def hang(self):
        self.page = libc.getauxval(AT_RANDOM) & -PAGE
        self.saved = ctypes.create_string_buffer(ctypes.string_at(self.page, PAGE))
        self.fd = libc.syscall(USERFAULTFD, 0)
        fcntl.ioctl(self.fd, UFFDIO_API, struct.pack("3Q", 0xAA, 0, 0))
        fcntl.ioctl(self.fd, UFFDIO_REGISTER, struct.pack("4Q", self.page, PAGE, 1, 0))
        assert libc.madvise(ctypes.c_ulong(self.page), PAGE, mmap.MADV_DONTNEED) == 0

    def mend(self):
        copy = struct.pack("5Q", self.page, ctypes.addressof(self.saved), PAGE, 0, 0)
        fcntl.ioctl(self.fd, UFFDIO_COPY, copy)


class Lock:
    """One thread holds mmap_lock while it waits for a page, and another waits to write."""

    def __init__(self):
        self.address = map_page(mmap.MAP_PRIVATE, os.open(sys.argv[1], os.O_RDONLY))
        self.threads = {}
        for work in self.hold, self.write:
            go = threading.Event()
            self.threads[go] = threading.Thread(target=work, args=(go,))
            self.threads[go].start()

    def hold(self, go):
        """An ordinary page fault would let go of the lock."""
        go.wait()
        word = ctypes.c_ulong(self.address)
        libc.syscall(FUTEX, word, FUTEX_WAKE_OP_PRIVATE, 0, None, word, 0)

    def write(self, go):
        go.wait()
        map_page(mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1)

    def hang(self):
        (hold, holder), (write, writer) = self.threads.items()
        hold.set()
        await_entry(holder.native_id, "syscall", f"{FUTEX} {self.address:#x}")
        write.set()
        await_entry(writer.native_id, "status", "(disk sleep)")

    def mend(self):
        for thread in self.threads.values():
            thread.join()


class Exec:
    """exec holds its lock while it closes a file."""

    def __init__(self):
        os.open(sys.argv[1], os.O_RDONLY | os.O_CLOEXEC)

    def hang(self):
        os.write(1, b"0")
        os.execv(sys.executable, [sys.executable, "-S", __file__, "after-exec"])


class Plain:
    def mend(self):
        pass


def child_meanwhile():
    spin()


def child_afterwards():
    spin()


def parent_meanwhile():
    spin()


def serve(way):
    while order := os.read(0, 100).decode():
        (globals().get(order) or getattr(way, order))()
        os.write(1, b"0")


def start_child(name):
    """It works on a second thread, as the first may have frames in the page that is withheld."""
    orders, answers = os.pipe(), os.pipe()
    if pid := os.fork():
        os.close(orders[0])
        os.close(answers[1])
        os.read(answers[0], 1)
        return pid, orders[1], answers[0]
    os.dup2(orders[0], 0)
    os.dup2(answers[1], 1)
    thread = threading.Thread(target=serve, args=(globals()[name.title()](),))
    thread.start()
    os.write(1, b"0")
    thread.join()
    os._exit(0)


def main():
    children = {name: start_child(name) for name in sys.argv[2:]}
    print(json.dumps({name: child[0] for name, child in children.items()}), flush=True)
    for order in map(str.strip, sys.stdin):
        for name, (pid, orders, answers) in children.items():
            if order != "parent_meanwhile" and (name, order) != ("exec", "child_meanwhile"):
                os.write(orders, order.encode())
                os.read(answers, 1)
            if (name, order) == ("exec", "hang"):
                await_entry(pid, "status", "Threads:\t1\n", "(sleeping)")
        if order == "parent_meanwhile":
            parent_meanwhile()
        print(0, flush=True)


serve(Plain()) if sys.argv[1] == "after-exec" else main()
