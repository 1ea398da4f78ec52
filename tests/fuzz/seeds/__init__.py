"""The inputs from which each target starts: the module of its name has `make()`."""

from __future__ import annotations

import importlib
from collections.abc import Iterable

SEPARATOR = b"\n=====\n"


def make(target: str) -> Iterable[bytes]:
    seeds: Iterable[bytes] = importlib.import_module(f"{__name__}.{target}").make()
    return seeds


def with_commands(*files: bytes, choice: int = 0) -> Iterable[bytes]:
    """Each under every action of profile_file.c, which makes the first bytes a command.

    `choice` is one of its other filters: 1 is a range of time, 5 hides native frames, and 7 and 8
    show the values memory_growth and wait.
    """
    actions = [*range(0, 32, 4), 1, 5, 9, 13, 2, 6, 3, 7, 21, 25, 29]
    for number, action in enumerate(actions):
        yield bytes([action, number * 3, choice << 4, number]) + files[number % len(files)]
    for file in files:
        yield bytes(4) + file
