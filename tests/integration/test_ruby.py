"""Ruby on the system's release. ruby_versions.py runs these tests on every other."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import containing
from driving import each_engine, needs_root, record, run
from harness import rubies
from harness.host import child_of
from harness.jits import has_in_order, let_run
from harness.process import SLOWNESS, Target, wait_until
from harness.stacks import count_with, names
from hosting import UNTIL_STOPPED, prefix_for
from refusals import seccomp_prefix
from watching import assert_nearly_all_whole, calls_within, fall_behind, watch

MILL = (rubies.SOURCES / "mill.rb").read_text().splitlines()
WHEAT = ("<main>", "Shop::Mill#grind", "Shop::Mill#wheat", "Array#each")
CHAINS = [
    (*WHEAT, "block in Shop::Mill#wheat", "Shop::Mill#wheat_grain"),
    ("<main>", "Shop::Mill#grind", "Shop::Mill.rye", "Enumerable#sort_by", "Shop::Mill.rye_grain"),
]


@pytest.fixture(scope="module")
def interpreter():
    return [rubies.system() or pytest.skip("needs Ruby")]


@pytest.fixture
def ruby(interpreter):
    """Starts a program, and returns it with its first report."""
    targets = []

    def start(program, *arguments):
        targets.append(Target([*interpreter, rubies.SOURCES / program, *arguments]))
        return targets[-1], targets[-1].report()

    yield start
    for target in targets:
        target.__exit__()


def assert_true_to_mill(stacks):
    """A method's caller must be on a line that has its name."""
    assert_nearly_all_whole(stacks)
    for stack in stacks:
        assert not ("wheat" in str(stack) and "rye" in str(stack)), stack
        for caller, callee in calls_within(stack, "mill.rb"):
            if callee.name.startswith("Shop::"):
                method = callee.name.removeprefix("Shop::Mill")[1:]
                assert f"{method}(" in MILL[caller.line - 1], stack
    for chain in CHAINS:
        assert any(has_in_order(stack, *chain) for stack in stacks), chain


@each_engine
def test_stacks_are_whole_and_true_to_the_source(ruby, tmp_path):
    """Its calls last a few microseconds."""
    assert_true_to_mill(watch(ruby("mill.rb", 300)[0], tmp_path, 0.5))


@each_engine
def test_native_frames_stand_between_rubys(ruby, tmp_path):
    stacks = watch(ruby("mill.rb")[0], tmp_path, 0.3, "--native")
    chain = ("__libc_start_main", "<main>", "Enumerable#sort_by", "Shop::Mill.rye_grain")
    inner = [
        stack[names(stack).index(chain[2]) : names(stack).index(chain[3])]
        for stack in stacks
        if has_in_order(stack, *chain)
    ]
    assert any(frame.file.startswith("libruby") for part in inner for frame in part), stacks


def test_without_bpf_and_perf_events_it_is_not_paused(ruby, programs):
    prefix = seccomp_prefix(programs, "bpf", "perf_event_open", "ptrace")
    recording = record("-p", ruby("mill.rb")[0].pid, "-d", 0.7, "-r", 500, prefix=prefix)
    assert "pause" not in recording.result.stderr
    assert_true_to_mill(recording.stacks)


def places_of(thread):
    """As Thread::Backtrace::Location has them, whose label lacks the class and "block in"."""
    bare = (frame["name"].split(" in ")[-1].replace("#", ".") for frame in thread["frames"])
    return [
        [name.rpartition(".")[2], frame["filename"], frame["line"]]
        for name, frame in zip(bare, thread["frames"], strict=True)
    ]


def test_dump_agrees_with_rubys_own_backtraces(ruby):
    target, expected = ruby("parked.rb")
    threads = json.loads(run("dump", "--json", "-p", target.pid).stdout)
    found = {thread["thread_name"]: places_of(thread) for thread in threads if thread["frames"]}
    for name, places in expected.items():
        for own, theirs in zip(found[name], places, strict=True):
            # From 3.4 a backtrace gives Ruby's built-in methods their caller's place.
            compared = 1 if own[1].startswith("<internal:") else 3
            assert own[:compared] == theirs[:compared], name
    assert found["main"][-1][0] == "<main>"


