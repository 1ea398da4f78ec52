"""Frames, names and lines equal the interpreter's own."""

import json
import re
import signal
import subprocess

import pytest

from driving import (
    await_sleep,
    await_ticks,
    c_scene,
    dump,
    each_engine,
    every_build,
    every_series,
    functions,
    record,
    remote_only,
    scene,
    some_series,
    start_recording,
    with_jit,
)
from harness.process import PITVIPER, ROOT, TARGETS, Target, status_field
from harness.stacks import names

LAYOUTS = ROOT / "src/runtime/cpython/layout/versions"


def layout_of(text):
    return dict(re.findall(r"\.([a-z_]+\.[a-z_]+) =\s+(\w+|\".*?\",)", text, re.S))


def assert_parked_threads_match(command, **options):
    with Target(command, **options) as target:
        parked = target.report()
        await_sleep(*(thread["tid"] for thread in parked))
        threads = dump(target.pid)
    assert len(threads) == len(parked) + 1
    for expected in parked:
        thread = threads[expected["tid"]]
        frames = [[frame["name"], frame["filename"], frame["line"]] for frame in thread["frames"]]
        assert frames[0][0] == "park"
        assert frames[1:] == expected["frames"]
        assert (thread["thread_name"], thread["thread_id"]) == (expected["name"], expected["ident"])
        assert not thread["active"] and not thread["owns_gil"]


@every_build
def test_every_construct_gives_the_traceback_modules_frames(python):
    assert_parked_threads_match([python.path, TARGETS / "constructs.py"])


@with_jit
@each_engine
def test_frames_are_the_same_under_the_jit(python):
    assert_parked_threads_match([python.path, TARGETS / "constructs.py"], env={"PYTHON_JIT": "1"})
    with scene(python, "busy", env={"PYTHON_JIT": "1"}) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.3, "-r", 1000)
    assert recording.bad_stacks == 0
    assert recording.count("spin") >= recording.busy_ticks - 1


@every_series()
@pytest.mark.parametrize("seed", [1, 2])
def test_random_names_and_lines_equal_the_interpreters(python, seed):
    assert_parked_threads_match([python.path, TARGETS / "random_code.py", seed])


@every_series(free_threaded=False)
def test_every_offset_has_the_interpreters_line(python):
    with Target([python.path, TARGETS / "line_tables.py", 7]) as target:
        tables = target.report()
    kind = layout_of((LAYOUTS / f"{python.series}.inc").read_text())["code.line_format"]
    number = ["LNOTAB_UNSIGNED", "LNOTAB", "RANGES", "LOCATIONS"].index(kind[len("PV_LINES_") :])
    requests = "".join(
        f"{number} {first} {len(lines)} {bytes.fromhex(table).hex(' ')}\n"
        for first, table, lines in tables
    )
    output = subprocess.check_output(
        [PITVIPER.with_name("decode-lines")], input=requests, text=True
    )
    assert len(tables) > 50
    assert [list(map(int, line.split())) for line in output.splitlines()] == [t[2] for t in tables]


@every_build
def test_table_equals_the_interpreters_headers(python):
    assert_table_is_printed(python, python.series)


@some_series("3.15")
def test_free_threaded_table_equals_the_headers_of_an_ordinary_build(python):
    assert_table_is_printed(python, f"{python.series}t", "-DPy_GIL_DISABLED")


def assert_table_is_printed(python, series, *flags):
    path = LAYOUTS / f"{series}.inc"
    assert path.exists(), f"pitviper lacks Python {series}: CONTRIBUTING.md says how to add it"
    if not (python.include / "Python.h").exists():
        pytest.skip("needs the interpreter's headers")
    command = [ROOT / "tools/layout/print-layout", python.path, *flags]
    printed, table = subprocess.check_output(command, text=True), path.read_text()
    # Patch releases may move what the process itself publishes, but not where it publishes it.
    published = dict(re.findall(r"PUBLISHED\((.*), (\d+)\)", table))
    assert dict(re.findall(r"PUBLISHED\((.*), (\d+)\)", printed)) == published
    assert layout_of(printed) | published == layout_of(table) | published


