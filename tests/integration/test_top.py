"""`top`, in a real terminal and through a pipe."""

import fcntl
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from driving import (
    assert_refused,
    await_ticks,
    each_engine,
    engine_flags,
    run,
    scene,
    scene_command,
)
from harness.process import PATIENCE, PITVIPER, SLOWNESS, Target, thread_state, wait_until
from launches import launched
from tmux import Terminal

ROW = re.compile(r" *([\d.]+)% +([\d.]+)% +([\d.]+)s +([\d.]+)s  (.*)")
HEADING = "%Own    %Total   OwnTime TotalTime  Function"


def rows_of(lines):
    """The four figures, by the row's text."""
    found = filter(None, map(ROW.fullmatch, lines))
    return {row[5]: [float(figure) for figure in row.groups()[:4]] for row in found}


def row(rows, start):
    (figures,) = [figures for text, figures in rows.items() if text.startswith(start)]
    return figures


def samples_in(screen):
    found = re.search(r"^(\d+) samples? in", screen, re.MULTILINE)
    return int(found[1]) if found else 0


def blocks_of(*arguments):
    result = run("top", *engine_flags, *arguments)
    assert result.returncode == 0, result.stderr
    assert "\x1b" not in result.stdout
    return [block.splitlines() for block in result.stdout.rstrip().split("\n\n")]


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as opened:
        yield opened


@pytest.fixture
def sleeper(python):
    with scene(python, "asleep") as target:
        target.report()
        yield target


def start(terminal, pid, *flags, environment=()):
    """The remote engine starts sooner."""
    flags = ["--engine", "remote", "--delay", 0.1 * SLOWNESS, "-i", "-p", pid, *flags]
    terminal.enter("env", *environment, PITVIPER, "top", *flags)
    return terminal.await_screen(lambda screen: "q quit" in screen and ROW.search(screen))


@each_engine
def test_piped_output_is_plain_blocks_whose_times_add_up(python, engine):
    with scene(python, "three_kinds") as target:
        target.report()
        *blocks, last = blocks_of("-p", target.pid, "-i", "-r", 500, "-d", 0.6, "--delay", 0.1)
    assert blocks
    assert all(block[2].startswith("Last ") for block in blocks)
    assert last[0].startswith(f"Process {target.pid}, Python v")
    assert last[2].startswith("Whole run: GIL ")
    rows = rows_of(last)
    own_seconds = sum(figures[2] for figures in rows.values())
    # If ticks were missed, this is the rate that was achieved, rounded.
    rate = int(re.search(r" at (\d+)", last[1])[1])
    seconds = samples_in(last[1]) / rate
    assert own_seconds == pytest.approx(seconds, abs=0.005 * len(rows) + seconds * 0.5 / rate)
    assert row(rows, "nap (")[2] > 0
    assert row(rows, "three_kinds (")[2] == 0
    assert row(rows, "three_kinds (")[3] >= row(rows, "spin (")[3] > 0


def test_recursion_counts_once_in_total_time(python):
    with scene(python, "deep", 50) as target:
        target.report()
        last = blocks_of("-p", target.pid, "-i", "-d", 0.3, "--engine", "remote")[-1]
    assert row(rows_of(last), "descend (")[3] == row(rows_of(last), "asleep (")[3] > 0


