"""Makes the images that seed the cpython target. Usage: capture.py [locks-|labels-]SERIES..."""

import lzma
import subprocess
import sys

from fuzz.seeds.cpython import IMAGES
from harness import interpreters
from harness.process import PITVIPER, TARGETS, Target, thread_state, wait_until

SCENES = {"": ["everything.py"], "locks-": ["every_lock.py"], "labels-": ["labelled.py", "stopped"]}


def capture(name: str) -> None:
    """The system's own Python is preferred, as it has greenlets."""
    series = name.rpartition("-")[2]
    program, *arguments = SCENES[name.removesuffix(series)]
    system = interpreters.system()
    python = system if system.series == series else interpreters.series(series)
    if not python:
        sys.exit(f"Python {series} is not installed; see tools/install-matrix")
    with Target([python.path, TARGETS / program, *arguments]) as target:
        wait_until(lambda: thread_state(target.pid) == "T", "the scene has stopped")
        image = subprocess.check_output([PITVIPER.with_name("fuzz-capture"), str(target.pid)])
    (IMAGES / f"{name}.xz").write_bytes(lzma.compress(image))


for argument in sys.argv[1:]:
    capture(argument)
