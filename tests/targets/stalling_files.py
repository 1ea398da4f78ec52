"""A FUSE file system that holds one program, and stops answering on request.

Usage: stalling_files.py FOLDER PROGRAM. Each line of input stops it, or lets it go on. It speaks
the kernel's protocol itself: see fuse(4).
"""

import ctypes
import errno
import os
import select
import stat
import struct
import sys
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE, INIT = 1, 2, 3, 14, 15, 17, 18, 26
FLUSH, INTERRUPT, BATCH_FORGET = 25, 36, 42
ROOT, FILE = 1, 2
KEEP_CACHE = 2
HEAD = struct.Struct("IIQQ16x")

folder, program = sys.argv[1], Path(sys.argv[2])
content = program.read_bytes()


def attributes(node):
    mode = (stat.S_IFDIR if node == ROOT else stat.S_IFREG) | 0o755
    return struct.pack("QQ44xII20x", node, len(content), mode, 1)


def answer(request, node, body):
    """Bytes, or an error's number. Nothing may be cached but the pages."""
    if request == LOOKUP and body.rstrip(b"\0") != program.name.encode():
        return errno.ENOENT
    if request == READ:
        offset, size = struct.unpack_from("8xQI", body)
        return content[offset : offset + size]
    return {
        INIT: struct.pack("IIII4xI", 7, 22, 0, 0, 4096),  # without reading ahead
        LOOKUP: struct.pack("Q32x", FILE) + attributes(FILE),
        GETATTR: bytes(16) + attributes(node),
        OPEN: struct.pack("8xI4x", KEEP_CACHE),
        STATFS: bytes(80),
        FLUSH: b"",
        RELEASE: b"",
    }.get(request, errno.ENOSYS)


def serve(device):
    message = os.read(device, 1 << 17)
    _, request, number, node = HEAD.unpack_from(message)
    if request not in (FORGET, BATCH_FORGET, INTERRUPT):
        result = answer(request, node, message[HEAD.size :])
        error, data = (-result, b"") if isinstance(result, int) else (0, result)
        os.write(device, struct.pack("IiQ", 16 + len(data), error, number) + data)


def main():
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    assert ctypes.CDLL(None).mount(b"none", folder.encode(), b"fuse", 0, options) == 0
    print(0, flush=True)
    is_serving = True
    while True:
        if 0 not in select.select([0, device] if is_serving else [0], [], [])[0]:
            serve(device)
        elif os.read(0, 1):
            is_serving = not is_serving
            print(0, flush=True)
        else:
            return


main()
