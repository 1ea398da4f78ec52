"""A PyPy that pitviper launches samples itself, and behaves as if it had been run directly."""

import json
import math
import os
import shutil
import signal
import subprocess
import zipfile

import pytest

from driving import NOBODY, assert_refused, needs_root, record, run
from harness.process import PATIENCE, PITVIPER, TARGETS, Target
from harness.stacks import count_with, names, parse_collapsed

PYPY = shutil.which("pypy3")
pytestmark = pytest.mark.skipif(not PYPY, reason="needs pypy3")


def scene(name, *arguments, folder=TARGETS):
    return ["--rate", 500, "--", PYPY, folder / "for_pypy.py", name, *arguments]


def test_compiled_frames_have_their_shares():
    recording = record(*scene("shares"))
    assert (recording.stats["engine"], recording.stats["mode"]) == ("vmprof", "cpu")
    root = ["<module>", "shares", "both"]
    heavy, light = (
        sum(count for stack, count in recording.stacks.items() if names(stack) == [*root, *leaves])
        for leaves in (["heavy", "spin"], ["light", "spin"])
    )
    assert heavy + light > recording.count("shares") / 2
    # While it waits for a CPU its samples repeat, so only those of its one second count.
    independent = min(heavy + light, 300)
    assert abs(heavy / (heavy + light) - 0.75) <= 5 * math.sqrt(0.75 * 0.25 / independent)
    files = {frame.file for stack in recording.stacks for frame in stack}
    assert "for_pypy.py" in files
    assert not [file for file in files if "pitviper" in file or "app_main" in file]
    assert "spin (for_pypy.py:" in recording.result.stderr


def test_wall_mode_tells_threads_apart_and_leaves_others_alone():
    recording = record("--mode", "wall", "--threads", *scene("threads"))
    truth = json.loads(recording.result.stdout)
    for name, tid in truth["tids"].items():
        owners = {stack[0].name for stack in recording.stacks if name in names(stack)}
        assert owners == {f"thread ({tid}): {name}"}
        assert 10 < recording.count(name) <= recording.ticks
    assert recording.count("[native thread: pypy3]") > 10
    assert (truth["thread_count"], truth["alarms"]) == (4, 1)
    assert truth["slept"] >= 0.05
    assert "warning" not in recording.result.stderr.lower()


@pytest.mark.parametrize(("how", "status"), [("_exit", 5), ("kill", 137), ("raise", 1)])
def test_code_is_named_however_the_program_ends(how, status):
    recording = record(*scene("ending", how), status=status)
    assert recording.count("last_words") >= 5
    assert recording.stats["losses"]["unknown_code"] == 0


def test_program_that_takes_its_place_is_read_from_outside(python):
    recording = record(*scene("ending", python.path), input="hello\n", status=6)
    assert recording.count("last_words") >= 5
    assert recording.count("chatter") > 0


def test_forks_are_named_from_the_code_that_they_inherit():
    recording = record("--subprocesses", *scene("family"))
    for name, generation in [("after_fork", 1), ("from_parent", 2), ("from_child", 3)]:
        stacks = [stack for stack in recording.stacks if name in names(stack)]
        roots = {sum(text.startswith("process ") for text in names(stack)) for stack in stacks}
        assert roots == {generation}
        assert stacks[0][0].name.endswith('for_pypy.py family"')
        assert "exec(" not in stacks[0][0].name
    assert recording.stats["losses"]["unknown_code"] == 0


def test_forking_and_closing_descriptors_stall_nothing():
    assert record(*scene("careless")).count("still_sampled") >= 5


def test_greenlets_and_deep_stacks_are_sampled_and_silence_is_counted():
    recording = record(*scene("awkward"))
    assert recording.count("in_greenlet") >= 5
    deep = [names(stack) for stack in recording.stacks if names(stack)[0] == "[truncated]"]
    assert any(stack.count("descend") > 500 for stack in deep)
    losses = recording.stats["losses"]
    assert losses["truncated"] == recording.count("[truncated]")
    assert losses["unreadable"] + losses["thread_exited"] > 0


