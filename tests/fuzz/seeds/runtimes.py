"""The images are made by ../capture/runtimes.py."""

import lzma
from collections.abc import Iterable
from pathlib import Path

IMAGES = Path(__file__).parent / "runtime_images"


def make() -> Iterable[bytes]:
    for path in sorted(IMAGES.glob("*.xz")):
        image = lzma.decompress(path.read_bytes())
        for is_moving in 0, 1:
            yield bytes([is_moving]) + image[1:]
