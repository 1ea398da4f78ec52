"""Has pitviper launch a program, and hears from both while they run."""

import contextlib
import os
import shlex
import signal

from driving import engine_flags
from harness.process import PATIENCE, PITVIPER, TARGETS, Target, wait_until


def launched(python, *arguments):
    return [python.path, "-S", TARGETS / "launched.py", *arguments]


def shell_words(command):
    return shlex.join(map(str, command))


def is_running(pid):
    return os.path.exists(f"/proc/{pid}")


class Launch(Target):
    """It is made once sampling has begun, and the program has reported its pid."""

    def __init__(self, folder, *arguments, program=PITVIPER, prefix=(), **options):
        self.output, self.errors = folder / "out.txt", folder / "errors"
        command = [*prefix, program, "record", *engine_flags, "--announce-start", "-o", self.output]
        with self.errors.open("w") as errors:
            super().__init__([*command, *arguments], stderr=errors, **options)
        self.program = None
        with contextlib.ExitStack() as undo:
            undo.push(self)
            reports = [self.report(), self.report()]
            [self.program] = [report["pid"] for report in reports if isinstance(report, dict)]
            undo.pop_all()

    def await_words(self, words):
        wait_until(lambda: words in self.errors.read_text(), f"pitviper says {words!r}")

    def status(self):
        return self.process.wait(PATIENCE)

    def __exit__(self, *details):
        """The program may have left the group."""
        with contextlib.suppress(OSError, TypeError), open(f"/proc/{self.program}/cmdline") as file:
            if "launched.py" in file.read():
                os.kill(self.program, signal.SIGKILL)
        super().__exit__(*details)
