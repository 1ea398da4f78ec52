"""Downloads Debian's kernels, which are never installed."""

from __future__ import annotations

import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import sysroot
from harness.interpreters import CACHE

# What a kernel needs to mount a guest's disk, and the tests' file systems. ext4 does not name the
# checksum that it uses.
MODULES = ["crc32c_generic", "ext4", "nvme", "fuse", "overlay"]
MOUNT_DISK = """#!/busybox sh
for module in /*.ko; do /busybox insmod "$module"; done
/busybox mkdir -p /dev /disk
/busybox mount -t devtmpfs devtmpfs /dev
until [ -e /dev/nvme0n1 ]; do /busybox sleep 1; done
/busybox mount -t ext4 /dev/nvme0n1 /disk
exec /busybox switch_root /disk /init "$@"
"""


def image_package(metapackage: str, apt_options: list[str]) -> str:
    command = ["apt-cache", *apt_options, "depends", metapackage]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    found = re.search(r": (linux-image-\S+)", listing)
    if not found:
        sys.exit(f"apt does not offer {metapackage}. This needs Debian 12, and 'apt-get update'.")
    return found[1]


def modules_for(names: list[str], package: Path) -> dict[str, bytes]:
    """In the order of loading. Those that are built in are left out."""
    modules: dict[str, bytes] = {}
    for name in names:
        for file in package.rglob(f"{name}.ko*"):
            module = (
                lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
            )
            needs = re.findall(rb"\0depends=([^\0]*)", module)[0].decode()
            modules |= modules_for(list(filter(None, needs.split(","))), package) | {name: module}
    return modules


def write_initramfs(modules: dict[str, bytes], output: Path) -> None:
    with tempfile.TemporaryDirectory() as name, output.open("wb") as archive:
        folder = Path(name)
        for number, module in enumerate(modules.values()):
            (folder / f"{number:02}.ko").write_bytes(module)
        shutil.copy(sysroot.fetch("guest") / "bin/busybox", folder)
        (folder / "init").write_text(MOUNT_DISK)
        (folder / "init").chmod(0o755)
        subprocess.run(
            "ls | cpio --quiet -o -H newc", shell=True, cwd=folder, stdout=archive, check=True
        )


def initramfs_of(kernel: Path) -> Path:
    """It exists only for arm64. The other kernels need no module."""
    return kernel.with_name(kernel.name.replace("vmlinuz", "initramfs"))


def fetch(metapackage: str) -> Path:
    """The kernel that the metapackage now stands for."""
    options = sysroot.apt_options() if "arm64" in metapackage else []
    package = image_package(metapackage, options)
    kernel = CACHE / "kernels" / package.replace("linux-image", "vmlinuz")
    if kernel.exists():
        return kernel
    kernel.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kernel.parent) as folder:
        download = [
            "apt-get",
            *options,
            "download",
            "-qq",
            "-o",
            "APT::Sandbox::User=root",
            package,
        ]
        subprocess.run(download, cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", next(Path(folder).glob("*.deb")), folder], check=True)
        if "arm64" in package:
            write_initramfs(modules_for(MODULES, Path(folder)), initramfs_of(kernel))
        Path(folder, "boot", kernel.name).rename(kernel)
    return kernel
