"""Profiles of javac, rdoc and tsc, beside those that their runtimes take of the same run."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import profilers
import table
from harness import jvms, rubies
from harness.process import PITVIPER
from harness.stacks import Frame, parse_collapsed

Functions = frozenset[str]  # that are on a stack
ROOT = Path(__file__).parents[1]
RATE, LEAST_SHARE = 250, 0.1
BACKTRACES = """
    stacks = []
    trap("USR2") { stacks << caller_locations.map { "#{_1.base_label} #{File.basename _1.path}" } }
    timer = spawn("while kill -USR2 #{$$}; do sleep 0.004; done")
    at_exit do
      Process.kill("KILL", timer)
      File.write("own", stacks.map { _1.join(";") }.join("\\n"))
    end
"""


@dataclass
class Program:
    name: str
    command: list[object]
    read_own: Callable[[Path], list[Functions]]
    name_of: Callable[[Frame], str]  # as its own view has it
    main: str  # the samples that have this function are compared


def _read_jfr(jdk: jvms.Jdk, folder: Path) -> list[Functions]:
    flags = ["--events", "jdk.ExecutionSample", "--stack-depth", "2048"]
    text = subprocess.check_output(
        [jdk.tool("jfr"), "print", *flags, folder / "own.jfr"], text=True
    )
    events = text.split("jdk.ExecutionSample {")[1:]
    return [frozenset(re.findall(r"([^.\s]+\.[^.\s]+)\(", event)) for event in events]


def _javac(jdk: jvms.Jdk, folder: Path) -> Program:
    flags = [
        "-XX:StartFlightRecording=filename=own.jfr,settings=profile",
        "-XX:FlightRecorderOptions=stackdepth=2048",
    ]
    source = jvms.write_input_for_javac(folder, 600)
    command = [jdk.tool("javac"), *(f"-J{flag}" for flag in flags), source]
    read = lambda where: _read_jfr(jdk, where)  # noqa: E731
    return Program("javac, JFR", command, read, lambda frame: frame.name, "JavaCompiler.compile")


def _read_backtraces(folder: Path) -> list[Functions]:
    return [frozenset(line.split(";")) for line in (folder / "own").read_text().splitlines()]


def _ruby_name(frame: Frame) -> str:
    label = re.split(r" in |(?<=\w)[#.]", frame.name)[-1]
    return f"{label} {Path(frame.file).name}"


def _rdoc(ruby: Path, folder: Path) -> Program:
    (folder / "backtraces.rb").write_text(BACKTRACES)
    library = Path(rubies.evaluate(ruby, 'RbConfig::CONFIG["rubylibdir"]'))
    rdoc = [
        ruby.with_name("rdoc").resolve(),
        "--quiet",
        "--force-output",
        "--ri",
        "-o",
        "ri",
        library / "rubygems",
    ]
    command = [ruby, "-r./backtraces", *rdoc]
    return Program("rdoc, backtraces", command, _read_backtraces, _ruby_name, "document rdoc.rb")


def _read_cpu_profile(folder: Path) -> list[Functions]:
    profile = json.loads((folder / "own").read_text())
    stacks: dict[int, Functions] = {}
    for node in profile["nodes"]:
        stack = stacks.get(node["id"], frozenset()) | {node["callFrame"]["functionName"]}
        stacks |= dict.fromkeys([node["id"], *node.get("children", [])], stack)
    return [stacks[sample] for sample in profile["samples"]]


def _tsc() -> Program:
    tsc = [ROOT / "node_modules/typescript/bin/tsc", "--project", ROOT / "web/report"]
    command = ["node", "--cpu-prof", "--cpu-prof-name=own", *tsc]
    name = "tsc, --cpu-prof"
    return Program(name, command, _read_cpu_profile, lambda frame: frame.name, "executeCommandLine")


def _shares(stacks: list[Functions]) -> dict[str, float]:
    counts = Counter(name for stack in stacks for name in stack)
    return {name: count / len(stacks) for name, count in counts.items()}


def _compare(program: Program, engine: str, folder: Path) -> None:
    output = folder / "profile.txt"
    words = [PITVIPER, "record", "-r", RATE, "--engine", engine, "-o", output, "--"]
    command = [str(word) for word in (*words, *program.command)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    stacks = parse_collapsed(output.read_text())
    whole = sum(n for s, n in stacks.items() if not any(f.name.startswith("[") for f in s))
    views = (
        [frozenset(map(program.name_of, s)) for s in stacks.elements()],
        program.read_own(folder),
    )
    ours, theirs = ([stack for stack in view if program.main in stack] for view in views)
    shares = _shares(ours)
    gaps = {
        name: abs(share - shares.get(name, 0))
        for name, share in _shares(theirs).items()
        if share >= LEAST_SHARE and name not in ("", "(root)")
    }
    worst = max(gaps, key=gaps.__getitem__)
    cells = [f"{stacks.total():,}", f"{whole / stacks.total():.1%}", f"{len(theirs):,}", len(gaps)]
    mean = sum(gaps.values()) / len(gaps)
    table.row(
        [program.name, engine, *cells, f"{100 * mean:.1f}", f"{100 * gaps[worst]:.1f} {worst}"]
    )


def run() -> None:
    jdk, ruby = jvms.system(), rubies.system()
    if not (jdk and ruby and (ROOT / "node_modules").exists()):
        print("\nThe comparison with the runtimes' own views needs a JDK, Ruby and 'npm ci'.")
        return
    os.sched_setaffinity(0, profilers.CPUS)
    headings = ["samples", "whole and named", "its samples", "functions", "mean gap", "largest gap"]
    table.start("Real programs, beside their own view", "program, view", "engine", *headings)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in _javac(jdk, folder), _rdoc(ruby, folder), _tsc():
            for engine in ("bpf", "remote") if os.geteuid() == 0 else ("remote",):
                _compare(program, engine, folder)
    profilers.leave_targets_cpu()
