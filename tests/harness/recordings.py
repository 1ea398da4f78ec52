"""Makes recordings from docs/reference/recording.md alone, with none of pitviper's code."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable

SIGNATURE = b"\x89pitviper\r\n\x1a"
STRING, FRAME, STACK, PROCESS, THREAD, SAMPLES, TOTAL = range(1, 8)
RUN, PROGRESS, LOSS, END = range(10, 14)
ACTIVE, HOLDS_GIL, CHARGED, SUSPENDED = 1, 2, 8, 16
PYTHON, NATIVE, KERNEL, MARKER = range(4)
SECOND = 10**9


def number(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def signed(value: int) -> int:
    return 2 * value if value >= 0 else -2 * value - 1


def record(kind: int, *fields: int | bytes) -> bytes:
    body = b"".join(number(f) if isinstance(f, int) else number(len(f)) + f for f in fields)
    return number(kind) + number(len(body)) + body


def zstd_frame(content: bytes) -> bytes:
    """In stored blocks, which need no compressor (RFC 8878)."""
    block_size = 1 << 17
    frame = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(content))
    for start in range(0, len(content), block_size):
        block = content[start : start + block_size]
        is_last = start + block_size >= len(content)
        frame += (len(block) << 3 | is_last).to_bytes(3, "little") + block
    return frame


def file_of(frames: Iterable[bytes], version: int = 1) -> bytes:
    parts = [SIGNATURE + struct.pack("<I", version)]
    checksum = zlib.crc32(parts[0])
    for frame in frames:
        checksum = zlib.crc32(frame, checksum)
        parts += [struct.pack("<II", len(frame), checksum), frame]
    return b"".join(parts)


class Builder:
    """`extra` fields, as a later pitviper might add them, end each record."""

    def __init__(
        self,
        mode: str = "wall",
        rate: int = 100,
        extra: tuple[int, ...] = (),
        started: int = 1700000000 * SECOND,
    ) -> None:
        self.rate, self.extra = rate, extra
        self.records: list[bytes] = []
        self.strings = {"": 0}
        self.frames: dict[str, int] = {}
        self.stacks: dict[tuple[int, int], int] = {}
        self.process_count = self.thread_count = self.ticks = 0
        command, engine = self.string("app"), self.string("remote")
        self.add(RUN, command, engine, 0, 0, mode.encode(), rate, signed(started), 0, 0)

    def add(self, kind: int, *fields: int | bytes) -> None:
        self.records.append(record(kind, *fields, *self.extra))

    def string(self, text: str) -> int:
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.add(STRING, text.encode())
        return self.strings[text]

    def frame(self, text: str) -> int:
        """Python is "name:line", native code "name@library", and a marker "[name]"."""
        if text not in self.frames:
            self.frames[text] = len(self.frames)
            if text.startswith("["):
                self.add(FRAME, self.string(text), 0, 0, 0, 0, 0, 0, MARKER, 0)
            elif "@" in text:
                name, library = text.split("@")
                kind = KERNEL if library == "kernel" else NATIVE
                self.add(FRAME, self.string(name), 0, 0, self.string(library), 0, 0, 0, kind, 0)
            else:
                name, line = text.split(":")
                names = self.string(name), self.string("/srv/app.py"), self.string("app.py")
                self.add(FRAME, *names, 0, 0, signed(int(line)), signed(1), PYTHON, 0)
        return self.frames[text]

    def stack(self, frames: str) -> int:
        """From the root, parted by semicolons."""
        stack = 0
        for frame in map(self.frame, frames.split(";")):
            if (stack, frame) not in self.stacks:
                self.stacks[stack, frame] = len(self.stacks) + 1
                self.add(STACK, len(self.stacks) - stack, frame)
            stack = self.stacks[stack, frame]
        return stack

    def process(self, pid: int, command: str, parent: int = -1, **tags: str) -> int:
        pairs: list[int | bytes] = []
        for name, value in tags.items():
            pairs += [name.encode(), self.string(value)]
        facts = signed(pid), parent + 1, self.string(command), 0, 0
        self.add(PROCESS, self.process_count, *facts, len(tags), *pairs)
        self.process_count += 1
        return self.process_count - 1

    def thread(self, process: int, tid: int, name: str) -> int:
        self.add(THREAD, self.thread_count, process, signed(tid), 0, self.string(name), 0, 0)
        self.thread_count += 1
        return self.thread_count - 1

    def run(self, ticks: int, *activities: tuple[int, str, int]) -> None:
        """At each tick, every (thread, frames, state) is sampled."""
        rows = [(thread, self.stack(frames), state) for thread, frames, state in activities]
        period = SECOND // self.rate
        steps = [self.ticks * period] + [period] * (ticks - 1)
        times = b"".join(number(signed(step)) + bytes(len(rows) - 1) for step in steps)
        columns = [b"".join(map(number, column)) * ticks for column in zip(*rows)]
        count = ticks * len(rows)
        self.add(SAMPLES, count, times, *columns, bytes(count), bytes(count))
        self.ticks += ticks

    def finish(self, version: int = 1) -> bytes:
        self.add(PROGRESS, self.ticks * SECOND // self.rate, self.ticks)
        self.add(END)
        return file_of([zstd_frame(b"".join(self.records))], version)
