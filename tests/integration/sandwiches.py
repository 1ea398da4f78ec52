"""Runs targets/sandwich.py, and checks the order of its layers."""

import os

from driving import functions
from harness.process import TARGETS, Target

LAYERS = ["python_outer", "c_outer", "python_inner", "python_leaf", "c_inner"]


def sandwich(python, library, manner, setting="plain", prefix=(), **options):
    command = [*prefix, python.path, TARGETS / "sandwich.py", library, setting, manner]
    return Target(command, **options)


# On aarch64 it ends in a jump, and so leaves no frame.
FFI_CALL = ["ffi_call"] if os.uname().machine == "x86_64" else []


def layers_in(root_first, layers=LAYERS):
    return [name for name in root_first if name in layers]


def root_first(thread):
    return functions(thread)[::-1]


def assert_whole(thread, layers=LAYERS):
    found = root_first(thread)
    assert layers_in(found, layers) == layers
    assert "[unwind failed]" not in found


def line_of(source, text):
    lines = (TARGETS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
