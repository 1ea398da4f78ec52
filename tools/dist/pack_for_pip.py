"""Writes the sdist, or the wheel for a CPU.

Usage: pack_for_pip.py VERSION OUTPUT_DIRECTORY [CPU STATIC_DIRECTORY]

scikit-build-core, which builds from the sdist, would compile a second binary, and Debian 12 lacks
it. A test holds its wheel and this one to the same contents.
"""

import base64
import gzip
import hashlib
import io
import os
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DATE = int(os.environ["SOURCE_DATE_EPOCH"])

# A static program suits the oldest of each. pip knows only the second name before 20.3.
PLATFORMS = {
"x86_64": ["manylinux_2_5", "manylinux1", "musllinux_1_1"],
"aarch64": ["manylinux_2_17", "manylinux2014", "musllinux_1_1"],
}


def sources(folder: str) -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted(name for name in names if (ROOT / name).is_file())


def as_lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def metadata(version: str) -> bytes:
    fields = [
        "Metadata-Version: 2.2",
        f"Name: {PROJECT['name']}",
        f"Version: {version}",
        f"Summary: {PROJECT['description']}",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Classifier: {classifier}" for classifier in PROJECT["classifiers"]),
        "Description-Content-Type: text/markdown",
    ]
    readme: Path = ROOT / PROJECT["readme"]
    return as_lines([*fields, ""]) + readme.read_bytes()


def entry_points() -> bytes:
    lines = []
    for group, entries in PROJECT["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items()), ""]
    return as_lines(lines)


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}"


def write_wheel(version: str, output: Path, cpu: str, static: Path) -> None:
    platforms = [f"{system}_{cpu}" for system in PLATFORMS[cpu]]
    info = f"pitviper-{version}.dist-info"
    program = f"pitviper-{version}.data/scripts/pitviper"
    tags = [f"Tag: py3-none-{platform}" for platform in platforms]
    files = {
        name.removeprefix("python/"): (ROOT / name).read_bytes()
        for name in sources("python/pitviper")
    }
    files |= {
        program: (static / "pitviper").read_bytes(),
        f"{info}/licenses/LICENSE": (ROOT / "LICENSE").read_bytes(),
        f"{info}/licenses/NOTICES.txt": (static / "NOTICES.txt").read_bytes(),
        f"{info}/METADATA": metadata(version),
        f"{info}/WHEEL": as_lines(
            ["Wheel-Version: 1.0", "Generator: pitviper", "Root-Is-Purelib: false", *tags]
        ),
        f"{info}/entry_points.txt": entry_points(),
    }
    records = [record_line(name, content) for name, content in files.items()]
    files[f"{info}/RECORD"] = as_lines([*records, f"{info}/RECORD,,"])

    path = output / f"pitviper-{version}-py3-none-{'.'.join(sorted(platforms))}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            member = zipfile.ZipInfo(name, time.gmtime(DATE)[:6])
            member.external_attr = (0o100755 if name == program else 0o100644) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)


def write_sdist(version: str, output: Path) -> None:
    files = {name: (ROOT / name).read_bytes() for name in sources(".")}
    files["PKG-INFO"] = metadata(version)
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"pitviper-{version}/{name}")
            member.size, member.mtime = len(content), DATE
            member.mode = 0o755 if os.access(ROOT / name, os.X_OK) else 0o644
            archive.addfile(member, io.BytesIO(content))
    (output / f"pitviper-{version}.tar.gz").write_bytes(gzip.compress(plain.getvalue(), mtime=DATE))


if __name__ == "__main__":
    if sys.argv[3:]:
        write_wheel(sys.argv[1], Path(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
    else:
        write_sdist(sys.argv[1], Path(sys.argv[2]))
