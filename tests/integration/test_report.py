"""What `report` prints, into a pipe and on a terminal."""

import collections
import contextlib
import fcntl
import os
import pty
import random
import re
import struct
import subprocess
import termios
import unicodedata

import pytest

from driving import assert_refused, run, some_series
from harness.process import PITVIPER

STACKS = """\
main (app.py:9);walk (app.py:5);walk (app.py:5);walk (app.py:6);read (libc.so.6) 50
main (app.py:9);walk (app.py:4) 20
main (app.py:10);read (libc.so.6) 25
main (app.py:11) 5
"""

SOURCE = """\
import os

def walk(n):
\tn -= 1
\twalk(n) if n else None
\tos.read(0, 1)  # \x1b[2J

def main():
    walk(3)
    os.read(0, 1)
    return
"""


@pytest.fixture
def report(tmp_path):
    def run_on(stacks, *flags):
        (tmp_path / "stacks").write_text(stacks)
        result = run("report", "stacks", *flags, cwd=tmp_path)
        assert (result.returncode, result.stderr) == (0, "")
        assert "\x1b" not in result.stdout and " \n" not in result.stdout
        return result.stdout

    return run_on


def rows_of(text):
    """Own samples, total samples, and the rest with its indentation."""
    rows = re.findall(r"^ *[\d.]+% +(\d+) +[\d.]+% +(\d+)  (.*)$", text, re.M)
    return [(int(own), int(total), rest) for own, total, rest in rows]


def test_flat_counts_a_recursive_function_once(report):
    text = report(STACKS)
    assert text.startswith("100 samples\n") and " 20.0%      20   70.0%      70  walk" in text
    functions = [(75, 75, "read (libc.so.6)"), (20, 70, "walk (app.py)"), (5, 100, "main (app.py)")]
    assert rows_of(text) == functions
    assert rows_of(report(STACKS, "--sort", "total"))[0] == functions[2]
    assert (0, 50, "walk (app.py:5)") in rows_of(report(STACKS, "--lines"))
    assert rows_of(report(STACKS, "--hide-native", "--focus", "walk"))[0] == (
        70,
        70,
        "walk (app.py)",
    )


def test_flat_agrees_with_counting_each_stack(report):
    chance = random.Random(1)
    stacks = [chance.choices("abcdefgh", k=chance.randint(1, 9)) for _ in range(300)]
    own = collections.Counter(stack[-1] for stack in stacks)
    total = collections.Counter(name for stack in stacks for name in set(stack))
    rows = rows_of(report("".join(";".join(stack) + " 1\n" for stack in stacks)))
    assert sorted(rows) == sorted((own[name], total[name], name) for name in total)


def test_tree_puts_the_largest_call_first(report):
    assert rows_of(report(STACKS, "--view", "tree")) == [
        (5, 100, "main (app.py)"),
        (20, 70, "  walk (app.py)"),
        (0, 50, "    walk (app.py)"),
        (0, 50, "      walk (app.py)"),
        (50, 50, "        read (libc.so.6)"),
        (25, 25, "  read (libc.so.6)"),
    ]


def test_deep_tree_stays_narrow(report):
    rows = rows_of(report("f;" * 999 + "f 1", "--view", "tree", "--limit", "all"))
    assert len(rows) == 1000 and max(len(rest) for *_, rest in rows) < 210
    assert rows[101][2] == "+100  f"


def test_callers_divide_a_function_by_call_site(report):
    assert rows_of(report(STACKS, "--view", "callers")) == [
        (75, 75, "read (libc.so.6)"),
        (50, 50, "  <- walk (app.py:6)"),
        (25, 25, "  <- main (app.py:10)"),
        (20, 70, "walk (app.py)"),
        (20, 70, "  <- main (app.py:9)"),
        (0, 50, "  <- walk (app.py:5)"),
        (5, 100, "main (app.py)"),
        (5, 100, "  <- [no caller]"),
    ]


