"""Unpacks Debian's arm64 packages into the cache. Usage: sysroot.py build|guest

It prints the folder. apt is given a state of its own, so this machine's packages stay as they are
and root is not needed. No package's scripts are run. To take newer packages, remove the folder.
"""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pitviper" / "arm64"

LIBRARIES = """libc6-dev libbpf-dev libcurl4-openssl-dev libdw-dev libelf-dev libiberty-dev
    libjansson-dev liblzma-dev libminizip-dev libncurses-dev libxxhash-dev libzstd-dev zlib1g-dev"""
FOR_UNIT_TESTS = "check musl-dev libpython3-dev"
# What a Debian always has, or the tests take for granted.
SYSTEM = """base-files base-passwd bash bsdutils busybox-static coreutils dash diffutils findutils
    gcc git grep gzip libc-bin make mawk mount ncurses-base procps python3-venv sed tar tzdata"""
# Debian has none for arm64, or its tests are about neither the CPU nor the kernel.
LEFT_OUT = {"runsc", "golang-go", "golang-github-google-pprof-dev"}


def packages_for(purpose: str) -> list[str]:
    packages = f"{LIBRARIES} {FOR_UNIT_TESTS}".split()
    if purpose == "guest":
        installer = Path(__file__).parents[1] / "install-packages"
        of_tests = subprocess.check_output([installer, "--list", "test"], text=True).split()
        packages += SYSTEM.split() + [name for name in of_tests if name not in LEFT_OUT]
    return packages


@functools.cache
def apt_options() -> list[str]:
    """For apt-get and apt-cache, with fresh lists of the packages."""
    state = HOME / "apt"
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "APT::Sandbox::User": "root",
        "Dir::Cache": state,
        "Dir::State": state,
        "Dir::State::status": os.devnull,
        "Debug::NoLocking": "true",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    subprocess.run(["apt-get", *options, "update", "-qq"], stdout=sys.stderr, check=True)
    return options


def unpack(package: Path, root: Path) -> None:
    """Also enters it in a database that `dpkg-query --root` can read."""
    script = 'dpkg-deb --fsys-tarfile "$0" | tar -xv --keep-directory-symlink -C "$1"'
    names = subprocess.check_output(["sh", "-c", script, package, root], text=True).splitlines()
    fields = ["Package", "Source", "Version", "Architecture", "Maintainer", "Description"]
    entry = subprocess.check_output(["dpkg-deb", "--field", package, *fields], text=True)
    with (root / "var/lib/dpkg/status").open("a") as status:
        status.write(f"{entry}Status: install ok installed\n\n")
    listing = "".join(f"{name[1:].rstrip('/') or '/.'}\n" for name in names)
    (root / f"var/lib/dpkg/info/{entry.split()[1]}.list").write_text(listing)


def keep_links_inside(root: Path) -> None:
    for folder, _, names in os.walk(root):
        for link in filter(Path.is_symlink, (Path(folder, name) for name in names)):
            target = link.readlink()
            if target.is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(root / target.relative_to("/"), folder))


def fill(root: Path, packages: list[str], downloads: Path) -> None:
    (downloads / "partial").mkdir(parents=True)
    command = ["apt-get", *apt_options(), f"-oDir::Cache::archives={downloads}", "install", "-qq"]
    command += ["--download-only", "--no-install-recommends", *packages]
    subprocess.run(command, stdout=sys.stderr, check=True)
    (root / "var/lib/dpkg/info").mkdir(parents=True)
    for name in ("bin", "lib", "sbin"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    for package in sorted(downloads.glob("*.deb")):
        unpack(package, root)
    keep_links_inside(root)


def fetch(purpose: str) -> Path:
    root, packages = HOME / purpose, packages_for(purpose)
    asked_for = root / "packages"
    if asked_for.exists() and asked_for.read_text().split() == packages:
        return root
    print(f"Unpacking Debian's arm64 packages into {root}", file=sys.stderr)
    HOME.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=HOME) as folder:
        fill(Path(folder, "root"), packages, Path(folder, "downloads"))
        shutil.rmtree(root, ignore_errors=True)
        Path(folder, "root").rename(root)
    asked_for.write_text("\n".join(packages))
    return root


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in ("build", "guest"):
        sys.exit(__doc__)
    print(fetch(sys.argv[1]))