def test_keys_choose_what_is_shown(python, terminal):
    with scene(python, "three_kinds") as target:
        target.report()
        start(terminal, target.pid)
        rows = rows_of(terminal.await_screen(lambda s: re.search(r"100.0% +100.0% .* nap \(", s)))
        by_function = next(text for text in rows if text.startswith("nap ("))

        terminal.press("L")
        assert by_function not in rows_of(terminal.await_text("TotalTime  Line", "nap ("))
        terminal.press("l", "4")
        terminal.await_screen(lambda s: "(threading.py" in s.splitlines()[5] and HEADING in s)

        terminal.press("/", "N", "a", "q", "BSpace", "p", "Enter")
        assert list(rows_of(terminal.await_text("Filter: Nap", without="Enter"))) == [by_function]

        terminal.press("t")
        threads = rows_of(terminal.await_text("%GIL", "MainThread"))
        assert row(threads, "nap (")[:2] == [0, 0]
        assert row(threads, f"MainThread ({target.pid}): ")[3] > 0
        terminal.press("/", "n", "a", "p", "Enter")
        terminal.await_text("Filter: nap", without="Enter")
        terminal.press("Enter")
        terminal.await_text("Thread: nap (", HEADING, by_function, without="spin")
        terminal.press("Escape")
        terminal.await_text("spin", without="Thread: ")

        terminal.press("?")
        terminal.await_text("sort by", without=HEADING)
        terminal.press("X", "c")
        terminal.await_text(HEADING, "Whole run")


def test_pause_holds_the_display_and_reset_drops_the_counts(terminal, sleeper):
    start(terminal, sleeper.pid)
    terminal.press("p")
    held = terminal.await_text("PAUSED")
    await_ticks(terminal.job(), 40)
    assert terminal.await_text("PAUSED") == held
    terminal.press("r")
    assert not rows_of(terminal.await_text("\n0 samples in 0.0 s"))
    terminal.press("p")
    terminal.await_text("asleep (", without="PAUSED")


def test_saves_are_whole_recordings_since_the_reset_and_overwrite_nothing(terminal, sleeper):
    def save():
        terminal.press("x")
        terminal.await_text("q quit")
        terminal.press("s")
        path = terminal.folder / terminal.await_text("Saved ")[-1].split()[-1]
        result = run("convert", path, "-f", "raw", "--stats", terminal.folder / "stats.json")
        assert result.returncode == 0
        assert re.fullmatch(r"(pitviper: lost: \d+ ticks missed\n)?", result.stderr)
        assert "asleep (" in result.stdout
        return path, json.loads((terminal.folder / "stats.json").read_text())

    start(terminal, sleeper.pid, "-r", 500)
    terminal.await_screen(lambda screen: samples_in(screen) > 200)
    before_reset = time.monotonic()
    terminal.press("p", "r")
    terminal.await_text("\n0 samples")
    terminal.press("p")
    shown = samples_in("\n".join(terminal.await_screen(samples_in)))
    first_path, first = save()
    assert shown <= first["samples"] <= 500 * (time.monotonic() - before_reset) + 25
    first_bytes = first_path.read_bytes()
    second_path, second = save()
    assert second["samples"] >= first["samples"]
    assert second["samples"] == second["ticks"]
    assert second_path != first_path
    assert first_path.read_bytes() == first_bytes


def test_any_window_size_is_survived(terminal, sleeper):
    start(terminal, sleeper.pid)
    terminal.resize(30, 3)
    terminal.await_screen(lambda screen: re.match(r" +OwnTime  Function\n.*await_nudge", screen))
    terminal.resize(1, 1)
    terminal.press("t", "Down", "PageDown", "?", "x", "t")
    await_ticks(terminal.job(), 20)
    terminal.resize(150, 40)
    assert terminal.await_text(HEADING, "q quit")[39].startswith("q quit")


@pytest.mark.parametrize(
    ("ending", "status"),
    [("q", 0), ("C-c", 0), ("C-\\", 0), (signal.SIGTERM, 0), (signal.SIGUSR1, 138), ("exit", 0)],
)
def test_terminal_is_restored_at_every_end(terminal, sleeper, ending, status):
    start(terminal, sleeper.pid)
    assert terminal.modes() != terminal.first_modes
    if ending == "exit":
        sleeper.nudge()
    elif isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(terminal.job().pid, ending)
    terminal.assert_status(status)
    assert terminal.modes() == terminal.first_modes
    if status == 0:
        terminal.await_text("Whole run", "asleep (")


