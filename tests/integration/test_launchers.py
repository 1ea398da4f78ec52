"""Without --subprocesses: the way through a launcher, and the hint when children do the work."""

import pytest

from driving import each_engine, record, run
from harness.process import SLOWNESS, Target
from harness.stacks import names
from launches import launched, shell_words

HINT = "use -s"


@pytest.mark.parametrize("flags", [[], ["--native"], ["--mode", "wall"]], ids=str)
@each_engine
def test_launcher_is_followed_to_each_python_but_no_further(python, flags):
    first = shell_words(launched(python, "as_daemon", 0.2))
    second = shell_words(launched(python, "master", 1e6, 0.2))
    script = f"{first}; timeout 1000 sh -c '{second}; true'; exit 4"
    recording = record(*flags, "--", "sh", "-c", script, status=4)
    assert recording.count("as_daemon") > 0 and recording.count("master") > 0
    assert recording.count("worker") == 0
    assert not any(name.startswith("process ") for s in recording.stacks for name in names(s))
    assert bool(recording.count("Py_BytesMain") or recording.count("_start")) == (
        "--native" in flags
    )


@each_engine
def test_idle_process_with_busy_python_children_gets_the_hint(python):
    with Target(launched(python, "master", 1e6)) as target:
        target.report()
        said = record("-p", target.pid, "-d", 0.3).result.stderr
        assert HINT in said and "--mode wall" not in said
        assert HINT in run("top", "-p", target.pid, "-d", 0.3).stderr
        assert HINT not in record("-s", "-p", target.pid, "-d", 0.3).result.stderr


@each_engine
def test_hint_is_given_for_children_that_are_gone_by_the_end(python):
    assert HINT in record("--", *launched(python, "master", 0.6 * SLOWNESS)).result.stderr


def test_no_hint_if_the_process_works_too_or_its_child_is_not_python(python):
    assert HINT not in record("--", *launched(python, "master", 1e6, 0.5)).result.stderr
    code = "import os; os.system('timeout 0.5 sh -c \"while :; do :; done\"')"
    assert HINT not in record("--", python.path, "-Sc", code).result.stderr


def test_top_runs_a_piped_program(python):
    work = f"while time.process_time() < {0.3 * SLOWNESS}: pass"
    code = f"import time\ndef piped():\n  {work}\npiped()\nexit(6)"
    result = run("top", "--", python.path, "-", input=code)
    assert result.returncode == 6
    assert "piped (<stdin>" in result.stdout
