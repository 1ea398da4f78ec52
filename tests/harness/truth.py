"""Judges a profile of targets/alternating.py, in which any mixed stack is impossible."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from .stacks import Stack, names

CHAINS = [[f"{letter}{depth}" for depth in range(1, 5)] for letter in "ab"]

Path = tuple[str, ...]


@dataclass
class Verdict:
    stacks: int  # samples that have one
    mixed: int  # of those, with functions that never call each other
    wrong_line: int  # or with a caller that is not on the line of its call
    paths: Counter[Path]  # samples by their functions, from the first callee on

    def distance(self, other: Verdict) -> float:
        """The share of time that would have to move to turn one profile into the other."""
        paths = self.paths.keys() | other.paths.keys()
        gaps = (self.paths[path] / self.stacks - other.paths[path] / other.stacks for path in paths)
        return sum(abs(gap) for gap in gaps) / 2


def judge(counts: Counter[Stack], call_lines: dict[str, int]) -> Verdict:
    """`call_lines` has the line on which each function is called."""
    verdict = Verdict(0, 0, 0, Counter())
    for stack, count in counts.items():
        if stack[0].name.startswith("["):
            continue
        verdict.stacks += count
        frames = stack[1:]
        path = names(frames)[1:]
        verdict.paths[tuple(path)] += count
        if names(frames)[:1] != ["alternate"] or all(
            path != chain[: len(path)] for chain in CHAINS
        ):
            verdict.mixed += count
        elif any(caller.line != call_lines[callee] for caller, callee in zip(frames, path)):
            verdict.wrong_line += count
    return verdict