def test_ctrl_z_gives_the_terminal_back_until_fg(terminal, sleeper):
    start(terminal, sleeper.pid)
    drawing_modes = terminal.modes()
    terminal.press("C-z")
    terminal.await_prompt()
    assert terminal.modes() == terminal.first_modes
    terminal.enter("bg")
    wait_until(lambda: thread_state(terminal.job().pid) != "T", "it runs in the background")
    await_ticks(terminal.job(), 20)
    assert terminal.modes() == terminal.first_modes
    terminal.enter("fg")
    terminal.await_text(HEADING, "q quit")
    assert terminal.modes() == drawing_modes


@pytest.mark.parametrize(
    ("locale", "wide"), [("C.UTF-8", "\u86c7\U0001f40d"), ("C", r"\u86c7\U0001f40d")]
)
def test_hostile_and_wide_names_stay_text(python, terminal, locale, wide):
    with scene(python, "odd_names") as target:
        target.report()
        rows = rows_of(start(terminal, target.pid, environment=[f"LC_ALL={locale}"]))
        assert row(rows, r"a;b\x0a</script>]]>\x1b[2J" + f"\"'&{wide} (")[3] > 0


@pytest.mark.parametrize("environment", [["TERM=no-such-terminal"], ["-u", "TERM"]])
def test_unknown_terminal_is_taken_for_an_xterm(terminal, sleeper, environment):
    assert row(rows_of(start(terminal, sleeper.pid, environment=environment)), "asleep (")[3] > 0


def test_dumb_terminal_gets_plain_text(terminal, sleeper):
    flags = ["--engine", "remote", "-i", "--delay", 0.1 * SLOWNESS, "-p", sleeper.pid]
    terminal.enter("env", "TERM=dumb", PITVIPER, "top", *flags)
    terminal.await_screen(lambda screen: screen.count(HEADING) > 1)


def test_launched_program_keeps_off_the_screen_and_its_failure_is_seen(python, terminal):
    program = (
        "import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [10]); "
        "print('NOISE'.lower(), flush=True); "
        "(lambda: signal.sigwait([10]))(); sys.exit(7)"
    )
    terminal.enter(PITVIPER, "top", "--engine", "remote", "-i", "--", python.path, "-Sc", program)
    terminal.await_text("<lambda> (<string>", "q quit", without="noise")
    top = terminal.job().pid
    os.kill(int(Path(f"/proc/{top}/task/{top}/children").read_text()), 10)
    terminal.await_text("Whole run", "noise")
    terminal.assert_status(7)


def test_stalled_reader_holds_up_no_tick_and_one_that_leaves_ends_the_run(sleeper):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    flags = ["--engine", "remote", "-v", "-i", "-r", "1000", "--delay", "0.01", "-p", sleeper.pid]
    command = [PITVIPER, "top", *map(str, flags)]
    with subprocess.Popen(command, stdout=writer, stderr=subprocess.PIPE) as top:
        try:
            assert b"layout from" in top.stderr.readline()
            await_ticks(top, 100)
            os.close(reader)
            assert top.wait(PATIENCE) == 0
        finally:
            top.kill()
            os.close(writer)


def test_subprocesses_and_lines_can_be_asked_for(python):
    command = scene_command(python, "busy", 0.3)
    shell = ["sh", "-c", '"$@"; true', "sh", *command]
    last = blocks_of("--engine", "remote", "-s", "--lines", "--", *shell)[-1]
    assert "and subprocesses" in last[0]
    assert last[4].endswith("Line")
    assert any(text.startswith("spin (") for text in rows_of(last))


def test_screen_suggests_subprocesses_for_an_idle_master(python, terminal):
    with Target(launched(python, "master", 1e6)) as target:
        terminal.enter(PITVIPER, "top", "--delay", 0.1 * SLOWNESS, "-p", target.report()["pid"])
        terminal.await_text(HEADING, "use -s")


def test_mistakes_are_refused_before_anything_is_drawn():
    assert_refused(run("top"), "--pid", status=2)
    assert_refused(run("top", "-p", 1, "--delay", "soon"), "--delay", status=2)
    assert_refused(run("top", "--", "/no/such/program"), "cannot start")
