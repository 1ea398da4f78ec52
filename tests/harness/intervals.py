"""Writes intervals as the agent does, with times and samples that a test chooses."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from pathlib import Path

SECOND = 10**9
RATE = 11

# An application's name, its container and its pod. Only the first is needed.
Source = tuple[str, ...]


def stem_of(end: float) -> str:
    return time.strftime("profile_%Y-%m-%dT%H:%M:%S", time.gmtime(end))


def python_stack(*functions: str) -> str:
    return ";".join(f"{name} (/srv/app.py:{len(name)})_[p]" for name in functions)


def write_interval(
    folder: Path,
    start: float,
    seconds: float,
    counts: Mapping[tuple[Source, str], int],
    rate: int = RATE,
) -> Path:
    """A .col file. `counts` is by source and stack."""
    sources = list(dict.fromkeys(source for source, _ in counts))
    header = {
        "generator": "pitviper",
        "containers": [source[1] for source in sources if source[1:]],
        "metadata": {"hostname": "node1", "run_arguments": {"frequency": rate}},
        "application_metadata": [
            None,
            *(dict(zip(("application", "container_name", "pod"), each)) for each in sources),
        ],
        "profiling_mode": "cpu",
        "pitviper": {
            "engine": "bpf",
            "start_ns": round(start * 1000) * SECOND // 1000,
            "duration_ns": round(seconds * 1000) * SECOND // 1000,
            "samples": sum(counts.values()),
            "losses": {},
        },
    }
    lines = [f"# {json.dumps(header, separators=(',', ':'))}\n"]
    for (source, stack), count in counts.items():
        index, container = sources.index(source) + 1, "".join(source[1:2])
        lines.append(f"{index};{container};python3;appid: {source[0]};{stack} {count}\n")
    folder.mkdir(exist_ok=True)
    path = folder / f"{stem_of(start + seconds)}.col"
    path.write_text("".join(lines))
    return path