@some_series("2.7", "3.9", "3.12", "3.15")
def test_deep_stack_is_whole(python):
    with scene(python, "deep", 20000) as target:
        tid = target.report()["tid"]
        await_sleep(tid)
        found = functions(dump(target.pid)[tid])
    assert found.count("descend") == 20001
    assert found[-1].endswith("_bootstrap")


@some_series("3.9", "3.12")
@each_engine
def test_stack_past_the_limit_keeps_its_leaf_end_and_is_marked(python):
    with scene(python, "deep", 70000) as target:
        await_sleep(target.report()["tid"])
        recording = record("-p", target.pid, "-d", 0.3, "--idle")
    stack = names(max(recording.stacks, key=len))
    assert (stack[0], stack[-2], len(stack)) == ("[truncated]", "asleep", 65536 + 1)
    assert recording.stats["losses"]["truncated"] == recording.ticks


@some_series("2.7", "3.9", "3.11", "3.12", "3.14t", "3.15")
@pytest.mark.parametrize(
    ("engine", "flags"),
    [("bpf", []), ("remote", []), ("remote", ["--blocking"])],
    ids=["bpf", "remote", "paused"],
    indirect=["engine"],
)
def test_code_that_comes_and_goes_never_has_a_stale_name(python, flags, two_cpus):
    with scene(python, "passing_code", 10, **two_cpus[0]) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 1, "-r", 3000, *flags, **two_cpus[1])
    named = 0
    for stack, count in recording.stacks.items():
        for caller, frame in zip(stack, stack[1:]):
            if caller.name in ("from_even", "from_odd") and frame.name != "[unknown code]":
                number = int(frame.name.removeprefix("made_"))
                assert (frame.file, frame.line) == (f"made_{number}.py", number + 1)
                assert caller.name == ("from_odd" if number % 2 else "from_even")
                named += count
    if not flags:
        assert named > 20
        assert recording.bad_stacks <= recording.ticks / 100


@remote_only
def test_memory_stays_flat_while_code_comes_and_goes(python, tmp_path):
    # AddressSanitizer would hold on to what is freed.
    environment = {"ASAN_OPTIONS": "quarantine_size_mb=0:thread_local_quarantine_size_kb=0"}
    with scene(python, "passing_code", 10) as target:
        target.report()
        profiler = start_recording(target.pid, tmp_path / "out.svg", "-r", 4000, env=environment)
        await_ticks(profiler, 2000)
        before = status_field(profiler.pid, "RssAnon")
        await_ticks(profiler, 10000)
        growth = status_field(profiler.pid, "RssAnon") - before
        profiler.send_signal(signal.SIGINT)
        profiler.communicate()
    assert growth < 512


@some_series("2.7", "3.9", "3.12", "3.15")
@pytest.mark.parametrize("how", ["cycle", "garbage"])
@each_engine
def test_damaged_frames_are_a_counted_loss(python, how):
    link = layout_of((LAYOUTS / f"{python.series}.inc").read_text())["frame.previous"]
    with c_scene(python, "damaged", how, link) as target:
        await_sleep(target.report()["tid"])
        recording = record("-p", target.pid, "-d", 0.1, "--idle")
    assert [names(stack) for stack in recording.stacks] == [["[unreadable]"]]
    assert recording.stats["losses"]["unreadable"] == recording.ticks


def test_file_names_are_shortened_to_their_package(python):
    code = (
        "import json.decoder, os; json.loads('{}', object_hook=lambda _: (print(1), os.read(0, 1)))"
    )
    with Target([python.path, "-u", "-c", code]) as target:
        target.report()
        await_sleep(target.pid)
        short, full = (dump(target.pid, *flags)[target.pid] for flags in ([], ["--full-filenames"]))
    assert [frame["short_filename"] for frame in short["frames"][:2]] == [
        "<string>",
        "json/decoder.py",
    ]
    assert full["frames"][1]["short_filename"] == json.decoder.__file__
