"""Reads collapsed stacks."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple


class Frame(NamedTuple):
    name: str
    file: str = ""
    line: int = 0


Stack = tuple[Frame, ...]  # root first


def parse_frame(text: str) -> Frame:
    found = re.fullmatch(r"(.*?) \((?!required\)|\d+ levels\))(.*?)(?::(\d+))?\)", text)
    if not found or text.startswith(("thread (", "process ")):
        return Frame(text)
    return Frame(found[1], found[2], int(found[3] or 0))


def parse_collapsed(text: str) -> Counter[Stack]:
    counts: Counter[Stack] = Counter()
    for line in text.splitlines():
        frames, count = line.rsplit(" ", 1)
        counts[tuple(map(parse_frame, frames.split(";")))] += int(count)
    return counts


def names(stack: Stack) -> list[str]:
    return [frame.name for frame in stack]


def count_with(counts: Counter[Stack], name: str) -> int:
    """How many samples have a frame of this name."""
    return sum(count for stack, count in counts.items() if name in names(stack))
