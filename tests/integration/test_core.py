"""A core file gives the dump that the process would have given."""

import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from driving import assert_refused, await_sleep, compile_c, every_series, run, some_series
from harness.process import TARGETS, Target, wait_until
from sandwiches import assert_whole, sandwich


def allow_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)


def take_by_kernel(target, folder):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    if not pattern.startswith("core") or not resource.getrlimit(resource.RLIMIT_CORE)[1]:
        pytest.skip(f"needs cores in the working directory, but they go to {pattern}")
    os.kill(target.pid, signal.SIGQUIT)
    target.process.wait()


def take_by_gdb(target, folder):
    command = ["gdb", "-nx", "--readnever", "-batch", "-p", str(target.pid), "-ex", "gcore"]
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)


def dump_and_core(python, folder, take, *flags, environment=None):
    """Of a program with two threads: its dump as it lives, and its core."""
    script = "import parking as p; p.start(p.park, name='other'); x = [1, 'é']; p.report_parked()"
    (folder / "job.py").write_text(f"# coding: utf-8\ndef job(n):\n  {script}\njob(7)\n")
    variables = {"PYTHONPATH": str(TARGETS), "MALLOC_ARENA_MAX": "1", **(environment or {})}
    command = [python, folder / "job.py", "an argument that is long " * 5, "last"]
    with Target(command, cwd=folder, env=variables, preexec_fn=allow_cores) as target:
        await_sleep(target.pid, target.report()[0]["tid"])
        live = run("dump", "-p", target.pid, *flags)
        assert "job (job.py:3)" in live.stdout
        take(target, folder)
    # A core does not tell that a descriptor is a pipe.
    text = re.sub(r"    \[waits for the other end of pipe.*\n", "", live.stdout)
    return text, next(folder.glob("core*"))


def without_descriptors(text):
    """What a descriptor stood for is not in a core."""
    return [line.partition(" on ")[0] for line in text.splitlines()]


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """The dump and core of a private copy of the interpreter, and that copy."""
    folder = tmp_path_factory.mktemp("moved")
    program = Path(shutil.copy("/usr/bin/python3", folder / "interpreter"))
    live, core = dump_and_core(program, folder, take_by_kernel, environment={"PYTHONHOME": "/usr"})
    yield live, core, program
    shutil.rmtree(folder)


@every_series()
def test_kernel_core_gives_the_same_dump(python, tmp_path):
    live, core = dump_and_core(python.path, tmp_path, take_by_kernel, "--native", "--locals")
    result = run("dump", "--core", core, "--native", "--locals")
    assert "n: 7" in result.stdout
    core.unlink()
    assert without_descriptors(result.stdout) == without_descriptors(live)
    assert result.stderr.endswith("had received SIGQUIT\n")


@some_series("3.8", "3.14")
def test_gdb_core_gives_the_same_dump(python, tmp_path):
    live, core = dump_and_core(python.path, tmp_path, take_by_gdb, "--native", "--locals")
    result = run("dump", "--core", core, "--native", "--locals")
    assert "n: 7" in result.stdout
    core.unlink()
    assert without_descriptors(result.stdout) == without_descriptors(live)
    assert result.stderr == ""


def test_thread_that_crashed_is_named_and_unwound(python, tmp_path):
    library = compile_c("sandwich.c", tmp_path / "libsandwich.so", "-g", "-shared", "-fPIC")
    with sandwich(python, library, "spin", cwd=tmp_path, preexec_fn=allow_cores) as target:
        target.report()
        wait_until(lambda: "c_inner" in run("dump", "-n", "-p", target.pid).stdout, "it spins")
        take_by_kernel(target, tmp_path)
    result = run("dump", "-jn", "-c", next(tmp_path.glob("core*")))
    (thread,) = json.loads(result.stdout)
    assert_whole(thread)
    assert (thread["active"], thread["os_thread_id"]) == (True, target.pid)
    assert f"thread {target.pid} had received SIGQUIT" in result.stderr


def test_missing_or_other_executable_is_named(moved, tmp_path):
    live, core, program = moved
    kept = shutil.move(program, tmp_path / "kept")
    try:
        assert_refused(run("dump", "-c", core), f"{program} is missing", "--root")
        shutil.copy("/bin/sh", program)
        assert_refused(run("dump", "-c", core), f"{program} is not the file that was loaded")
    finally:
        shutil.move(kept, program)
    assert run("dump", "-c", core).stdout == live


def test_files_are_found_under_another_root(moved, tmp_path):
    live, core, program = moved
    assert_refused(run("dump", "-c", core, "--root", tmp_path), f"{program} is missing")
    copy = tmp_path / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(program, copy)
    result = run("dump", "-c", core, "--root", tmp_path, "-v")
    # On aarch64 only libc's code shows that a thread was in a system call.
    assert result.stdout == (
        live.replace("(idle)", "(active)") if os.uname().machine == "aarch64" else live
    )
    assert "libc.so.6 is missing" in result.stderr
    assert "may lack frames" in result.stderr


def test_truncated_core_is_named_and_shows_nothing_false(moved, tmp_path):
    live, core, _ = moved
    cut = Path(shutil.copy(core, tmp_path))
    size = core.stat().st_size
    for length in [size - 1, *range(size - 4096, 0, -size // 24), 2000, 100, 30, 0]:
        os.truncate(cut, length)
        result = run("dump", "-c", cut)
        assert "truncated" in result.stderr
        frames = {line for line in result.stdout.splitlines() if line.startswith("    ")}
        assert {line for line in frames if "[" not in line} <= {*live.splitlines()}
        assert result.returncode == (0 if result.stdout else 1)


def test_damaged_notes_give_an_answer_or_an_error(moved, tmp_path):
    damaged = Path(shutil.copy(moved[1], tmp_path))
    with damaged.open("r+b", buffering=0) as file:
        start = file.read(8192)
        for seed in range(40):
            chance, changed = random.Random(seed), bytearray(start)
            for _ in range(20):
                changed[chance.randrange(18, len(changed))] = chance.choice([0, 0x7F, 0xFF])
            os.pwrite(file.fileno(), changed, 0)
            result = run("dump", "-c", damaged, "--native")
            if result.returncode:
                assert_refused(result)


def test_what_is_no_core_is_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert_refused(run("dump", "-c", "/bin/sh"), "not a core file", "unpacked")
    assert_refused(run("dump", "-c", tmp_path / "fifo"), "not a regular file")
    assert_refused(run("dump", "-c", tmp_path / "none"), "No such file")
    assert_refused(run("dump", "-c", "core", "-p", 1), "--core contradicts --pid", status=2)
