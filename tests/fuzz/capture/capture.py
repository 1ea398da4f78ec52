"""Makes the images that seed the cpython target. Usage: capture.py SERIES..."""

import lzma
import subprocess
import sys

from fuzz.seeds.cpython import IMAGES
from harness import interpreters
from harness.process import PITVIPER, TARGETS, Target, thread_state, wait_until


def capture(series: str) -> None:
    """The system's own Python is preferred, as it has greenlets."""
    system = interpreters.system()
    python = system if system.series == series else interpreters.series(series)
    if not python:
        sys.exit(f"Python {series} is not installed; see tools/install-matrix")
    with Target([python.path, TARGETS / "everything.py"]) as target:
        wait_until(lambda: thread_state(target.pid) == "T", "the scene has stopped")
        image = subprocess.check_output([PITVIPER.with_name("fuzz-capture"), str(target.pid)])
    (IMAGES / f"{series}.xz").write_bytes(lzma.compress(image))


for name in sys.argv[1:]:
    capture(name)
