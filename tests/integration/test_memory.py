"""--memory"""

import json
import re
import signal

from driving import await_ticks, each_engine, record, scene, start_recording
from harness.process import PATIENCE, TARGETS, Target


def growth_under(name, summary):
    return sum(map(float, re.findall(rf"^ *([\d.]+) MiB  .*{name}", summary, re.MULTILINE)))


@each_engine
def test_growth_is_laid_to_the_stacks_that_took_it_in_each_process(python, tmp_path):
    with Target([python.path, TARGETS / "growing.py"]) as target:
        target.report()
        target.report()
        flags = ("--memory", "-s", "-r", 500, "--nolineno", "--stats", tmp_path / "stats")
        profiler = start_recording(target.pid, tmp_path / "out.txt", *flags)
        assert "layout from" in profiler.stderr.readline()
        await_ticks(profiler, 20)
        target.nudge()
        target.nudge()
        target.report()
        target.report()
        await_ticks(profiler, 30)
        profiler.send_signal(signal.SIGINT)
        summary = profiler.communicate(timeout=PATIENCE)[1]

    sizes = re.search(
        rf"process, {target.pid}: (\S+) MiB at first, (\S+) at most, (\S+) at", summary
    )
    first, peak, last = map(float, sizes.groups())
    assert 119 < last - first < 125
    assert last <= peak
    much, little = growth_under("much", summary), growth_under("little", summary)
    assert 60 < much < 125
    assert 20 < little < 45
    assert growth_under("spinner", summary) < 1
    unplaced = json.loads((tmp_path / "stats").read_text())["losses"]["unplaced_growth"] / 1024
    assert 156 < much + little + unplaced < 170


def test_memory_is_followed_only_when_asked_and_also_while_all_threads_sleep(python):
    with scene(python, "asleep") as target:
        target.report()
        plain = record("-p", target.pid, "-d", 0.05)
        asked = record("-p", target.pid, "-d", 0.05, "--memory")
    assert "Resident" not in plain.result.stderr
    assert "Resident size: " in asked.result.stderr
    assert "grew" not in asked.result.stderr
