"""Recordings of a running Java, Ruby or Node program, and what holds for all of them."""

import itertools
import signal

from driving import start_recording
from harness.jits import let_run
from harness.process import PATIENCE, SLOWNESS
from harness.stacks import parse_collapsed


def watch(target, folder, seconds, *flags, meanwhile=None):
    """Records so much of its CPU time."""
    output = folder / "profile.txt"
    profiler = start_recording(target.pid, output, "-r", 1000 // SLOWNESS, *flags)
    let_run(target.pid, seconds * SLOWNESS)
    if meanwhile:
        meanwhile(profiler)
    profiler.send_signal(signal.SIGINT)
    log = profiler.communicate(timeout=PATIENCE)[1]
    assert profiler.returncode == 0, log
    return parse_collapsed(output.read_text())


def fall_behind(profiler, target):
    """With eBPF, these samples are named when their code has long been replaced."""
    for _ in range(3):
        profiler.send_signal(signal.SIGSTOP)
        let_run(target.pid, 0.1)
        profiler.send_signal(signal.SIGCONT)
        let_run(target.pid, 0.05)


def is_whole(stack):
    """It reaches its root, and no frame is a marker."""
    return not any(frame.name.startswith("[") for frame in stack)


def calls_within(stack, file):
    """Each frame of the file with the next one, unless a frame without a name is between them."""
    frames = [frame for frame in stack if frame.file == file or frame.name == "[unknown code]"]
    return [pair for pair in itertools.pairwise(frames) if pair[0].file == pair[1].file == file]


def assert_nearly_all_whole(stacks):
    """Where one in a hundred is not, chance exceeds this less than once in a million runs."""
    broken = {stack: n for stack, n in stacks.items() if not is_whole(stack)}
    expected = stacks.total() / 100
    assert sum(broken.values()) <= expected + 5 * expected**0.5 + 3 < stacks.total(), broken
