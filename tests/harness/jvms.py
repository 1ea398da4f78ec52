"""Builds and starts the Java programs of targets/java."""

from __future__ import annotations

import functools
import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.process import TARGETS
from harness.stacks import Frame

SOURCES = TARGETS / "java"
MATRIX = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pitviper" / "jdks"
QUICKLY = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-J-XX:-UsePerfData"]


@dataclass(frozen=True)
class Jdk:
    home: Path

    @functools.cached_property
    def release(self) -> int:
        command = [str(self.tool("java")), "-version"]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        found = re.search(r'version "(?:1\.)?(\d+)', said)
        assert found
        return int(found[1])

    def tool(self, name: str) -> Path:
        return self.home / "bin" / name

    def build(self, folder: Path) -> None:
        sources = sorted(SOURCES.rglob("*.java"))
        command = [self.tool("javac"), *QUICKLY, "-nowarn", "-d", folder, *sources]
        subprocess.run([str(word) for word in command], check=True, capture_output=True)
        include = self.home / "include"
        flags = ["-O2", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux"]
        library = folder / "libcrunch.so"
        subprocess.run(["cc", *flags, "-o", library, SOURCES / "crunch.c"], check=True)

    def command(self, folder: Path, program: str, *flags: object) -> list[object]:
        """`folder` has what was built."""
        java = [self.tool("java"), "-XX:-UsePerfData", "-Xmx64m", *flags, "-cp", folder]
        return [*java, f"com.shop.{program}", folder / "libcrunch.so"]


def system() -> Jdk | None:
    javac = shutil.which("javac")
    return Jdk(Path(javac).resolve().parents[1]) if javac else None


def of_release(release: int) -> Jdk | None:
    """From the matrix, or else the system's."""
    homes = [MATRIX / str(release) / "lib" / "jvm", MATRIX / str(release)]
    found = [Jdk(home) for home in homes if (home / "bin" / "javac").exists()] + [system()]
    return next((jdk for jdk in found if jdk and jdk.release == release), None)


def is_java(frame: Frame) -> bool:
    return frame.file.endswith((".java", ".class"))


def write_input_for_javac(folder: Path, classes: int) -> Path:
    """Each class takes it a few hundredths of a second, in inferring types."""
    body = (
        "Map<String, List<Integer>> f(List<String> a) { return a.stream().collect("
        "Collectors.groupingBy(s -> s + 1, Collectors.mapping(String::length, "
        "Collectors.toList()))); }"
    )
    lines = [f"class C{i} {{ {body} }}\n" for i in range(classes)]
    path = folder / "Input.java"
    path.write_text("import java.util.*; import java.util.stream.*;\n" + "".join(lines))
    return path


def static_field(pid: int, type_name: str, field: str) -> int:
    """Its address in a running VM, from the table of VMStructs."""
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    first = next(line for line in maps if line.endswith("/libjvm.so"))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", first.split()[-1]], text=True)
    found = re.search(r"(\w+) . gHotSpotVMStructs\b", symbols)
    assert found
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:

        def read(address: int, size: int) -> bytes:
            return os.pread(memory.fileno(), size, address)

        (row,) = struct.unpack("Q", read(int(first.split("-")[0], 16) + int(found[1], 16), 8))
        while True:
            *names, address = struct.unpack("QQ24xQ", read(row, 48))
            if [read(name, 64).split(b"\0")[0].decode() for name in names] == [type_name, field]:
                return int(address)
            row += 48
