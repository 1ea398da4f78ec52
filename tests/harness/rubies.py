"""Finds the Rubies that run the programs of targets/ruby."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from harness.jvms import MATRIX
from harness.process import TARGETS

SOURCES = TARGETS / "ruby"


def system() -> Path | None:
    found = shutil.which("ruby")
    return Path(found) if found else None


def evaluate(ruby: Path, expression: str) -> str:
    return subprocess.check_output([ruby, "-e", f"print({expression})"], text=True)


def of_series(series: str) -> Path | None:
    """From the matrix, or else the system's."""
    found = [MATRIX.with_name("rubies") / series / "bin" / "ruby", system()]
    rubies = (ruby for ruby in found if ruby and ruby.exists())
    return next((r for r in rubies if evaluate(r, "RUBY_VERSION").startswith(f"{series}.")), None)
