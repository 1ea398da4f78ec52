"""A real terminal with a shell in it, whose screen can be read."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.process import PATIENCE, thread_state, wait_until


class Terminal:
    def __init__(self, folder, columns=100, rows=30):
        if not shutil.which("tmux"):
            pytest.skip("needs tmux")
        self.folder = folder
        # dash, unlike bash, leaves the terminal's modes as a job left them.
        size = ["-x", columns, "-y", rows]
        self.tmux("new-session", "-d", *size, "-c", folder, "env", "PS1=ready>", "dash", "-i")
        self.shell = int(self.ask("pane_pid"))
        self.await_text("ready>")
        self.first_modes = self.modes()

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-S", "tmux.socket", *map(str, words)]
        return subprocess.check_output(
            command,
            cwd=self.folder,
            env={**os.environ, "LC_ALL": "C.UTF-8"},
            encoding="utf-8",
            timeout=PATIENCE,
        )

    def ask(self, *names):
        return self.tmux("display-message", "-p", " ".join(f"#{{{n}}}" for n in names)).strip()

    def modes(self):
        line_modes = subprocess.check_output(["stty", "-g", "-F", self.ask("pane_tty")], text=True)
        return line_modes, self.ask("alternate_on", "cursor_flag", "keypad_cursor_flag")

    def enter(self, *words):
        self.tmux("send-keys", "-l", shlex.join(map(str, words)) + "\n")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def await_screen(self, condition):
        """Returns the lines that met it, once they have been drawn to the end."""
        seen = []

        def is_met():
            # One update takes many writes, and the job can lose its CPU between two of them.
            is_resting = not self.job_is_runnable()
            seen.append(self.tmux("capture-pane", "-p"))
            return is_resting and seen[-2:] == [seen[-1]] * 2 and condition(seen[-1])

        try:
            wait_until(is_met, "the screen is as expected")
        except TimeoutError:
            pytest.fail(f"the screen stayed:\n{seen[-1]}")
        return seen[-1].splitlines()

    def await_text(self, *texts, without="\0"):
        return self.await_screen(lambda s: all(text in s for text in texts) and without not in s)

    def job(self):
        children = Path(f"/proc/{self.shell}/task/{self.shell}/children").read_text()
        return SimpleNamespace(pid=int(children))

    def job_is_runnable(self):
        with contextlib.suppress(ValueError, OSError):
            return thread_state(self.job().pid) == "R"
        return False

    def await_prompt(self):
        return self.await_screen(lambda screen: screen.rstrip().endswith("ready>"))

    def assert_status(self, status):
        self.await_prompt()
        self.tmux("send-keys", "-l", "echo status=$?.\n")
        self.await_text(f"status={status}.")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ValueError, OSError):
            os.killpg(self.job().pid, signal.SIGKILL)
        self.tmux("kill-server")
