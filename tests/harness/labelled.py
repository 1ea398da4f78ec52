"""Reads the labels of samples from the `stacks` format, and compares them with their stacks."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Total:
    functions: list[str]  # from the root on
    labels: dict[str, str]
    samples: int


class Profile:
    def __init__(self, path: Path) -> None:
        data = json.loads(path.read_text())
        self.losses: Counter[str] = Counter(data["stats"]["losses"])
        self.totals = []
        for total in data["totals"]:
            functions, stack = [], total["stack"]
            while stack:
                functions.append(data["frames"][data["stacks"][stack]["frame"]]["name"])
                stack = data["stacks"][stack]["caller"]
            labels = data["label_sets"][total.get("labels", 0)]
            pairs = {label["key"]: label["value"] for label in labels}
            self.totals.append(Total(functions[::-1], pairs, total["samples"]))

    def values(self, key: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for total in self.totals:
            if key in total.labels:
                counts[total.labels[key]] += total.samples
        return counts

    def compare(self, key: str, expect: Callable[[str], str | None]) -> Comparison:
        """`expect` gives the value that a function in the stack calls for, if it calls for one."""
        result = Comparison()
        for total in self.totals:
            expected = next(filter(None, map(expect, total.functions)), None)
            found = total.labels.get(key)
            if expected and found == expected:
                result.right += total.samples
            elif expected and found:
                result.wrong[expected, found] += total.samples
            elif expected:
                result.missing[expected] += total.samples
        return result


@dataclass
class Comparison:
    right: int = 0
    wrong: Counter[tuple[str, str]] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)


def by_page(pattern: str) -> Callable[[str], str | None]:
    """What the function `page_N` of targets/labelled.py calls for: the pattern, with N."""
    return lambda name: pattern.format(name[5:]) if re.fullmatch(r"page_\d+", name) else None
