import struct
from collections.abc import Iterable

from fuzz.seeds import SEPARATOR

LOAD, MOVE, DEBUG_INFO = range(3)
NAMES = [b"a name with blanks", b"f", b"py::main:/srv/app.py"]


def record(kind: int, *values: int, name: bytes = b"") -> bytes:
    body = struct.pack(f"<II{len(values)}Q", 7, 7, *values) + name
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


def make() -> Iterable[bytes]:
    lines = [b"0x%x 30 %s\r\n" % (0x1000 + 32 * n, name) for n, name in enumerate(NAMES * 3)]
    records = [struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 0, 0), record(DEBUG_INFO)]
    records += [record(LOAD, 0, 32 * n, 48, n, name=name + b"\0") for n, name in enumerate(NAMES)]
    records += [record(MOVE, 0, 32, 0x2000, 48, 1)]
    for choice, file in enumerate([b"".join(lines), b"".join(records)] * 2):
        yield bytes([choice]) + file[:100] + SEPARATOR + file[100:]
    yield b"\0" + lines[0] + b"10 1 " + b"x" * 4090 + b"\n" + lines[1]
