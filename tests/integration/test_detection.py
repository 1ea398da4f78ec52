"""The interpreter is found however it got there, and each failure has its own message."""

import os
import shutil
import signal
import subprocess
import sysconfig

import pytest

from driving import (
    NOBODY,
    assert_refused,
    await_sleep,
    await_ticks,
    c_scene,
    compile_c,
    dump,
    each_engine,
    every_series,
    functions,
    needs_root,
    record,
    run,
    scene,
    scene_command,
    some_series,
    start_recording,
)
from harness import interpreters
from harness.jits import let_run
from harness.process import PATIENCE, PITVIPER, SLOWNESS, TARGETS, Target, thread_state, wait_until
from harness.stacks import count_with, names, parse_collapsed

AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
EMBEDDED = "import os\ndef embedded():\n os.write(1, b'1\\n')\n os.read(0, 1)\nembedded()"
SPIN = f"""
import time
def {{0}}():
    end = time.process_time() + {0.25 * SLOWNESS}
    while time.process_time() < end: pass
{{0}}()
"""

shared_builds = [python for python in interpreters.installed() if python.library]
every_shared_series = pytest.mark.parametrize(
    "python", {python.series: python for python in shared_builds}.values(), ids=str
)


@pytest.fixture(scope="module")
def host_program(public):
    return compile_c("host_program.c", public / "host", "-ldl")


def home_of(python):
    return {"PYTHONHOME": str(python.path.parents[1])}


def assert_embedded_is_found(target, **options):
    target.report()
    await_sleep(target.pid)
    assert functions(dump(target.pid, **options)[target.pid]) == ["embedded", "<module>"]


@every_shared_series
def test_stripped_renamed_and_replaced_library_is_found(python, host_program, tmp_path):
    library = tmp_path / "plugin.bin"
    subprocess.run(["strip", "-o", library, python.library], check=True)
    steps = ["load", library, "wait", "start", "run", EMBEDDED]
    with Target([host_program, *steps], env=home_of(python)) as target:
        target.report()
        library.unlink()
        library.write_text("an upgrade")
        target.nudge()
        assert_embedded_is_found(target)


@needs_root
def test_ordinary_user_reads_own_process_whose_executable_was_deleted(python, public):
    executable = shutil.copy(python.path, public / "renamed")
    command = [
        executable,
        "-c",
        "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, -1, 0, 0, 0)\n" + EMBEDDED,
    ]
    with Target(command, env={"PYTHONHOME": "/usr"}, **AS_NOBODY) as target:
        os.unlink(executable)
        assert_embedded_is_found(target, program=public / "pitviper", **AS_NOBODY)


@pytest.mark.parametrize(
    "damage", [[], ["--strip-all"], ["--strip-all", "--rename-section=.PyRuntime=.x"]]
)
def test_interpreter_linked_into_a_program_that_exports_nothing_is_found(damage, tmp_path):
    archive = f"{sysconfig.get_config_var('LIBPL')}/{sysconfig.get_config_var('LIBRARY')}"
    libraries = ["-no-pie", archive, "-lm", "-lz", "-lexpat"]
    program = compile_c("static_host.c", tmp_path / "app", *libraries)
    subprocess.run(["objcopy", *damage, program], check=True)
    with Target([program, EMBEDDED], env={"PYTHONHOME": "/usr"}) as target:
        assert_embedded_is_found(target)
    late = f"import sys; sys.argv = ['', 'sleep']\n{(TARGETS / 'shutdown.py').read_text()}"
    with Target([program, late], env={"PYTHONHOME": "/usr"}) as target:
        target.report()
        await_sleep(target.pid)
        assert functions(dump(target.pid)[target.pid]) == ["Searcher.__del__"]


@some_series("3.9")
def test_threads_of_musl_are_matched(python, tmp_path):
    flags = [f"-I{python.include}", f"-I{python.include}/internal", "-w", "-rdynamic"]
    program = compile_c("musl_stand_in.c", tmp_path / "app", *flags, compiler="musl-gcc")
    with Target([program]) as target:
        tid = target.report()["tid"]
        await_sleep(tid)
        threads = dump(target.pid)
    assert functions(threads[tid]) == ["on_musl"]
    assert functions(threads[target.pid]) == ["[native thread: app]"]


