"""The images are made by ../capture/heap.py."""

import lzma
from collections.abc import Iterable
from pathlib import Path

HEAPS = Path(__file__).parent / "heaps"


def make() -> Iterable[bytes]:
    for number, path in enumerate(sorted(HEAPS.glob("*.xz"))):
        are_several, shows_keys = number % 2, number // 2 % 2
        yield bytes([are_several, shows_keys]) + lzma.decompress(path.read_bytes())[2:]