@each_engine
def test_wall_mode_has_sleeping_threads_by_their_names(ruby):
    target, _ = ruby("parked.rb")
    stacks = record("-p", target.pid, "--mode", "wall", "--threads", "-d", 0.3).stacks
    for name, method in {"napper": "Porter#nap", "enterer": "Porter.enter"}.items():
        own = [stack for stack in stacks if stack[0].name.endswith(f": {name}")]
        assert own and all(method in names(stack) for stack in own), (name, stacks)


@pytest.mark.skipif(not shutil.which("gcore"), reason="needs gdb")
def test_core_has_the_stacks_of_the_process(ruby, tmp_path):
    target, _ = ruby("parked.rb")

    def named(*source):
        threads = json.loads(run("dump", "--json", *source).stdout)
        return {t["thread_name"]: places_of(t) for t in threads if t["frames"]}

    wait_until(lambda: named("-p", target.pid)["main"][0][0] == "read", "it waits for input")
    command = ["gcore", "-o", tmp_path / "core", str(target.pid)]
    subprocess.run(command, check=True, capture_output=True)
    core = tmp_path / f"core.{target.pid}"
    saved = named("--core", core)
    core.unlink()
    assert saved == named("-p", target.pid)


@each_engine
def test_code_that_is_freed_and_moved_never_lends_its_name(ruby, tmp_path):
    target, _ = ruby("churn.rb")
    stacks = watch(target, tmp_path, 0.6, meanwhile=lambda p: fall_behind(p, target))
    for stack in stacks:
        assert not ("alpha" in str(stack) and "omega" in str(stack)), stack
    assert count_with(stacks, "alpha_work") and count_with(stacks, "omega_work")


def test_launched_program_has_its_source_and_its_category(interpreter, tmp_path):
    script = tmp_path / "my job.rb"
    end = 0.6 * SLOWNESS
    script.write_text(f"n = 0\nn += 1 while n % 99999 > 0 || Process.times.utime < {end}\n")
    result = run("record", "-r", 500, "-o", tmp_path / "p.pitviper", "--", *interpreter, script)
    hottest = result.stderr.split("Hottest lines:\n")[1].splitlines()[0]
    assert "<main> (my job.rb:2)" in hottest and "n += 1 while" in hottest
    assert "% Ruby" in result.stderr


def test_of_two_busy_threads_one_at_a_time_has_the_lock(interpreter):
    program = "def a = loop {}; def b = loop {}; Thread.new { a }; puts 0; $stdout.flush; b"
    with Target([*interpreter, "-e", program]) as target:
        target.report()
        recording = record("-p", target.pid, "--mode", "gil", "-d", 0.8)
    assert recording.count("Object#a") and recording.count("Object#b")
    assert recording.stacks.total() < 1.5 * recording.ticks


@needs_root
@containing.needs_crun
@pytest.mark.parametrize("way", ["bpf", "perf"])
def test_agent_reads_ruby_in_a_container(way, interpreter, host, programs, tmp_path):
    home = Path(interpreter[0]).resolve().parents[1]
    process = {
        "args": ["/ruby/bin/ruby", "--disable-gems", *interpreter[1:], "/app/mill.rb"],
        "user": {"uid": 4321, "gid": 4321},
    }
    mounts = [containing.bind(home, "/ruby"), containing.bind(rubies.SOURCES, "/app")]
    target = host.start(*containing.container(tmp_path / "bundle", process, mounts))
    target.report()
    flags = (*UNTIL_STOPPED, "-v")
    agent = host.start_agent(tmp_path / "out", *flags, prefix=prefix_for(way, programs))
    agent.await_log("Ruby v")
    let_run(child_of(target.find().pid), 0.5)
    agent.stop()
    frames = {frame for line in agent.lines() for frame in line.frames}
    assert f"Shop::Mill#grind (/app/mill.rb:{MILL.index('      wheat(number)') + 1})_[rb]" in frames
    assert not any("Python" in frame for frame in frames)
    (interval,) = agent.intervals()
    assert any("ruby_version" in (each or ()) for each in interval.header["application_metadata"])
