"""Boots kernels in QEMU and runs tests on them. Usage: run_guests.py [GUEST ...] [-- COMMAND]

A command is run instead of the tests. $PYTEST_ADDOPTS goes to each guest's pytest.
See docs/development/testing.md.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import disk
import disk_arm64
import kernels
from harness.process import PITVIPER, ROOT

ENGINE_TESTS = ("test_bpf.py", "test_bpf_refusals.py", "test_doctor.py", "test_wakers.py")
# They hold samples against time, which emulation distorts.
LEFT_OUT = (
    "test_bpf.py::test_engines_agree_on_a_profile",
    "test_bpf.py::test_reader_that_stalls",
    "test_bpf.py::test_samples_follow_time",
    "test_bpf.py::test_threads_of_a_millisecond_get_their_share",
    "test_bpf.py::test_wall_mode_counts_a_moment_once",
    "test_wakers.py::test_waits_shorter_than_a_period",
    # The guest has no browser.
    "test_wakers.py::test_report_has_a_tab",
)
# Last, as some of the settings that it makes hold until the guest ends.
SETTINGS_TESTS = "in_guest.py"
ARM64_TESTS = (
    *sorted(path.name for path in ROOT.glob("tests/integration/test_*.py")),
    "on_aarch64.py",
)


@dataclass(frozen=True)
class Machine:
    emulator: tuple[str, ...]
    console: str
    status_port: str
    pitviper: Path
    build_disk: Callable[[Path], list[Path]]
    slowness: int  # stretches every time limit
    settings: str = ""  # for the kernel


X86_64 = Machine(
    ("qemu-system-x86_64", "-serial", "stdio", "-serial", "chardev:status"),
    "ttyS0",
    "ttyS1",
    PITVIPER,
    disk.build,
    slowness=1,
)
ARM64 = Machine(
    (
        "qemu-system-aarch64",
        "-machine",
        "virt,gic-version=3",
        "-serial",
        "stdio",
        "-device",
        "pci-serial,chardev=status",
    ),
    "ttyAMA0",
    "ttyS0",
    disk_arm64.BUILD / "pitviper",
    disk_arm64.build,
    slowness=8,
    settings="mitigations=off kpti=0",  # else each system call flushes what QEMU has cached
)
# The architecture's own cipher for pointer authentication is many times slower to emulate.
ARM64_CPU = "max,pauth-impdef=on,sve128=on,sme=off"
TIME_LIMIT = 1800


@dataclass(frozen=True)
class Guest:
    metapackage: str
    cpu: str = "max,-la57"
    address_bits: int = 48
    tests: tuple[str, ...] = ENGINE_TESTS
    machine: Machine = X86_64

    def test_command(self) -> list[str]:
        files = [f"tests/integration/{name}" for name in (*self.tests, SETTINGS_TESTS)]
        names = () if self.machine is ARM64 else LEFT_OUT
        left_out = [f"--deselect=tests/integration/{name}" for name in names]
        return ["python3", "-B", "-m", "pytest", "--color=no", *left_out, *files]


GUESTS = {
    "6.1": Guest("linux-image-cloud-amd64"),
    "6.1-la57": Guest("linux-image-cloud-amd64", "max,+la57", 57),
    "6.12": Guest("linux-image-6.12-cloud-amd64"),
    "quick": Guest("linux-image-cloud-amd64", "max,+la57", 57, tests=()),
    "arm64": Guest("linux-image-cloud-arm64", ARM64_CPU, 48, ARM64_TESTS, ARM64),
    "arm64-16k": Guest("linux-image-6.12-arm64-16k", ARM64_CPU, 52, ARM64_TESTS, ARM64),
}
DEFAULT_GUESTS = ["6.1", "6.1-la57", "6.12"]


def job_script(guest: Guest, pythons: list[Path], command: list[str]) -> str:
    """For init. The kernel's command line would cut it short without a word."""
    machine = guest.machine
    environment = {
        "STATUS_PORT": machine.status_port,
        "PITVIPER_SLOWNESS": machine.slowness,
        "PITVIPER_SERIES": os.environ.get("PITVIPER_SERIES", ""),
        "CK_TIMEOUT_MULTIPLIER": machine.slowness,
        "PROJECT": ROOT,
        "PITVIPER": machine.pitviper,
        "PITVIPER_PYTHONS": " ".join(map(str, pythons)),
        "PYTEST_ADDOPTS": os.environ.get("PYTEST_ADDOPTS", ""),
        "CI": os.environ.get("CI", ""),
    }
    settings = [f"{name}={value}" for name, value in environment.items()]
    return f"export {shlex.join(settings)}\nset -- {shlex.join(command)}\n"


def passes(guest: Guest, image: Path) -> bool:
    status = image.with_name("status")
    status.write_text("")
    kernel = kernels.fetch(guest.metapackage)
    options = {
        "-accel": "tcg",
        "-cpu": guest.cpu,
        "-smp": "2",
        "-m": "4G",
        "-nic": "none",
        "-display": "none",
        "-kernel": str(kernel),
        "-append": "root=/dev/nvme0n1 rootwait rw init=/init loglevel=3 panic=-1 "
        f"console={guest.machine.console} {guest.machine.settings} "
        # By this, tests that change a kernel's settings know that they are in a guest.
        f"PITVIPER_GUEST_ADDRESS_BITS={guest.address_bits}",
        "-drive": f"file={image},format=raw,if=none,id=root,snapshot=on",
        "-device": "nvme,drive=root,serial=root",
        "-chardev": f"file,id=status,path={status}",
    }
    if kernels.initramfs_of(kernel).exists():
        options["-initrd"] = str(kernels.initramfs_of(kernel))
    command = [*guest.machine.emulator, "-nodefaults", "-no-reboot"]
    command += [word for option in options.items() for word in option]
    subprocess.run(
        command, stdin=subprocess.DEVNULL, timeout=TIME_LIMIT * guest.machine.slowness, check=True
    )
    return status.read_text().strip() == "0"


def main(words: list[str]) -> int:
    split = words.index("--") if "--" in words else len(words)
    names, command = words[:split] or DEFAULT_GUESTS, words[split + 1 :]
    if not set(names) <= set(GUESTS):
        sys.exit(f"The guests are: {', '.join(GUESTS)}")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        pythons: dict[Path, list[Path]] = {}
        for name in names:
            guest = GUESTS[name]
            image = Path(folder, guest.machine.emulator[0])
            if image not in pythons:
                pythons[image] = guest.machine.build_disk(image)
            start = time.monotonic()
            disk.set_job(image, job_script(guest, pythons[image], command or guest.test_command()))
            results[name] = passes(guest, image), time.monotonic() - start
    for name, (passed, seconds) in results.items():
        print(f"{name}: {'passed' if passed else 'FAILED'} in {seconds:.0f} s")
    return 0 if all(passed for passed, _ in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