@pytest.mark.parametrize(
    ("view", "count"), [("flat", 3), ("tree", 6), ("callers", 3), ("lines", 2)]
)
def test_what_the_limit_leaves_out_is_told(report, view, count):
    assert f"1 of {count} " in report(STACKS, "--view", view, "--limit", 1)
    assert "--limit" not in report(STACKS, "--view", view, "--limit", "all")


def test_samples_without_frames_or_lines_are_reported(report):
    for view in ("flat", "tree", "callers"):
        assert rows_of(report(" 1\n", "--view", view)) == [(1, 1, "[no frames]")]
    assert "No frame has a line" in report("a 1\n 1\n", "--view", "lines")
    assert "0 samples" in run("report", os.devnull).stdout


def test_lines_show_the_local_source_as_text(report, tmp_path):
    (tmp_path / "app.py").write_text(SOURCE)
    text = report(STACKS, "--view", "lines")
    assert rows_of(text)[:4] == [
        (20, 70, "walk (app.py)"),
        (20, 20, "    4          n -= 1"),
        (0, 50, "    5          walk(n) if n else None"),
        (0, 50, r"    6          os.read(0, 1)  # \x1b[2J"),
    ]
    assert "3  def walk(n):" in text and "as it is now" in text


def test_profile_cannot_have_other_files_read(report, tmp_path):
    (tmp_path / "key").write_text("secret\n")
    (tmp_path / "link.py").symlink_to("key")
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "folder.py").mkdir()
    (tmp_path / "script").write_text("#!/usr/bin/python3\n")
    (tmp_path / "script").chmod(0o755)
    files = ["key", "link.py", "pipe.py", "folder.py", "missing.py", "script"]
    text = report("".join(f"f ({file}:1) 1\n" for file in files), "--view=lines", "--limit=all")
    assert "secret" not in text and text.count("none was found") == 5
    assert "#!/usr/bin/python3" in text


def test_threads_need_the_tree():
    assert_refused(run("report", "-t", "any"), "--view tree", status=2)


@some_series("3.12")
def test_recording_is_reported_with_its_facts_and_its_own_source(python, tmp_path):
    script, recording = tmp_path / "gone.py", tmp_path / "run.pitviper"
    script.write_text("import time\nwhile time.process_time() < 0.2: pass  # the old text\n")
    run("record", "-o", recording, "-r", 300, "-i", "--", python.path, script)
    script.write_text("# the new text\n" * 2)
    text = run("report", recording, "--view", "lines", "--focus", "gone.py").stdout
    command, facts = text.splitlines()[:2]
    assert command.endswith("gone.py")
    assert re.match(r"\d+ samples in [\d.]+ s, wall mode, .*300 Hz, \w+ engine, .* UTC$", facts)
    assert "\nTime: " in text and "the old text" in text and "the new text" not in text


def on_terminal(columns, path, *flags, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {"TERM": "xterm", "LC_ALL": "C.UTF-8", **variables}
    output = b""
    with subprocess.Popen([PITVIPER, "report", path, *flags], stdout=theirs, env=environment):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while piece := screen.read(4096):
                output += piece
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("columns", [30, 100])
def test_rows_fit_the_terminal(tmp_path, columns):
    path = tmp_path / "stacks"
    path.write_text(f"{'蛇' * 90} (a.py:1);\x1b[2J;f ({'/folder' * 20}/end.py:1) 1\n")
    text = on_terminal(columns, path, "--view", "tree")
    assert "\x1b[1m" in text and "\x1b[2J" not in text
    rows = re.sub("\x1b\\[[\\d;]*m", "", text).splitlines()
    for row in rows:
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in row) <= columns
    assert rows[-3].endswith("蛇…") and rows[-1].endswith("/end.py)" if columns > 30 else "…")
    assert "\x1b" not in on_terminal(columns, path, NO_COLOR="1")
    assert on_terminal(columns, path, "--limit", "1", LC_ALL="C").isascii()
