"""The first and last moments of processes, threads and libraries. Usage: lifecycles.py SCENE ..."""

import ctypes
import mmap
import os
import shutil
import sys
import time

from native import helpers, libc
from reporting import await_nudge, report

BRIEFLY = """
def child_%d():
    end = time.process_time() + 0.001
    while time.process_time() < end: pass
"""


def late_id():
    """Until the child of a fork first runs, libc has its parent's id for it."""
    libc.pthread_self.restype = ctypes.POINTER(ctypes.c_int * 256)
    descriptor = libc.pthread_self().contents
    index = list(descriptor).index(os.getpid())
    descriptor[index] = os.getppid()
    report()
    await_nudge()
    descriptor[index] = os.getpid()
    report()
    await_nudge()


def brief_forks(count):
    """All children make their function at the same address."""
    for _ in range(int(count)):
        if not os.fork():
            scope = {"time": time}
            exec(BRIEFLY % os.getpid(), scope)
            scope["child_%d" % os.getpid()]()
            os._exit(0)
        os.wait()


def long_exit():
    """Reports the CPU time that its child took to exit."""
    used = mmap.mmap(-1, 8)
    if not os.fork():
        memory = mmap.mmap(-1, 400 << 20, mmap.MAP_PRIVATE)
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)
        ctypes.c_double.from_buffer(used).value = time.process_time()
        os._exit(0)
    usage = os.wait3(0)[2]
    report(usage.ru_utime + usage.ru_stime - ctypes.c_double.from_buffer(used).value)


def brief_threads(count):
    for _ in range(int(count)):
        helpers.run_one_thread(None)


def many_libraries(original):
    """Its mappings are slow to read, and it first uses some libraries long after it loaded them."""

    def load(number):
        return ctypes.CDLL(shutil.copy(original, "%s.%d" % (original, number)))

    def use(library, seconds):
        end = time.process_time() + seconds
        while time.process_time() < end:
            library.add_up(1000000)

    def use_late(library):
        use(library, 0.2)

    ballast = [mmap.mmap(-1, 1) for _ in range(5000)]
    for library in [load(number) for number in range(10)]:
        use(library, 0.02)
    use_late(load(10))
    return ballast


def long_module():
    """Its line table is too long for eBPF to copy, and it is gone before pitviper can look."""
    spin = (
        "for _ in iter(lambda end=time.process_time() + 0.05: time.process_time() < end, 0): pass\n"
    )
    code = compile(spin + "a = b = 1\n" * 6000 + spin, "long.py", "exec")
    report()
    await_nudge()
    exec(code, {"time": time})
    del code
    overwriting = compile("a = b = 2\n" * 6000, "other.py", "exec")
    report()
    await_nudge()
    return overwriting


def kernel_for_x86_64():
    push_and_count = b"\x55\x53\x48\x31\xed\x48\x89\xfb"  # push rbp, rbx; rbp = 0; rbx = rdi
    loop = b"\x48\x01\xd8" * 200 + b"\x48\xff\xcb\x0f\x85"  # add rax, rbx ...; dec rbx; jnz
    loop += (-len(loop) - 4).to_bytes(4, "little", signed=True)
    return push_and_count + loop + b"\x5b\x5d\xc3"


def kernel_for_aarch64():
    words = [0xA9BF77F3, 0xD280001D, 0xAA0003F3]  # push x19, x29; x29 = 0; x19 = x0
    words += [0x8B130000] * 200 + [0xF1000673, 0x54FFE6E1]  # add x0, x19 ...; x19 -= 1; b.ne
    return b"".join(word.to_bytes(4, "little") for word in words + [0xA8C177F3, 0xD65F03C0])


def generated_kernel():
    """As oneDNN's: it has no frame pointer and no unwinding rules, and its end is far away."""
    page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(globals()["kernel_for_" + os.uname().machine]())
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    ctypes.CFUNCTYPE(None, ctypes.c_long)(address)(2000000)


globals()[sys.argv[1]](*sys.argv[2:])
