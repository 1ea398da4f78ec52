"""Runs the fuzz targets of a build, and prints a row for each. See docs/development/testing.md."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz import seeds

HERE = Path(__file__).parent
ENVIRONMENT = {
    **os.environ,
    "ASAN_OPTIONS": "handle_abort=1:quarantine_size_mb=32:malloc_context_size=8",
    "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1:log_path=stdout",
}
FLAGS = [
    "-close_fd_mask=2",  # pitviper's notes
    "-print_final_stats=1",
    "-print_funcs=0",
    "-reload=0",
    "-report_slow_units=1200",
    "-malloc_limit_mb=512",
]
# The values that are compared include addresses, which differ from run to run. Without coverage,
# all that decides the inputs is then the seeds.
SHORT_RUN = [
    "-seed=1",
    "-use_cmp=0",
    "-use_memmem=0",
    "-keep_seed=1",
    "-len_control=0",
]
RUNS = 2000
FEWER_RUNS = {"heap": 400}  # whose inputs are slow


class FindingError(Exception):
    pass


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Fuzzer:
    def __init__(self, build: Path, name: str) -> None:
        self.name, self.program = name, build / f"fuzz-{name}"
        self.folder = build / "fuzzing" / name
        self.log = self.folder / "log"

    def run(self, *words: object, seconds: float = float("inf"), **variables: str) -> float:
        """Returns the CPU time that it took."""
        command = [str(self.program), *FLAGS, f"-artifact_prefix={self.folder}/", *map(str, words)]
        with self.log.open("w") as log:
            child = subprocess.Popen(
                command, stdout=log, stderr=log, env={**ENVIRONMENT, **variables}
            )
        spent = 0.0
        while child.poll() is None:
            spent = cpu_seconds(child.pid)
            if spent > seconds:
                child.send_signal(signal.SIGUSR1)
                seconds = float("inf")
            time.sleep(0.05)
        if child.returncode:
            raise FindingError(self.log.read_text(errors="replace")[-8000:])
        return spent

    def fuzz(self, seconds: float | None) -> str:
        start = self.folder / "seeds"
        shutil.rmtree(start, ignore_errors=True)
        start.mkdir(parents=True)
        for number, seed in enumerate(seeds.make(self.name)):
            (start / f"seed-{number}").write_bytes(seed)
        self.run(*sorted(start.iterdir()), FUZZ_INPUTS_ARE_SEEDS="1")
        for finding in (HERE / "findings").glob(f"{self.name}-*"):
            shutil.copy(finding, start)

        began = time.monotonic()
        if seconds:
            (self.folder / "corpus").mkdir(exist_ok=True)
            spent = self.run(self.folder / "corpus", start, seconds=seconds)
        else:
            in_order = ",".join(sorted(map(str, start.iterdir())))
            runs = FEWER_RUNS.get(self.name, RUNS)
            spent = self.run(*SHORT_RUN, f"-runs={runs}", f"-seed_inputs={in_order}")
        log = self.log.read_text(errors="replace")
        inputs = re.findall(r"number_of_executed_units: (\d+)", log)[-1]
        edges = ["-", *re.findall(r" cov: (\d+)", log)][-1]
        return row(self.name, f"{time.monotonic() - began:.0f}", f"{spent:.0f}", inputs, edges)


def row(name: str, *figures: str) -> str:
    return f"{name:<12}" + "".join(f"{figure:>12}" for figure in figures)


def main() -> int:
    names = sorted(source.stem for source in (HERE / "targets").glob("*.c"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--seconds", type=float, help="of CPU time for each; else a short run")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(names)}")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(names):
        parser.error(f"there is no target {unknown.pop()}; choose from {', '.join(names)}")

    def passes(name: str) -> bool:
        try:
            print(Fuzzer(options.build.resolve(), name).fuzz(options.seconds), flush=True)
        except FindingError as finding:
            print(f"{finding}\n{name} failed", flush=True)
            return False
        return True

    print(row("target", "wall s", "CPU s", "inputs", "edges"), flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(passes, options.targets or names))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
