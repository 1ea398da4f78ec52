"""Reads the profile out of an HTML report. web/report/data.js describes it."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from harness.stacks import Frame, Stack


def read_report(path: Path) -> Any:
    [data] = re.findall(r'type="application/json">(.*?)</script>', path.read_text("utf-8"), re.S)
    return json.loads(data)


def sources_of(data: Any) -> dict[str, str]:
    return {file["path"]: file["text"] for file in data["files"] if "text" in file}


def stacks_of(data: Any, table: str = "totals") -> Counter[Stack]:
    """As the raw format would give them, from the totals or from the timeline's cells."""
    stacks: list[Stack] = [(Frame("[no frames]"),)]
    path: list[Frame] = []
    for depth, site in list(zip(data["stacks"]["depth"], data["stacks"]["site"]))[1:]:
        function = data["functions"][data["sites"]["function"][site]]
        path[depth - 1 :] = [
            Frame(function["name"], function["place"], data["sites"]["line"][site])
        ]
        stacks.append(tuple(path))
    counts: Counter[Stack] = Counter()
    for row, count in enumerate(data[table]["count"]):
        total = data["cells"]["total"][row] if table == "cells" else row
        counts[stacks[data["totals"]["stack"][total]]] += count
    return counts
