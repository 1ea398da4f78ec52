"""The Python package: profiles from code, from its command line, in IPython and in pytest."""

import contextvars
import html
import importlib
import json
import os
import pickle
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from driving import NOBODY, await_sleep, each_engine, needs_root, run, scene, some_series
from harness.process import (
    PATIENCE,
    PITVIPER,
    ROOT,
    SLOWNESS,
    TARGETS,
    Target,
    thread_state,
    wait_until,
)
from harness.stacks import count_with, parse_collapsed

PACKAGE = ROOT / "python"
BURN = f"import time\ndef burn():\n  end = time.process_time() + {0.05 * SLOWNESS}\n"
BURN += "  while time.process_time() < end: pass\n"


@pytest.fixture(autouse=True)
def pitviper(monkeypatch, tmp_path):
    monkeypatch.setenv("PITVIPER", str(PITVIPER))
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.syspath_prepend(PACKAGE)
    monkeypatch.chdir(tmp_path)
    return importlib.import_module("pitviper")


def command(python, *arguments):
    return [python.path, "-W", "error::ResourceWarning", TARGETS / "self_profiling.py", *arguments]


def reports(python, *arguments):
    program, *words = command(python, *arguments)
    result = run(*words, program=program)
    assert (result.returncode, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


def samples_in(path, name):
    return count_with(parse_collapsed(run("convert", "-f", "raw", path).stdout), name)


@each_engine
@some_series("3.6", "3.15")
def test_profile_covers_its_block_and_nothing_else(python, engine):
    [result] = reports(python, "span", "out.txt", engine)
    assert (result["engine"], result["mode"], result["rate"]) == (engine, "wall", 1000)
    assert result["span"] <= result["duration"] + 0.003
    stacks = result["stacks"]
    assert sum(stack["samples"] for stack in stacks) == result["samples"]
    assert sum(parse_collapsed(Path("out.txt").read_text()).values()) == result["samples"]
    assert {"MainThread", "bystander"} <= {stack["thread_name"] for stack in stacks}
    frames = [
        frame for stack in stacks if stack["tid"] == result["pid"] for frame in stack["frames"]
    ]
    assert {name for name, *_ in frames if name[0] != "["} == {"<module>", "span", "inside", "burn"}
    assert os.listdir() == ["out.txt"]


def test_profiler_shares_the_program_s_session_but_not_its_process_group(python):
    [(session, group, profiler)] = reports(python, "kinship")
    assert session == profiler["session"]
    assert group != profiler["group"] == profiler["pid"]


def test_decorator_profiles_each_outermost_call(python):
    (depth, name, recursive), (value, awaiting), failing = reports(python, "decorated")
    assert (depth, name, value) == (3, "recursive", "awaited")
    for names, own in [(recursive, "recursive"), (awaiting, "coroutine"), (failing, "failing")]:
        assert "inside" in names
        assert {name.split(".")[-1] for name in names} & {"recursive", "coroutine", "failing"} == {
            own
        }


def test_profiles_nest(python):
    [(outer, inner, leaf)] = reports(python, "nested")
    assert {"inside", "outside"} <= set(outer)
    assert "inside" in inner
    assert "outside" not in inner
    assert leaf == "nested"


def test_forked_children_leave_the_profile_running(python):
    [names] = reports(python, "forking")
    assert "inside" in names


def test_profiler_is_not_among_the_subprocesses(python):
    assert reports(python, "with_a_child") == [{"child": True, "profiler": False}]


def has_ended(pid):
    try:
        return thread_state(pid) == "Z"
    except OSError:
        return True


def test_killed_program_ends_the_profiler_and_leaves_its_recording(python):
    with Target(command(python, "unfinished", "out.html")) as target:
        profiler = target.report()
        target.process.kill()
        wait_until(lambda: has_ended(profiler), "the profiler ends")
    [recording] = Path().glob("out.html.*.pitviper")
    assert samples_in(recording, "inside") > 0


@some_series("3.6", "3.15")
def test_profile_outlasts_ctrl_c_and_is_written_at_exit(python):
    with Target(command(python, "unfinished", "out.txt")) as target:
        target.report()
        os.killpg(target.pid, signal.SIGINT)
        assert target.process.wait(PATIENCE) == 0
    assert samples_in("out.txt", "outside") > 0


def test_mistakes_raise_with_their_cause_before_any_work(python):
    causes = ["'0' is not valid for --rate", "'out.xyz' has no known extension", "No such file"]
    causes += ["cannot write", "no profile is running", "4194305", "ELF program", "parentheses"]
    causes += ["generator", "already called", "$PITVIPER is '/missing'"]
    messages = reports(python, "refused")
    for index, cause in enumerate(causes):
        assert cause in messages[index]
    assert os.listdir() == []


def plant_link(name, destination):
    os.symlink(destination, name)
    os.lchown(name, NOBODY, NOBODY)


@needs_root
@pytest.mark.parametrize("folder", ["planted", "planted/below", "ours"])
def test_no_file_is_created_through_a_planted_link(pitviper, folder):
    os.makedirs("closed/below")
    plant_link("planted", "closed")
    os.symlink("planted", "ours")
    # A file changes this even if it is removed again.
    os.utime(folder, ns=(0, 0))
    with pytest.raises(pitviper.Error, match="may have planted 'planted'"):
        pitviper.profile(f"{folder}/out.txt").start()
    assert os.stat(folder).st_mtime_ns == 0


@needs_root
def test_recording_is_not_read_or_removed_through_a_link_planted_meanwhile(pitviper):
    os.mkdir("shared")
    profile = pitviper.profile("shared/out.txt").start()
    os.rename("shared", "closed")
    plant_link("shared", "closed")
    with pytest.raises(pitviper.Error, match="may have planted 'shared'"):
        profile.stop()
    assert len(os.listdir("closed")) == 1
    with pytest.raises(pitviper.Error, match="no result"):
        _ = profile.result


@pytest.mark.parametrize("folder", ["relative", "absolute", "/proc/self/cwd/real"])
def test_own_links_are_followed(pitviper, tmp_path, folder):
    os.mkdir("real")
    os.symlink("real/../real/", "relative")
    os.symlink(tmp_path / "relative", "absolute")
    with pitviper.profile(f"{folder}/out.txt"):
        pass
    assert os.listdir("real") == ["out.txt"]


def test_loaded_profile_is_plain_data(pitviper):
    Path("in.txt").write_text("a (m.py:1);b (m.py:5);a (m.py:2) 3\na (m.py:1);b (m.py:6) 4\n")
    result = pickle.loads(pickle.dumps(pitviper.load(Path("in.txt"))))
    assert result.samples == 7
    assert [(s.samples, [f.line for f in s.frames]) for s in result.stacks] == [
        (4, [1, 6]),
        (3, [1, 5, 2]),
    ]
    assert [(f.name, f.own, f.total) for f in result.functions] == [("b", 4, 7), ("a", 3, 7)]
    assert re.search(r"57.1% +4 +100.0% +7 +b", result.report())
    result.save("-", "raw", nolineno=True)
    assert Path("-").read_text() == "a (m.py);b (m.py) 4\na (m.py);b (m.py);a (m.py) 3\n"


def test_hostile_names_come_back_whole_and_stay_in_their_frame(pitviper):
    name = 'a;b (c:1) 2\n"></iframe><script>\\é'
    scope = {}
    exec(BURN, scope)
    scope["burn"].__code__ = scope["burn"].__code__.replace(co_filename=name)
    with pitviper.profile(rate=1000, mode="wall") as profile:
        scope["burn"]()
    assert ("burn", name) in [function[:2] for function in profile.result.functions]
    shape = r'<iframe [^<>]*sandbox="allow-scripts" [^<>]*srcdoc="([^"<>]*)"></iframe>'
    page = html.unescape(re.fullmatch(shape, profile._repr_html_())[1])
    profile.result.save("out.html")
    assert page == Path("out.html").read_text()


def test_dump_returns_threads(python, pitviper):
    with scene(python, "asleep") as target:
        await_sleep(target.report()["pid"])
        [thread] = pitviper.dump(target.pid)
        assert pitviper.dump(target.pid, blocking=True)[0].tid == thread.tid
        with pytest.raises(pitviper.Error, match="contradicts"):
            pitviper.dump(target.pid, blocking=True, nonblocking=True)
    assert (thread.pid, thread.tid, thread.active) == (target.pid, target.pid, False)
    assert thread.frames[0][:2] == ("<module>", str(TARGETS / "scenes.py"))


@pytest.mark.parametrize("site", ["lib/python3.9/site-packages", "."])
def test_binary_is_found_where_an_installer_puts_it(python, site, tmp_path):
    shutil.copytree(PACKAGE / "pitviper", tmp_path / site / "pitviper")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/pitviper").symlink_to(PITVIPER)
    code = "import pitviper; print(pitviper._binary.find())"
    result = run("-c", code, program=python.path, env={"PYTHONPATH": site, "PATH": "/missing"})
    assert result.stdout == f"{tmp_path}/bin/pitviper\n"


@pytest.mark.parametrize("program", [["app.py"], ["-m", "app"]], ids=["script", "module"])
@some_series("3.6", "3.15")
def test_module_runs_a_program_as_python_would(python, program):
    facts = "print(__name__, sys.argv, sys.path[0], sys.flags.optimize, sys.executable)"
    Path("app.py").write_text(f"{BURN}burn()\nimport sys\n{facts}\nsys.exit(7)")
    words = [*program, "-o", "--help", "a b"]
    options = ["-Fo", "out.txt", "-r1000", "--mode", "wall"]
    result = run("-O", "-m", "pitviper", *options, *words, program=python.path)
    assert (result.returncode, result.stdout) == (7, run("-O", *words, program=python.path).stdout)
    assert samples_in("out.txt", "burn") > 0


def test_module_refuses_a_missing_script(python):
    result = run("-m", "pitviper", "missing.py", program=python.path)
    assert result.returncode == 2
    assert "no script 'missing.py'" in result.stderr


def run_pytest(*options):
    plugins = ["-p", "pitviper.pytest_plugin", "-p", "xdist.plugin", "--pitviper"]
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return run("-m", "pytest", *plugins, *options, program=sys.executable, env=environment)


def test_pytest_replaces_no_earlier_report():
    Path("test_it.py").write_text("def test_it(): pass")
    Path("pitviper.html").write_text("earlier")
    assert f"Wrote {Path('pitviper-2.html').resolve()}" in run_pytest().stdout
    assert Path("pitviper.html").read_text() == "earlier"
    assert "<html" in Path("pitviper-2.html").read_text()


@pytest.mark.parametrize("workers, output", [(0, "out.txt"), (1, "gw0-out.txt")])
def test_pytest_profiles_its_tests(workers, output):
    Path("test_it.py").write_text(f"{BURN}def test_it():\n  burn()\n  assert False")
    result = run_pytest("-n", workers, "--pitviper-output=out.txt", "--pitviper-rate=1000")
    assert result.returncode == 1, result.stderr
    assert f"Wrote {Path(output).resolve()}" in result.stdout
    assert samples_in(output, "burn") > 0


@pytest.mark.parametrize("workers", [0, 1])
def test_pytest_lists_the_slowest_tests_with_their_hottest_lines(workers):
    Path("test_it.py").write_text(
        f"{BURN}import pytest\ndef test_quick(): pass\n"
        "@pytest.mark.parametrize('x', ['a+(b'])\ndef test_slow(x):\n  burn()\n"
    )
    printed = run_pytest("-n", workers, "--pitviper-rate=1000").stdout
    slowest = printed[printed.index("Slowest tests:") :].splitlines()
    assert slowest[1].endswith(" s  test_it.py::test_slow[a+(b]")
    assert "burn" in slowest[2]
    assert slowest[3].endswith(" s  test_it.py::test_quick")


def test_pytest_labels_the_first_test_from_its_start(pitviper):
    Path("test_it.py").write_text(f"{BURN}def test_it():\n  burn()")
    run_pytest("--pitviper-output=out.pitviper", "--pitviper-rate=1000")
    result = pitviper.load("out.pitviper")
    whole, labelled = (
        sum(function.total for function in part.functions if function.name == "burn")
        for part in (result, result.select(label="request=::test_it$"))
    )
    assert labelled == whole > 0


def test_result_and_dump_have_labels(pitviper):
    tenant, space = contextvars.ContextVar("tenant"), {}
    exec(BURN, space)
    with pitviper.profile(rate=1000, label_var=["tenant"]) as profiled:
        for name in "ab":
            tenant.set(name)
            space["burn"]()
    counts = profiled.result.labels["tenant"]
    assert set(counts) == {"a", "b"}
    assert profiled.result.select(label="tenant=^b$").samples == counts["b"]
    (main,) = (x for x in pitviper.dump(label_var="tenant") if x.tid == os.getpid())
    assert main.labels == {"tenant": "b"}


def test_cell_magic_in_a_real_kernel(monkeypatch, tmp_path):
    pytest.importorskip("ipykernel")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    kernels = importlib.import_module("jupyter_client.manager")
    manager = kernels.KernelManager(transport="ipc", ip=str(tmp_path / "kernel"))
    manager.start_kernel()
    client = manager.client()

    def execute(code):
        messages = []
        # By default a kernel drops a request that comes right after an error.
        reply = client.execute_interactive(
            code, output_hook=messages.append, stop_on_error=False, timeout=PATIENCE
        )
        shown = [message["content"]["data"] for message in messages if "data" in message["content"]]
        return reply["content"].get("ename"), shown

    try:
        client.start_channels()
        client.wait_for_ready(PATIENCE)
        assert execute("%load_ext pitviper") == (None, [])
        error, [shown] = execute(f"%%pitviper -r 1000 --mode wall -o out.txt\n{BURN}burn()\nx = 5")
        assert error is None
        assert shown["text/html"].startswith("<iframe")
        assert execute("x, _.mode") == (None, [{"text/plain": "(5, 'wall')"}])
        error, [shown] = execute("%%pitviper\n1 / 0")
        assert (error, "text/html" in shown) == ("ZeroDivisionError", True)
        assert execute("%%pitviper --mode fast\npass") == ("UsageError", [])
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert samples_in("out.txt", "burn") > 0
