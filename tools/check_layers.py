"""Fails if a file in src/ includes a layer that its own may not use (see docs/architecture.md), or
if two define one tag, which C notices only once a file includes both."""

import re
import sys
from pathlib import Path

READING = {"base", "target", "host", "native", "runtime"}
SAMPLING = READING | {"source", "profile", "heap"}
EVERYTHING = SAMPLING | {"resolve", "sampler", "format", "ui"}

MAY_INCLUDE: dict[str, set[str]] = {
    "base": set(),
    "target": {"base"},
    "host": {"base", "target"},
    "native": {"base", "target"},
    "vmprof": {"base"},
    "runtime": {"base", "target", "native", "vmprof"},
    "heap": READING | {"profile"},
    "source": READING | {"heap"},
    "profile": {"base"},
    "resolve": SAMPLING,
    "sampler": SAMPLING | {"resolve"},
    "format": {"base", "profile", "vmprof"},
    "push": {"base", "profile", "format"},
    "ui": {"base", "profile"},
    "recorder": EVERYTHING,
    "doctor": EVERYTHING,
    "agent": EVERYTHING | {"recorder"},
    "cli": EVERYTHING | {"recorder", "doctor", "agent"},
}


def faults_in(source: Path) -> list[str]:
    faults = []
    for path in sorted(source.rglob("*.[ch]")):
        layer = path.relative_to(source).parts[0]
        if layer not in MAY_INCLUDE:
            faults.append(f"{path}: '{layer}' is not a layer")
            continue
        for header in re.findall(r'^\s*#\s*include\s*["<](.*)[">]', path.read_text(), re.MULTILINE):
            used = header.split("/")[0]
            is_ours = used in MAY_INCLUDE or ".." in header
            if is_ours and (".." in header or used not in MAY_INCLUDE[layer] | {layer}):
                faults.append(f"{path}: {layer}/ may not include {header}")
    return faults


def clashes_in(source: Path) -> list[str]:
    first: dict[str, Path] = {}
    return [
        f"{path}: {first[tag]} also defines {tag}"
        for path in sorted(source.rglob("*.[ch]"))
        for tag in re.findall(r"^(?:struct|union|enum) (pv_\w+) {", path.read_text(), re.MULTILINE)
        if first.setdefault(tag, path) != path
    ]


if __name__ == "__main__":
    source = Path(sys.argv[1])
    sys.exit("\n".join(faults_in(source) + clashes_in(source)) or None)