def test_files_mapped_as_data_are_passed_over(python):
    for path in (python.path, python.library):
        with c_scene(python, "mapped_as_data", path) as target:
            await_sleep(target.report()["tid"])
            assert "mapped_as_data" in functions(dump(target.pid)[target.pid])


@pytest.mark.parametrize("order", [1, -1])
def test_live_one_of_two_libraries_is_used(host_program, order):
    if len({python.series for python in shared_builds}) < 2:
        pytest.skip("needs two versions of libpython")
    idle, live = [shared_builds[0], shared_builds[-1]][::order]
    steps = ["load", idle.library, "load", live.library, "start", "run", EMBEDDED]
    with Target([host_program, *steps], env=home_of(live)) as target:
        assert_embedded_is_found(target)


@each_engine
def test_interpreter_is_sampled_whenever_it_exists(python, host_program):
    steps = ["run", SPIN.format("first"), "stop", "start", "run", SPIN.format("second"), "stop"]
    late = ["sh", "-c", 'sleep 0.3; exec "$@"', "sh", host_program, "load", python.library, "start"]
    recording = record("-r", 500, "--", *late, *steps, env=home_of(python))
    assert recording.count("first") > 20 and recording.count("second") > 20


@every_series()
def test_hang_late_in_shutdown_is_dumped(python):
    with Target([python.path, TARGETS / "shutdown.py", "sleep"]) as target:
        target.report()
        await_sleep(target.pid)
        [name] = functions(dump(target.pid)[target.pid])
    assert name.endswith("__del__")


@some_series("3.9", "3.12")
@each_engine
def test_hang_late_in_shutdown_is_recorded(python):
    with Target([python.path, TARGETS / "shutdown.py", "spin"]) as target:
        target.report()
        recording = record("-p", target.pid, "-d", 0.1, "-r", 1000)
    [[frame]] = {tuple(names(stack)) for stack in recording.stacks}
    assert frame.endswith("__del__")


