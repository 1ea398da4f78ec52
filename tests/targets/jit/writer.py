"""A JIT that names its code in a perf map or a jitdump file, as its first argument says.

It reports once it has a routine, and makes another for each line of input. With "sleeps", the
routine waits for that input.
"""

import ctypes
import mmap
import os
import platform
import select
import struct
import sys

# Each keeps a frame pointer. The first counts down from its argument, and the second calls its
# fourth argument with the other three.
SPIN, CALL = map(
    bytes.fromhex,
    {
        "x86_64": ("554889e5 48ffcf 75fb 5dc3", "554889e5 ffd1 5dc3"),
        "aarch64": (
            "fd7bbfa9 fd030091 000400f1 e1ffff54 fd7bc1a8 c0035fd6",
            "fd7bbfa9 fd030091 60003fd6 fd7bc1a8 c0035fd6",
        ),
    }[platform.machine()],
)
EXECUTABLE = mmap.PROT_READ | mmap.PROT_EXEC
kept = []


def name_in_map(address, code, name):
    with open(f"/tmp/perf-{os.getpid()}.map", "a") as file:
        file.write(f"{address:x} {len(code):x} {name}\n")


def name_in_dump(address, code, name):
    with open(f"jit-{os.getpid()}.dump", "a+b", buffering=0) as file:
        if not file.tell():
            file.write(struct.pack("<6I2Q", 0x4A695444, 1, 40, 0, 0, os.getpid(), 0, 0))
            kept.append(mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, EXECUTABLE))
        body = struct.pack("<II4Q", os.getpid(), os.getpid(), address, address, len(code), 0)
        body += name.encode() + b"\0" + code
        file.write(struct.pack("<IIQ", 0, 16 + len(body), 0) + body)


def generate(code, number):
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, EXECUTABLE | mmap.PROT_WRITE)
    page.write(code)
    kept.append(page)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    {"map": name_in_map, "dump": name_in_dump}[sys.argv[1]](address, code, f"routine {number}")
    print(number, flush=True)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(address)


if "sleeps" in sys.argv:
    read = ctypes.cast(ctypes.CDLL(None).read, ctypes.c_void_p)
    generate(CALL, 1)(0, ctypes.create_string_buffer(1), 1, read)
else:
    for number in (1, 2):
        routine = generate(SPIN, number)
        while not select.select([0], [], [], 0)[0]:
            routine(10**7, 0, 0, 0)
        os.read(0, 100)
