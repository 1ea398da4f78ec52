"""Cores of x86-64, as the kernel writes them, of a process that has loaded one library."""

import struct
from collections.abc import Iterable

from fuzz.seeds import SEPARATOR
from fuzz.seeds.libraries import FRAMES, TEXT, build

CODE, STACK = 0x100000, 0x300000
PRSTATUS, PRPSINFO, AUXV, FILE = 1, 3, 6, 0x46494C45
LOAD, NOTE = 1, 4
READ, POLL, OPEN = 0, 7, 2


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}q", *values)


def note(kind: int, content: bytes) -> bytes:
    return (
        struct.pack("<III8s", 5, len(content), kind, b"CORE") + content + bytes(-len(content) % 4)
    )


def thread(tid: int, call: int) -> bytes:
    registers = [STACK] * 27
    registers[10], registers[15], registers[16] = -512, call, CODE + TEXT + 10  # rax, its call, rip
    facts = struct.pack("<12xh18xi76x", 11, tid)
    return note(PRSTATUS, facts + words(*registers, 0))


def core(code: bytes, code_size: int) -> bytes:
    platform = STACK + 64
    stack = words(*[CODE + TEXT + 10] * 4, 2, platform + 8, 0, 0) + b"x86_64\0\0python\0a.py\0"
    notes = thread(7, READ) + thread(8, POLL) + thread(9, OPEN)
    notes += note(PRPSINFO, struct.pack("<24xi12x16s80s", 7, b"python", b"python a.py"))
    notes += note(AUXV, words(3, CODE + 64, 15, platform, 25, platform, 33, STACK + 4096, 0, 0))
    ranges = words(2, 4096, CODE, CODE + code_size, 0, CODE * 2, CODE * 2 + 4096, 1)
    notes += note(FILE, ranges + b"/lib/a.so\0data (deleted)\0")

    segments = [(NOTE, 0, 0, notes, 0), (LOAD, 5, CODE, code, code_size)]
    segments += [(LOAD, 6, STACK, stack, 4096)]
    file = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 3, 0, 0, 0)
    offset = len(file) + 56 * len(segments)
    for kind, flags, start, content, size in segments:
        file += struct.pack("<II", kind, flags) + words(offset, start, 0, len(content), size, 0)
        offset += len(content)
    return file + b"".join(segment[3] for segment in segments)


def make() -> Iterable[bytes]:
    library = build(FRAMES)
    yield core(library[:256], len(library)) + SEPARATOR + library
    yield core(b"", len(library)) + SEPARATOR + library
    yield core(library, len(library))[:-8]