def test_attached_recording_waits_for_dlopen(python, host_program, tmp_path):
    steps = ["wait", "load", python.library, "start", "run", SPIN.format("late")]
    with Target([host_program, *steps], env=home_of(python)) as target:
        target.report()
        command = [
            PITVIPER,
            "record",
            "-p",
            str(target.pid),
            "-r",
            "500",
            "-o",
            tmp_path / "out.txt",
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as profiler:
            assert "waiting for Python" in profiler.stderr.readline()
            target.nudge()
            profiler.communicate()
    assert profiler.returncode == 0
    assert count_with(parse_collapsed((tmp_path / "out.txt").read_text()), "late") > 5


@some_series("2.7", "3.15")
@each_engine
def test_exec_into_another_python_is_followed(python):
    system = interpreters.system()
    for first, second in [(system, python), (python, system), (system, system)]:
        command = scene_command(first, "exec_into", *scene_command(second, "busy", 0.2))
        recording = record("-r", 500, "--", *command)
        assert recording.count("exec_into") > 20 and recording.count("busy") > 20


@each_engine
def test_reused_pid_ends_the_recording(python, container, public, tmp_path, engine):
    if engine == "bpf":
        # It cannot run in a user namespace.
        container = [word for word in container if word != "--map-root-user"]
    reuse = compile_c("pid_reuse.c", public / "pid_reuse")
    output = tmp_path / "out.txt"
    scenes = " ".join(map(str, scene_command(python, "")))
    # pitviper is held while the pid changes hands, so that it never sees the pid free.
    script = f"""
        mkfifo log
        {reuse} 500 {scenes} busy > log & first=$!
        read -r _ < log
        {PITVIPER} record --engine {engine} -v -p 500 -o {output} 2> log & profiler=$!
        exec 3< log; read -r _ <&3
        kill -STOP $profiler; kill -KILL 500; wait $first
        mkfifo ready
        {reuse} 500 {scenes} rhythm > ready &
        read -r _ < ready
        kill -CONT $profiler; wait $profiler
    """
    subprocess.run([*container, "sh", "-c", script], check=True, timeout=PATIENCE, cwd=tmp_path)
    assert "rhythm" not in output.read_text()


def test_process_that_is_not_python_is_refused(tmp_path):
    with Target(["sh", "-c", "echo 1; read -r _"]) as target:
        target.report()
        assert_refused(run("dump", "-p", target.pid), "not a Python program", "--subprocesses")
        recording = run("record", "-p", target.pid, "-d", 0.2, "-o", tmp_path / "out.svg")
    assert_refused(recording, "not a Python program")
    assert not list(tmp_path.iterdir())


def test_loaded_but_unstarted_interpreter_is_named(python, host_program):
    with Target([host_program, "load", python.library, "wait"]) as target:
        target.report()
        assert_refused(run("dump", "-p", target.pid), "is not running it", "libpython")


def test_missing_process_and_zombie_are_told_apart():
    assert_refused(run("dump", "-p", 2**31 - 1), "there is no process")
    with Target(["true"]) as target:
        wait_until(lambda: thread_state(target.pid) == "Z", "it is a zombie")
        assert_refused(run("dump", "-p", target.pid), "zombie")


@some_series("3.13", "3.13t")
def test_unknown_version_is_refused_by_name(python, tmp_path):
    version = "Python 3.99.0 (free-threaded)" if python.free_threaded else "Python 3.99.0"
    known = "free-threaded CPython 3.13 to" if python.free_threaded else "CPython 2.7 and 3.6 to"
    with c_scene(python, "future_version") as target:
        target.report()
        assert_refused(run("dump", "-p", target.pid), f"{version} is not supported", known)
        assert_refused(run("record", "-p", target.pid, cwd=tmp_path), "Python 3.99.0")


@needs_root
def test_each_lack_of_permission_has_its_cause(python, public):
    program = public / "pitviper"
    with scene(python, "asleep") as target:
        target.report()
        result = run("dump", "-p", target.pid, program=program, **AS_NOBODY)
        assert_refused(result, "another user", "sudo")
        result = run("dump", "-p", target.pid, prefix=["setpriv", "--bounding-set=-sys_ptrace"])
        assert_refused(result, "CAP_SYS_PTRACE", "--cap-add")
    with Target([python.path, public / "scenes_with_c.py", "undumpable"], **AS_NOBODY) as target:
        target.report()
        assert_refused(run("dump", "-p", target.pid, program=program, **AS_NOBODY), "not dumpable")


@needs_root
@pytest.mark.parametrize("level", [1, 2])
def test_process_that_proc_hides_is_not_said_to_be_missing(public, level):
    script = f'mount -t proc -o hidepid={level} proc /proc && exec "$@"'
    as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    # Before Linux 5.8 the option holds for all mounts of a PID namespace, so it has its own, in
    # which the process to be hidden is the first.
    prefix = ["unshare", "--pid", "--fork", "--mount", "sh", "-c", script, "sh"]
    prefix += ["sh", "-c", '"$@"; exit', "sh", *as_nobody]
    options = {"prefix": prefix, "program": public / "pitviper", "cwd": "/tmp"}
    for command in (["dump"], ["record", "-o", os.devnull]):
        assert_refused(run(*command, "-p", 1, **options), "hidepid", "sudo")
    assert_refused(run("dump", "-p", 999, **options), "there is no process")


@each_engine
def test_recording_ends_with_its_target(python, tmp_path):
    with scene(python, "busy") as target:
        target.report()
        profiler = start_recording(target.pid, tmp_path / "out.txt", "-r", 5000)
        await_ticks(profiler, 3)
        let_run(target.pid, 0.05)
        await_ticks(profiler, 3)
        os.kill(target.pid, signal.SIGKILL)
        profiler.communicate(timeout=PATIENCE)
        assert target.process.wait(PATIENCE) == -signal.SIGKILL
    assert profiler.returncode == 0
    assert "spin" in (tmp_path / "out.txt").read_text()