SHOW = """
import os, sys, traceback, _thread
print(sys.argv, sys.path[:2], sys.flags, sys.warnoptions, sys._xoptions, sorted(os.environ.items()))
print({key: type(value).__name__ for key, value in sorted(globals().items())})
print(globals().get("__file__"), __name__, sys.modules["__main__"].__dict__ is globals())
print(sorted(sys.modules), os.close, _thread.start_new_thread)
traceback.print_stack(file=sys.stdout)
def fail(): raise KeyError(1)
fail()
"""

COMMANDS = {
    "script": [PYPY, "lib/show.py", "-c", "two words"],
    "flags": [PYPY, "-ISb", "-W", "error", "-Xa=b", "--jit", "off", "--", "link.py"],
    "module": [PYPY, "-Bm", "lib.show", "-m"],
    "code": [PYPY, "-uc" + SHOW, "x"],
    "stdin": [PYPY, "-", "x"],
    "archive": [PYPY, "app.zip"],
    "missing": [PYPY, "missing.py"],
    "shebang": ["./tool", "x"],
    "env": ["env", "A=b", "./through_env"],
}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_program_sees_what_it_would_without_pitviper(tmp_path, command):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/show.py").write_text(SHOW)
    (tmp_path / "link.py").symlink_to("lib/show.py")
    (tmp_path / "python").symlink_to(PYPY)
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.writestr("__main__.py", SHOW)
    for name, line in [("tool", "./python -S "), ("through_env", "/usr/bin/env -S pypy3 -S -O")]:
        (tmp_path / name).write_text(f"#! {line}\n{SHOW}")
        (tmp_path / name).chmod(0o755)
    options = {"cwd": tmp_path, "input": SHOW}
    alone = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    recording = record("--", *command, status=alone.returncode, **options)
    assert recording.stats["engine"] == "vmprof"
    assert recording.result.stdout == alone.stdout
    assert recording.result.stderr.startswith(alone.stderr)
    assert "KeyError" in alone.stderr or "can't open file" in alone.stderr


def test_name_does_not_make_a_pypy(python, tmp_path):
    (tmp_path / "pypy3").symlink_to(python.path)
    command = [tmp_path / "pypy3", TARGETS / "scenes.py", "chatter", 0]
    assert record("--", *command, input="\n").stats["engine"] != "vmprof"


def test_control_c_completes_a_streamed_recording(tmp_path):
    output = tmp_path / "out.pitviper"
    command = [PITVIPER, "record", "-o", output, *scene("endless")]
    with Target(command, stderr=subprocess.DEVNULL) as profiler:
        pid = profiler.report()["pid"]
        os.kill(profiler.pid, signal.SIGINT)
        assert profiler.process.wait(PATIENCE) == 128 + signal.SIGINT
        assert not os.path.exists(f"/proc/{pid}")
    converted = run("convert", "-f", "raw", output)
    assert count_with(parse_collapsed(converted.stdout), "until_sampled") >= 5
    assert "def until_sampled(" in run("convert", "-f", "html", output).stdout
    assert run("convert", "-f", "chrometrace", "--from", "0.001", output).returncode == 0


def test_duration_ends_it_and_flags_that_cannot_apply_get_one_line():
    recording = record("-d", 0.3, "--native", "--gc", *scene("endless"))
    notes = [line for line in recording.result.stderr.splitlines() if line.startswith("pitviper:")]
    assert len(notes) == 1
    assert "ignoring --native, --gc" in notes[0]
    assert recording.ticks + recording.stats["losses"]["missed_ticks"] == 150
    assert_refused(run("record", "--gil", "-o", os.devnull, *scene("endless")), "GIL")


def test_bad_option_keeps_its_message_and_status():
    result = run("record", "-o", os.devnull, "--", PYPY, "--nonsense", "app.py")
    assert result.returncode == 2
    assert "Unknown option --nonsense" in result.stderr


def test_it_works_in_a_container(container):
    recording = record(*scene("ending", "_exit"), prefix=container, status=5)
    assert recording.count("last_words") >= 5


@needs_root
def test_it_works_under_sudo(public):
    environment = {**os.environ, "SUDO_UID": str(NOBODY)}
    recording = record(*scene("ending", "_exit", folder=public), env=environment, status=5)
    assert recording.count("last_words") >= 5
