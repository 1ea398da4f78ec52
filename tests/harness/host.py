"""A PID namespace that stands for a host, so that the agent sees only what a test has started."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.process import PATIENCE, PITVIPER, Target, wait_until

NEW_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def child_of(pid: int) -> int:
    children = Path(f"/proc/{pid}/task/{pid}/children")
    wait_until(children.read_text, f"process {pid} has a child")
    return int(children.read_text().split()[0])


def status_of(pid: int, key: str) -> list[str]:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1:] for line in lines if line.startswith(f"{key}:"))


@dataclass(frozen=True)
class Line:
    """Of a .col file."""

    application: int
    container: str
    name: str
    frames: tuple[str, ...]

    def has(self, function: str) -> bool:
        return any(frame.split(" (")[0].split("_[")[0] == function for frame in self.frames)


class Interval:
    """A .col file."""

    def __init__(self, path: Path) -> None:
        first, *rest = path.read_text(encoding="utf-8").splitlines()
        assert first.startswith("# ")
        self.header = json.loads(first[2:])
        self.counters = self.header["pitviper"]
        self.lines: Counter[Line] = Counter()
        for text in rest:
            stack, count = text.rsplit(" ", 1)
            index, container, name, *frames = stack.split(";")
            assert int(index) < len(self.header["application_metadata"])
            self.lines[Line(int(index), container, name, tuple(frames))] += int(count)
        assert sum(self.lines.values()) == self.counters["samples"]


class Guest(Target):
    """A process on the host. `pid` is its id as seen from outside."""

    def __init__(self, host: Host, command: tuple[object, ...], **options: Any) -> None:
        super().__init__([*host.entrance, *command], **options)

    def find(self) -> Guest:
        self.pid = child_of(self.process.pid)
        return self

    @property
    def host_pid(self) -> int:
        return int(status_of(self.pid, "NSpid")[len(status_of(os.getpid(), "NSpid"))])


class Agent:
    """Once this is made, it is sampling."""

    def __init__(self, guest: Guest, folder: Path) -> None:
        assert guest.process.stderr
        self.process, self.errors = guest.process, guest.process.stderr
        self.folder = folder
        self.log = ""
        self.await_log("sampling at")
        self.pid = guest.find().pid

    def await_log(self, text: str) -> None:
        """Reads on to the next line that has the text."""
        for line in self.errors:
            self.log += line.decode()
            if text in line.decode():
                return
        raise EOFError(f"the agent ended without saying '{text}':\n{self.log}")

    def wait(self, status: int = 0) -> None:
        self.log += self.errors.read().decode()
        assert self.process.wait(PATIENCE) == status, self.log

    def stop(self, status: int = 0) -> None:
        os.kill(self.pid, signal.SIGTERM)
        self.wait(status)

    def intervals(self) -> list[Interval]:
        return [Interval(path) for path in sorted(self.folder.glob("profile_*.col"))]

    def lines(self, keep: Callable[[Line], object] = bool) -> Counter[Line]:
        """Of all intervals."""
        lines = sum((interval.lines for interval in self.intervals()), Counter[Line]())
        return Counter({line: count for line, count in lines.items() if keep(line)})

    def count(self, name: str, function: str | None = None) -> int:
        return self.lines(lambda x: x.name == name and (not function or x.has(function))).total()


class Host:
    """All that was started on it ends with it."""

    def __init__(self) -> None:
        self._exits = contextlib.ExitStack()
        # It prints once /proc is mounted, and then collects orphans.
        init = ["sh", "-c", "echo 0; read line"]
        holder = self._exits.enter_context(Target([*NEW_NAMESPACE, *init]))
        holder.report()
        self.init = child_of(holder.pid)
        self.entrance = ["nsenter", "--target", self.init, "--pid", "--mount", f"--wd={Path.cwd()}"]

    def start(self, *command: object, **options: Any) -> Guest:
        guest = Guest(self, command, **options)
        self._exits.callback(Host._end, guest)
        return guest

    @staticmethod
    def _end(guest: Guest) -> None:
        """Its nsenter is left to collect it: the namespace cannot end while it is a zombie."""
        if guest.process.poll() is None:
            with contextlib.suppress(OSError):
                for child in Path(f"/proc/{guest.process.pid}/task").glob("*/children"):
                    for pid in child.read_text().split():
                        os.kill(int(pid), signal.SIGKILL)
        guest.process.wait(PATIENCE)
        for stream in (guest.process.stdin, guest.process.stdout, guest.process.stderr):
            if stream:
                stream.close()

    def run(self, *command: object, **options: Any) -> subprocess.CompletedProcess[str]:
        words = [str(word) for word in (*self.entrance, *command)]
        options = {"timeout": PATIENCE, "check": True, **options}
        return subprocess.run(words, capture_output=True, encoding="utf-8", **options)  # noqa: PLW1510

    def start_agent(
        self,
        folder: Path,
        *flags: object,
        prefix: tuple[object, ...] = (),
        program: Path = PITVIPER,
    ) -> Agent:
        command = (*prefix, program, "agent", "-o", folder, *flags)
        return Agent(self.start(*command, stderr=subprocess.PIPE), folder)

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()
