"""Records a program with --memory, and adds up what each of its functions got."""

import collections
import contextlib
import json
import math
import re
import subprocess
from dataclasses import dataclass

import pytest

from driving import engine_flags, run
from harness.process import PATIENCE, PITVIPER, TARGETS, Target

MIB = 1 << 20


@dataclass
class Growth:
    """In bytes, by the function whose name starts with `keep` or `work`; or else by the leaf."""

    kept: collections.Counter
    scratch: collections.Counter
    variance: collections.Counter
    summary: str

    def sizes(self):
        """The first, the highest and the last."""
        found = re.search(r"(\S+) MiB at first, (\S+) at most, (\S+) at last", self.summary)
        return [float(size) * MIB for size in found.groups()]


def read_growth(path, summary, *flags):
    result = run("convert", path, "-f", "stacks", "-o", "-", *flags)
    assert result.returncode == 0, result.stderr
    tables = json.loads(result.stdout)
    sums = collections.defaultdict(collections.Counter)
    for total in tables["totals"]:
        names, stack = [], total["stack"]
        while stack:
            names.append(tables["frames"][tables["stacks"][stack]["frame"]]["name"].split(".")[-1])
            stack = tables["stacks"][stack]["caller"]
        name = next((name for name in names if name.startswith(("keep", "work"))), names[0])
        for kind, amount in zip(tables["value_types"], total.get("values", ()), strict=True):
            sums[kind["name"]] += {name: amount}
    variance = collections.Counter({k: v << 20 for k, v in sums["memory_variance"].items()})
    return Growth(sums["memory_growth"], sums["memory_scratch"], variance, summary)


@contextlib.contextmanager
def following(pid, path, *flags, prefix=()):
    """Yields pitviper once it has taken its first reading."""
    words = ["record", *engine_flags, "--memory", "--announce-start", "-p", pid, "-o", path, *flags]
    command = [str(word) for word in [*prefix, PITVIPER, *words]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as it:
        try:
            assert it.stdout.readline(), it.stderr.read()
            yield it
        finally:
            it.kill()


def stop(profiler):
    profiler.terminate()
    summary = profiler.communicate(timeout=PATIENCE)[1]
    assert profiler.returncode == 0, summary
    return summary


def record_leak(python, scene, mebibytes, path, *flags, **options):
    """Gives the growth, and what the program says that its functions have kept."""
    with Target([python, TARGETS / "leaks.py", scene, mebibytes], **options) as target:
        target.report()
        with following(target.pid, path, *flags) as profiler:
            target.nudge()
            truth = target.report()
            return read_growth(path, stop(profiler)), truth


def need_watchpoints(summary):
    reason = re.search(
        r"only for large blocks, as (.*(no debug registers|aarch64|5\.13).*)", summary
    )
    if reason:
        pytest.skip(reason[1])


def assert_leaks_are_found(growth, truth):
    """Each within five of its own standard errors, and what the allocators add to a size."""
    need_watchpoints(growth.summary)
    first, _, last = growth.sizes()
    whole = growth.kept.total()
    assert whole == pytest.approx(last - first, abs=0.11 * MIB)
    found = sum(growth.kept[name] for name in truth)
    # The holes that aligned buffers leave in a heap are nobody's.
    assert found >= 0.85 * min(whole, sum(truth.values())), growth
    for name, kept in truth.items():
        error = 5 * math.sqrt(sum(growth.variance[name] for name in truth)) / found
        share = kept / sum(truth.values())
        assert growth.kept[name] / found == pytest.approx(share, abs=0.05 + error), growth
