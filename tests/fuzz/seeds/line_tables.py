import struct
from collections.abc import Iterable

DWARF = 4
OPERAND_COUNTS = bytes([0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])
LISTS = {
    4: b"src\0\0a.c\0\1\0\0\0",
    5: b"\1\1\x1f\1\4\0\0\0" + b"\3\1\x08\2\x0f\4\x05\2a.c\0\0\1\0b.h\0\0\1\0",
}


def dwarf(version: int, rows: int) -> bytes:
    header = struct.pack("<BBBbBB", 1, 1, 1, -5, 14, 13) + OPERAND_COUNTS + LISTS[version]
    program = b"\0\x09\2" + struct.pack("<Q", 0x1000) + b"\x13\2\3\3\x7f\4\2\5\1\x08\x09\1\0\1"
    program += b"\x21" * rows + b"\2\1\0\1\1"
    sizes = b"\x08\0" if version == 5 else b""
    unit = struct.pack("<H", version) + sizes + struct.pack("<I", len(header)) + header + program
    return struct.pack("<I", len(unit)) + unit


def make() -> Iterable[bytes]:
    pairs = bytes([2, 1, 0, 127, 4, 128, 255, 0, 6, 250])
    locations = bytes([0x80, 0, 0xD9, 1, 2, 0xE8, 0x43, 1, 0xF1, 4, 0, 1, 2, 0xF8])
    tables = [(0, pairs), (1, pairs), (2, pairs), (3, locations)]
    tables += [(DWARF, dwarf(4, 3)), (DWARF, dwarf(5, 600))]
    return [struct.pack("<Bi", choice, 2) + table for choice, table in tables]
