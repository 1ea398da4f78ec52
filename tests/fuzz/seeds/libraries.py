"""Builds libraries of a few kilobytes, and puts the head of library_file.h before them."""

from __future__ import annotations

import struct
import subprocess
import tempfile
from pathlib import Path

from fuzz.seeds import SEPARATOR

SOURCES = Path(__file__).parent / "library"
FRAMES = "frames_x86_64.S"
COMPACT = "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16"
TEXT = 0x600
IS_DELETED, IS_RUNTIME, IS_LINKED = 1, 2, 4


def build(*words: str, compiler: str = "gcc") -> bytes:
    flags = ["-Os", "-shared", "-fPIC", "-nostdlib", f"-ffile-prefix-map={SOURCES}=/src", COMPACT]
    flags += [f"-Wl,-soname,a.so,--section-start=.text={TEXT:x}", f"-DTEXT={TEXT}"]
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "library")
        subprocess.run([compiler, *flags, *words, "-o", library], cwd=SOURCES, check=True)
        return library.read_bytes()


def changed(library: bytes, *words: str, **sections: bytes) -> bytes:
    """By objcopy, which also adds the sections."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {"library": library, **sections}.items():
            Path(folder, name).write_bytes(content)
        added = [f"--add-section=.{name}={name}" for name in sections]
        subprocess.run(["objcopy", *words, *added, "library"], cwd=folder, check=True)
        return Path(folder, "library").read_bytes()


def loaded(
    library: bytes,
    companion: bytes = b"",
    first: int = TEXT,
    stride: int = 6,
    flags: int = 0,
) -> bytes:
    returns = [TEXT + 10] * 28  # after the first call of the frames
    head = struct.pack("<HBBI28H", first, stride, flags, 2**32 - 1, *returns)
    return head + library + SEPARATOR + companion
