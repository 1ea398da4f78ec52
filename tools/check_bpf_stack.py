"""Holds BPF objects to the kernel's limits on nested calls. Usage: check_bpf_stack.py OBJECT ...

A newer kernel counts more leniently, and each CPU has its own object, so a program can load where
it is tested and be refused elsewhere. This counts as Linux 6.1 does.
"""

from __future__ import annotations

import re
import subprocess
import sys
from dataclasses import dataclass, field

STACK_LIMIT, FRAME_LIMIT, FRAME_STEP = 512, 8, 32
INSTRUCTION_SIZE = 8
SECTION = r"Disassembly of section (?P<section>.*):"
FUNCTION = r"(?P<start>[0-9a-f]+) <(?P<name>(?!LBB).*)>:"
# The second byte tells a call of our own from one of a helper. A relocation may follow.
CALL = r"\s+(?P<index>\d+):\s+85 10 .*call (?P<distance>-?\w+)(\n.*R_BPF_64_32\s+(?P<symbol>\S+))?"
SLOT = r".*(r10 - |= r10\n.* \+= -)(?P<offset>\w+)"
LINE = re.compile(f"^({SECTION}|{FUNCTION}|{CALL}|{SLOT})", re.MULTILINE)

Place = tuple[str, int]


@dataclass
class Function:
    name: str
    size: int = 1
    callees: set[Place | str] = field(default_factory=set)


def callee_of(call: re.Match[str], section: str) -> Place | str:
    after = int(call["distance"], 0) + 1
    if not call["symbol"]:
        return section, int(call["index"]) + after
    return (".text", after) if call["symbol"] == ".text" else call["symbol"]


def read_functions(path: str) -> dict[Place | str, Function]:
    """By name, and by place."""
    functions: dict[Place | str, Function] = {}
    section, current = "", Function("")
    for line in LINE.finditer(subprocess.check_output(["llvm-objdump", "-dr", path], text=True)):
        if line["section"]:
            section = line["section"]
        elif line["name"]:
            place = section, int(line["start"], 16) // INSTRUCTION_SIZE
            current = functions[place] = functions[line["name"]] = Function(line["name"])
        elif line["offset"]:
            current.size = max(current.size, int(line["offset"], 0))
        else:
            current.callees.add(callee_of(line, section))
    return functions


def chains_from(start: Function, functions: dict[Place | str, Function]) -> list[list[Function]]:
    rests = [rest for key in start.callees for rest in chains_from(functions[key], functions)]
    return [[start, *rest] for rest in rests or [[]]]


def faults_in(path: str) -> list[str]:
    functions = read_functions(path)
    entries = [each for key, each in functions.items() if str(key).startswith("pitviper_")]
    faults = [] if entries else [f"{path}: it has no entry point"]
    for chain in (chain for entry in entries for chain in chains_from(entry, functions)):
        size = sum(-(-function.size // FRAME_STEP) * FRAME_STEP for function in chain)
        if size > STACK_LIMIT or len(chain) > FRAME_LIMIT:
            frames = ", ".join(f"{function.name} ({function.size})" for function in chain)
            faults.append(f"{path}: {size} bytes in {len(chain)} frames: {frames}")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults_in(path)) or None)
