"""What only aarch64 has. The file's name keeps pytest from collecting it elsewhere."""

import importlib
import os
import subprocess
from pathlib import Path

import pytest

from driving import compile_c, dump, each_engine, record, remote_only, scene
from harness.process import PITVIPER, Target, wait_until
from harness.stacks import names
from hosting import burn, burner, each_way, prefix_for
from sandwiches import LAYERS, layers_in, sandwich


@pytest.mark.parametrize("file", ["unwind", "space", "names", "pthreads", "expression"])
def test_unit_tests_pass(file):
    environment = os.environ | {"CK_RUN_CASE": f"test_{file}.c"}
    subprocess.run([PITVIPER.with_name("unit-tests")], env=environment, check=True)


@pytest.fixture(scope="module", params=["standard", "pac-ret+leaf+b-key"])
def signing_library(request, public):
    if "paca" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("needs a CPU with pointer authentication")
    flags = ["-g", "-shared", "-fPIC", f"-mbranch-protection={request.param}"]
    return compile_c("sandwich.c", public / f"libsigning-{request.param}.so", *flags)


@each_engine
@pytest.mark.parametrize("manner", ["spin", "handler"])
def test_signed_return_addresses_are_followed(python, signing_library, manner):
    with sandwich(python, signing_library, manner) as target:
        target.report()
        recording = record("-n", "-p", target.pid, "-d", 2)
    stack = names(recording.stacks.most_common(1)[0][0])
    assert layers_in(stack, [*LAYERS, "[unwind failed]"]) == LAYERS


@remote_only
def test_wait_fails_only_for_a_signal_however_it_is_paused(tmp_path, two_cpus):
    program = compile_c("signalled_waits.c", tmp_path / "app")
    with Target([program], **two_cpus[0]) as target:
        target.report()
        record("-n", "--blocking", "-p", target.pid, "-d", 10, "-r", 20000, **two_cpus[1])
        target.nudge()
        counts = target.report()
    assert counts["signals"] > 0 and counts["waits"] > counts["signals"]
    assert counts["wrong"] == 0


def test_sleeper_without_a_frame_is_whole_however_late_it_stops(python, tmp_path):
    """libc's flock() keeps its caller in a register, so the thread is paused for that."""
    with scene(python, "blocked_everywhere", tmp_path) as target:
        target.report()

        def locker():
            threads = dump(target.pid, "-n").values()
            return next(thread for thread in threads if thread["thread_name"] == "lock")

        wait_until(lambda: locker().get("blocked_in") == "flock", "it blocks")
        for thread in (locker() for _ in range(15)):
            assert thread.get("blocked_in") == "flock"
            assert "start_thread" in [frame["name"] for frame in thread["frames"]]


@each_way
def test_agent_reads_python_and_native_programs(host, tmp_path, python, programs, way):
    """The agent's own tests give a program less time than an emulated Python takes to start."""
    app = host.start(*burner(python, "app", "on_request"))
    app.report()
    agent = host.start_agent(tmp_path, "-f", 50, "-d", 1000, prefix=prefix_for(way, programs))
    burn(app, 0.75)
    host.run(programs / "burner", 0.25)
    agent.stop()
    assert agent.count("app", "spin") > 0
    whole = agent.lines(lambda line: "main;outer;inner" in ";".join(line.frames))
    assert (whole.total() > agent.count("burner") / 2) == (way != "clocks")


def test_static_program_and_wheel_work(python, tmp_path):
    if not (PITVIPER.parents[1] / "dist").exists():
        pytest.skip("needs 'make dist'")
    artefacts = importlib.import_module("artefacts")
    artefacts.assert_profiles(artefacts.STATIC, python, tmp_path)
    artefacts.assert_wheel_works(artefacts.WHEEL, python, tmp_path)
