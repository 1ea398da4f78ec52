"""Downloads Debian's kernels, which are never installed."""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.interpreters import CACHE


def image_package(metapackage: str) -> str:
    command = ["apt-cache", "depends", metapackage]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    found = re.search(r": (linux-image-\S+)", listing)
    if not found:
        sys.exit(f"apt does not offer {metapackage}. This needs Debian 12, and 'apt-get update'.")
    return found[1]


def fetch(metapackage: str) -> Path:
    """The kernel that the metapackage now stands for."""
    package = image_package(metapackage)
    kernel = CACHE / "kernels" / package.replace("linux-image", "vmlinuz")
    if kernel.exists():
        return kernel
    kernel.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kernel.parent) as folder:
        download = ["apt-get", "download", "-qq", "-o", "APT::Sandbox::User=root", package]
        subprocess.run(download, cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", next(Path(folder).glob("*.deb")), folder], check=True)
        Path(folder, "boot", kernel.name).rename(kernel)
    return kernel
