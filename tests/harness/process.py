"""Runs a target program, and hears what it reports about itself."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TARGETS = ROOT / "tests" / "targets"
PITVIPER = Path(os.environ.get("PITVIPER") or ROOT / "build" / "pitviper").resolve()

# By how much to stretch time for an emulated CPU, or for ThreadSanitizer.
SLOWNESS = int(os.environ.get("PITVIPER_SLOWNESS") or 1)
# Only a failure ever waits this long.
PATIENCE = 30 * SLOWNESS


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.002)


def thread_state(tid: int) -> str:
    return Path(f"/proc/{tid}/task/{tid}/stat").read_bytes().rsplit(b") ", 1)[1][:1].decode()


def cpu_seconds(*tids: int) -> float:
    """The CPU time of these threads together."""
    return sum(int(Path(f"/proc/{tid}/schedstat").read_text().split()[0]) for tid in tids) / 1e9


def status_field(pid: int, name: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"\n{name}:")[1].split()[0])


class Target:
    """A process in a session of its own. Each line that it prints is a report, in JSON."""

    def __init__(self, command: Sequence[object], **options: Any) -> None:
        options["env"] = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **options.get("env", {})}
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            **options,
        )
        self.pid = self.process.pid
        self._unread = b""

    def report(self) -> Any:
        assert self.process.stdout
        while b"\n" not in self._unread:
            if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
                raise TimeoutError("the target reported nothing")
            block = self.process.stdout.read(1 << 16)
            if not block:
                raise EOFError(f"the target ended with status {self.process.wait()}")
            self._unread += block
        line, self._unread = self._unread.split(b"\n", 1)
        return json.loads(line)

    def nudge(self) -> None:
        """Lets a target that waits for a line of input go on."""
        assert self.process.stdin
        self.process.stdin.write(b"\n")

    def ask(self) -> Any:
        """Has a busy target report, by SIGUSR1."""
        os.kill(self.pid, signal.SIGUSR1)
        return self.report()

    def __enter__(self) -> Target:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.process.communicate()
