"""Boots kernels in QEMU and runs tests on them. Usage: run_guests.py [GUEST ...] [-- COMMAND]

A command is run instead of the tests. $PYTEST_ADDOPTS goes to each guest's pytest.
See docs/kernels.md.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import disk
import kernels
from harness.process import PITVIPER, ROOT

ENGINE_TESTS = ("test_bpf.py", "test_bpf_refusals.py", "test_doctor.py")
# They hold samples against time, which emulation distorts.
LEFT_OUT = (
    "test_bpf.py::test_engines_agree_on_a_profile",
    "test_bpf.py::test_reader_that_stalls",
    "test_bpf.py::test_samples_follow_time",
    "test_bpf.py::test_threads_of_a_millisecond_get_their_share",
    "test_bpf.py::test_wall_mode_counts_a_moment_once",
)
# Last, as some of the settings that it makes hold until the guest ends.
SETTINGS_TESTS = "in_guest.py"
TIME_LIMIT = 1800


@dataclass(frozen=True)
class Guest:
    metapackage: str
    address_bits: int = 48
    tests: tuple[str, ...] = ENGINE_TESTS

    def test_command(self) -> list[str]:
        files = [f"tests/integration/{name}" for name in (*self.tests, SETTINGS_TESTS)]
        left_out = [f"--deselect=tests/integration/{name}" for name in LEFT_OUT]
        return ["python3", "-B", "-m", "pytest", "--color=no", *left_out, *files]


GUESTS = {
    "6.1": Guest("linux-image-cloud-amd64"),
    "6.1-la57": Guest("linux-image-cloud-amd64", address_bits=57),
    "6.12": Guest("linux-image-6.12-cloud-amd64"),
    "quick": Guest("linux-image-cloud-amd64", address_bits=57, tests=()),
}
DEFAULT_GUESTS = ["6.1", "6.1-la57", "6.12"]


def kernel_arguments(guest: Guest, pythons: list[Path], command: list[str]) -> str:
    """The kernel gives init the settings that it does not know, and the words after "--"."""
    environment = {
        "PROJECT": ROOT,
        "PITVIPER": PITVIPER,
        "PITVIPER_GUEST_ADDRESS_BITS": guest.address_bits,
        "PITVIPER_PYTHONS": " ".join(map(str, pythons)),
        "PYTEST_ADDOPTS": os.environ.get("PYTEST_ADDOPTS", ""),
        "CI": os.environ.get("CI", ""),
    }
    return " ".join(
        [
            "root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 loglevel=3 panic=-1",
            *(f'{name}="{value}"' for name, value in environment.items()),
            "--",
            *(f'"{word}"' for word in command),
        ]
    )


def passes(guest: Guest, image: Path, arguments: str) -> bool:
    status = image.with_name("status")
    status.write_text("")
    options = {
        "-accel": "tcg",
        "-cpu": "max,+la57" if guest.address_bits == 57 else "max,-la57",
        "-smp": "2",
        "-m": "2G",
        "-nic": "none",
        "-display": "none",
        "-kernel": str(kernels.fetch(guest.metapackage)),
        "-append": arguments,
        "-drive": f"file={image},format=raw,if=none,id=root,snapshot=on",
        "-device": "nvme,drive=root,serial=root",
    }
    command = ["qemu-system-x86_64", "-nodefaults", "-no-reboot"]
    command += [word for option in options.items() for word in option]
    command += ["-serial", "stdio", "-serial", f"file:{status}"]
    subprocess.run(command, stdin=subprocess.DEVNULL, timeout=TIME_LIMIT, check=True)
    return status.read_text().strip() == "0"


def main(words: list[str]) -> int:
    split = words.index("--") if "--" in words else len(words)
    names, command = words[:split] or DEFAULT_GUESTS, words[split + 1 :]
    if not set(names) <= set(GUESTS):
        sys.exit(f"The guests are: {', '.join(GUESTS)}")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, "disk")
        pythons = disk.build(image)
        for name in names:
            guest, start = GUESTS[name], time.monotonic()
            arguments = kernel_arguments(guest, pythons, command or guest.test_command())
            results[name] = passes(guest, image, arguments), time.monotonic() - start
    for name, (passed, seconds) in results.items():
        print(f"{name}: {'passed' if passed else 'FAILED'} in {seconds:.0f} s")
    return 0 if all(passed for passed, _ in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
