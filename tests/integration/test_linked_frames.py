"""Frames that C code makes and links in, as Nuitka's are, read like any others."""

import functools

import pytest

from driving import await_sleep, compile_c, dump, each_engine, record, some_series
from harness.process import TARGETS, Target
from harness.stacks import Frame, names
from sandwiches import FFI_CALL, assert_whole

LAYERS = ["compiled_root", "interpreted", "compiled_inner", "leaf"]
COMPILED = {Frame("compiled_root", "compiled.py", 3), Frame("compiled_inner", "compiled.py", 27)}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @functools.cache
    def library(python, is_extended):
        folders = [python.include / name for name in ("", "internal", "internal/mimalloc")]
        flags = ["-shared", "-fPIC", "-w", "-DNDEBUG", f"-DEXTENDED={is_extended:d}"]
        output = tmp_path_factory.mktemp("linked") / "liblinked.so"
        return compile_c("linked_frames.c", output, *flags, *(f"-I{path}" for path in folders))

    def start(python, manner, is_extended=True, **options):
        script = TARGETS / "linked_frames.py"
        return Target([python.path, script, library(python, is_extended), manner], **options)

    return start


@some_series("3.9", "3.10", "3.11", "3.12", "3.14t", "3.15")
@pytest.mark.parametrize("is_extended", [False, True], ids=["PyFrame_New", "Nuitka"])
def test_dump_has_their_names_and_lines_and_no_variables(python, program, is_extended):
    with program(python, "sleep", is_extended) as target:
        tid = target.report()
        await_sleep(tid)
        frames = dump(target.pid, "--locals")[tid]["frames"][::-1]
        native = dump(target.pid, "--native")[tid]
    assert [frame["name"] for frame in frames] == [*LAYERS, "await_nudge"]
    assert {Frame(f["name"], f["filename"], f["line"]) for f in frames[0:3:2]} == COMPILED
    assert [bool(frame["locals"]) for frame in frames[:4]] == [False, False, False, True]
    order = ["compiled_root", "run_program", "interpreted", "compiled_inner", *FFI_CALL, "leaf"]
    assert_whole(native, order)


@some_series("3.9", "3.11", "3.12", "3.15")
@each_engine
def test_every_sample_has_them_in_order(python, program, two_cpus):
    with program(python, "spin", **two_cpus[0]) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.3, "-r", 3000, **two_cpus[1])
    assert_in_order(recording)
    assert recording.bad_stacks <= 10 + recording.stats["samples"] / 100


def assert_in_order(recording):
    for stack in recording.stacks:
        assert names(stack) == LAYERS[: len(stack)] or names(stack)[0][0] == "["
        assert {frame for frame in stack if frame.file == "compiled.py"} <= COMPILED
    assert recording.count("leaf") > 0
