import struct
from collections.abc import Iterable

from fuzz.seeds import with_commands

MEMORY, LINES, PYPY, REAL_TIME = 1, 2, 8, 16
CODE = 7 << 60


def file(version: int, flags: int, entries: list[int], word: str = "Q") -> bytes:
    def words(*values: int) -> bytes:
        return struct.pack(f"<{len(values)}{word}", *values)

    def text(content: bytes) -> bytes:
        return words(len(content)) + content

    def addresses(*values: int) -> bytes:
        return struct.pack(f"<{len(values)}Q", *values)

    time = struct.pack("<qq8s", 1700000000, 5, b"UTC")
    parts = [words(0, 3, 0, 1000, word == "I"), b"\5" + struct.pack(">H", version)]
    parts += [bytes([flags] * (version >= 4)), b"\4pypy" if flags & PYPY else b"\7cpython"]
    parts += [b"\6" + time, b"\7" + text(b"argv") + text(b"a.py")]
    for thread, resident in (1, 100), (2, 200):
        parts += [b"\1", words(1, len(entries)), addresses(*entries, thread)]
        parts += [addresses(resident)] * (flags & MEMORY)
    parts += [b"\2" + addresses(CODE) + text(b"py:main:1:/srv/a.py")]
    parts += [b"\x08" + addresses(9) + text(b"n:a::b:-1:libz.so"), b"\3" + time * (version >= 5)]
    return b"".join(parts)


def make() -> Iterable[bytes]:
    return with_commands(
        file(6, MEMORY | LINES, [0, 9, 3, CODE, 4, CODE + 8]),
        file(6, PYPY | REAL_TIME, [7, 9, 6, 0, 3, CODE, 3, CODE + 8, 1, CODE + 8]),
        file(4, 0, [9, CODE], word="I"),
        file(1, 0, [CODE + 1, 3, CODE]),
    )
