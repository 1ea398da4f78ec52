"""Makes the images that seed the heap target. Usage: heap.py SERIES...

An image has a few objects, what lies near their pointers, and the allocators' headers.
"""

import lzma
import struct
import sys
from pathlib import Path

from fuzz.seeds.heap import HEAPS
from harness import interpreters
from harness.process import TARGETS, Target, thread_state, wait_until

SEGMENT = 32 << 20  # of mimalloc
LIST_OF_INTERPRETERS = 0x10000  # an address that is free


class Image:
    def __init__(self, pid: int) -> None:
        self.path = Path(f"/proc/{pid}/mem")
        self.words: dict[int, int] = {}
        self.mappings: list[tuple[int, int, str, str]] = []
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights, *_, name = line.split()
            start, end = (int(word, 16) for word in span.split("-"))
            if rights[0] == "r" and "x" not in rights and not name.startswith("[v"):
                self.mappings.append((start, end, rights, "" if name == "0" else name))

    def read(self, start: int, size: int) -> dict[int, int]:
        for first, end, *_ in self.mappings:
            if first <= start < end:
                start -= start % 8
                with self.path.open("rb", buffering=0) as memory:
                    memory.seek(start)
                    data = memory.read(min(size, end - start))
                return dict(zip(range(start, end, 8), memoryview(data).cast("Q")))
        return {}

    def copy(self, start: int, *sizes: int) -> None:
        """Each further size is for what the words before point to."""
        words = self.read(start, sizes[0])
        self.words.update(words)
        for value in set(words.values()) if sizes[1:] else ():
            self.copy(value, *sizes[1:])

    def copy_headers(self) -> None:
        for start, end, _, name in self.mappings:
            pages = {address & -4096 for address in self.words if start <= address < end}
            for page in pages if not name else ():
                self.copy(page, 48)
                self.copy(page & -16384, 48)
            for segment in {page & -SEGMENT for page in pages} if end - start > SEGMENT else ():
                self.copy(segment, 32 << 10)
            while name == "[heap]" and start < end:
                self.copy(start, 16)
                start += self.words[start + 8] & -8

    def maps(self) -> bytes:
        lines = [f"{LIST_OF_INTERPRETERS:x}-{LIST_OF_INTERPRETERS + 4096:x} r--p 0 0:0 1 /list"]
        for start, end, rights, name in self.mappings:
            used = [address for address in self.words if start <= address < end]
            inode, path = (1, f"/{Path(name).name}") if name.startswith("/") else (0, "")
            if used and end - start > SEGMENT:
                start, end = min(used) & -SEGMENT, (max(used) & -SEGMENT) + SEGMENT
            if used:
                lines += [f"{start:x}-{end:x} {rights} 0 0:0 {inode} {path}", "Rss: 4 kB"]
        return "\n".join([*lines, "Swap: 4 kB", "Shared_Dirty: 4 kB", ""]).encode()


def capture(series: str) -> None:
    python = interpreters.series(series)
    if not python:
        sys.exit(f"Python {series} is not installed; see tools/install-matrix")
    with Target(["env", "-i", python.path, "-S", "small.py"], cwd=TARGETS / "heap") as target:
        facts = target.report()
        wait_until(lambda: thread_state(target.pid) == "S", "the scene sleeps")
        image = Image(target.pid)
        for address, is_type in facts["objects"]:
            image.copy(address - 32, 32)
            image.copy(address, *((960, 88) if is_type else (240, 304)))
        image.copy(facts["modules"], 64, 176)
        image.copy(facts["thread"], 280, 256 if python.version >= (3, 11) else 480, 256, 64)
        wanted = facts["modules"], facts["thread"]
        interpreter = image.read(facts["interpreter"], 1 << 16).items()
        image.words.update({address: value for address, value in interpreter if value in wanted})
        libc = next(start for start, _, r, name in image.mappings if "/libc." in name and "w" in r)
        image.copy(libc, 8192)
        image.copy_headers()
        maps = image.maps()
    image.words[LIST_OF_INTERPRETERS] = facts["interpreter"]
    version = python.version[1] + 16 * python.free_threaded
    head = struct.pack("<2xHIQQ64x", len(maps), version, LIST_OF_INTERPRETERS, libc)
    # Nothing is to be kept of where the files were.
    paths = f"{python.path} {TARGETS}".encode()
    for address, value in image.words.items():
        if value.to_bytes(8, "little")[:6] in paths:
            image.words[address] = int.from_bytes(b"x" * 8, "little")
    words = b"".join(struct.pack("<QQ", *word) for word in sorted(image.words.items()) if word[1])
    HEAPS.mkdir(exist_ok=True)
    (HEAPS / f"{series}.xz").write_bytes(lzma.compress(head + maps + words))


for argument in sys.argv[1:]:
    capture(argument)
