"""Reads off a program what cmake/hardening.cmake asks for."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path


def readelf(program: Path, *flags: str) -> str:
    return subprocess.check_output(["readelf", "--wide", *flags, program], text=True)


def assert_linked_hard(program: Path) -> None:
    """What shows even in a stripped, static program of any CPU."""
    headers = readelf(program, "--program-headers", "--dynamic")
    assert re.search(r"\(FLAGS_1\) +Flags: NOW PIE", headers)
    assert "TEXTREL" not in headers
    segments = re.findall(r"^ +(\w+) +(?:0x\w+ +){5}([RWE ]{3})", headers, re.MULTILINE)
    assert ("GNU_STACK", "RW ") in segments
    assert ("GNU_RELRO", "R  ") in segments
    assert ("LOAD", "RWE") not in segments
