"""The images are made by ../capture/capture.py."""

import lzma
from collections.abc import Iterable
from pathlib import Path

IMAGES = Path(__file__).parent / "images"


def make() -> Iterable[bytes]:
    for number, path in enumerate(sorted(IMAGES.glob("*.xz"))):
        image = lzma.decompress(path.read_bytes())
        for is_moving, is_dumped in (0, 0), (1, 0), (number % 2, 1):
            yield bytes([is_moving, is_dumped]) + image[2:]
