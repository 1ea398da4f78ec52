"""Native workers are charged to the Python call that caused their work, and to no other."""

import collections
import functools
import json
import math
import os
import re

import pytest

from driving import (
    assert_share,
    record,
    run,
    some_series,
)
from harness import pools
from harness.process import TARGETS, Target
from harness.stacks import names
from refusals import forbidding

# A caller and its worker need a CPU each.
pytestmark = pytest.mark.alone

LEFT = "[native thread: "


needs_x86_64 = pytest.mark.skipif(
    os.uname().machine != "x86_64", reason="without perf events, only x86-64 charges workers"
)


def in_settings(*chosen):
    settings = [
        pytest.param(*pools.SETTINGS[name], marks=[needs_x86_64] * (name == "neither"))
        for name in chosen
    ]
    return pytest.mark.parametrize(
        ("engine", "forbidden"), settings, ids=chosen, indirect=["engine"]
    )


each_setting = in_settings(*pools.SETTINGS)
without_registers = in_settings("neither")


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pools")
    return lambda name: pools.build(name, folder)


def command(python, scene, *libraries, seconds=0.6):
    return ["--", python.path, TARGETS / "pools.py", scene, seconds, *libraries]


@pytest.fixture
def forbidden():
    return []


@pytest.fixture
def sample(public, forbidden):
    return functools.partial(record, "--threads", "--rate", 1000, **forbidding(public, *forbidden))


@pytest.fixture
def profile(python, sample):
    def run_scene(scene, *libraries, flags=(), seconds=0.6):
        return sample(*flags, *command(python, scene, *libraries, seconds=seconds))

    return run_scene


def allowance(count, share, clump=1):
    """Of `count` samples, what chance can make of a `share` of them."""
    return count * share + 5 * math.sqrt(count * share * clump)


def assert_charged_rightly(recording):
    charges = pools.sort(recording.stacks)
    assert charges.right >= 30, charges
    # The remote engine tells work from spinning by one sample in so many.
    clump = 16 if recording.stats["engine"] == "remote" else 1
    assert charges.work - charges.right <= allowance(charges.work, 0.05, clump), charges
    assert charges.wrong <= allowance(charges.work, 0.02, clump), charges
    return charges


def charged(recording):
    return {stack: n for stack, n in recording.stacks.items() if pools.caller_of(stack)}


@each_setting
@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("openblas", "libopenblas"),
        ("libgomp", "libgomp"),
        ("libomp", "libomp"),
        ("threads", "uses_threads.so"),
        ("sharing", "uses_sharing.so"),
        ("sklearn", "libgomp"),
    ],
)
def test_work_lands_under_the_line_that_called(profile, pool, name, library):
    recording = profile("one_caller", pool(name))
    charges = assert_charged_rightly(recording)
    assert charges.under("calls_often") > charges.under("calls_seldom") > 0
    source = (TARGETS / "pools.py").read_text().splitlines()
    for stack in charged(recording):
        *_, caller, marker = (frame for frame in stack if frame.name != "[spinning]")
        assert not stack[0].name.endswith("MainThread")
        if caller.name.startswith("calls_"):
            assert names(stack)[1:4] == ["<module>", "one_caller", "take_turns"]
            assert source[caller.line - 1].strip() == "function(*arguments)"
            assert marker.name.startswith(f"[worker: {library}")


@without_registers
@pytest.mark.parametrize("name", ["gemv", "numba"])
def test_scanning_copes_with_jobs_that_make_few_calls_and_with_generated_code(
    python, sample, pool, name
):
    with Target([python.path, TARGETS / "pools.py", "endless", 3600, pool(name)]) as target:
        target.report()
        assert_charged_rightly(sample("-p", target.pid, "-d", 1))


@each_setting
@pytest.mark.parametrize("name", ["libgomp", "libomp"])
def test_neither_pool_nor_caller_need_ever_sleep(python, sample, pool, name):
    scene = [python.path, TARGETS / "pools.py", "never_sleeping", 3600, pool(name)]
    with Target(scene, env={"OMP_WAIT_POLICY": "active"}) as target:
        target.report()
        assert_charged_rightly(sample("--nonblocking", "-p", target.pid, "-d", 0.5))


@each_setting
def test_other_python_threads_are_not_charged(profile, pool):
    assert_charged_rightly(profile("beside_other_threads", pool("libgomp")))


@each_setting
def test_waits_at_one_line_are_told_apart_once_they_are_familiar(profile, pool):
    """Were the waiter taken for a caller after its first few waits, a quarter would be charged."""
    recording = profile("beside_a_waiter", pool("threads"))
    charges = pools.sort(recording.stacks)
    to_waiter = sum(
        n for stack, n in charged(recording).items() if "take_turns" not in names(stack)
    )
    assert charges.right > charges.work / 2, charges
    assert to_waiter <= allowance(charges.work, 0.02, 16), charges


@in_settings("bpf", "perf")
def test_caller_may_wait_in_a_library_that_borrows_the_pool(profile, pool):
    assert_charged_rightly(profile("one_caller", pool("borrowed")))


@each_setting
@some_series("2.7", "3.14t")
def test_workers_are_charged_on_other_pythons(profile, pool):
    assert_charged_rightly(profile("one_caller", pool("threads"), seconds=0.3))


@each_setting
def test_known_shares_come_out_and_spinning_is_told_from_work(profile, pool, engine):
    recording = profile("timed", pool("threads"))
    charges = assert_charged_rightly(recording)
    worked = json.loads(recording.result.stdout)
    often, seldom = map(charges.under, ["calls_often", "calls_seldom"])
    assert_share(often, often + seldom, worked["calls_often"] / sum(worked.values()))
    if engine == "bpf":
        assert charges.spinning[None] > 0


@each_setting
def test_caller_may_hold_the_gil(profile, pool):
    assert_charged_rightly(profile("holding_the_gil", pool("libgomp")))


@each_setting
def test_workers_are_charged_in_wall_mode_only_while_active(profile, pool):
    recording = profile("one_caller", pool("threads"), flags=["--idle"], seconds=0.3)
    charges = pools.sort(recording.stacks)
    assert charges.right >= 30
    # A worker that waits for a CPU is seen in one place for several ticks.
    assert charges.wrong <= allowance(charges.right, 0.02, clump=4)


@each_setting
def test_native_frames_lead_through_the_call_into_the_library(profile, pool):
    recording = profile("one_caller", pool("libgomp"), flags=["--native"])
    charges = assert_charged_rightly(recording)
    shape = re.compile(r";<module>;.*;calls_\w+;.*;run;\[worker: libgomp[^;]*;.*;first_work\b")
    whole = sum(
        n for stack, n in charged(recording).items() if shape.search(";".join(names(stack)))
    )
    assert whole >= 0.8 * charges.right


@each_setting
@pytest.mark.parametrize("flags", [[], ["--native"]], ids=["python", "native"])
def test_each_of_two_teams_goes_to_its_own_caller(profile, pool, flags):
    libraries = pool("libgomp"), pool("libgomp-second")
    recording = profile("two_callers", *libraries, flags=flags)
    teams = collections.defaultdict(collections.Counter)
    for stack, count in charged(recording).items():
        teams[stack[0].name][pools.caller_of(stack)] += count
        for work, other in [("first_work", "calls_seldom"), ("second_work", "calls_often")]:
            assert not {work, other} <= set(names(stack))
    # Without native frames, most samples do not show whose work they are.
    callers = {team.most_common(1)[0][0] for team in teams.values()}
    assert len(callers) == len(teams) >= (2 if flags else 1), teams
    for team in teams.values():
        assert team.total() - max(team.values()) <= allowance(team.total(), 0.01), teams


@each_setting
def test_two_callers_of_one_pool_leave_its_work_unassigned(profile, pool):
    recording = profile("two_callers", pool("threads"), pool("threads"), seconds=0.4)
    working = pools.sort(recording.stacks).working
    assert working[None] > working.total() / 2


@each_setting
def test_caller_that_has_ended_is_forgotten(profile, pool):
    charges = assert_charged_rightly(profile("passing_callers", pool("threads")))
    assert min(map(charges.under, ["calls_often", "calls_seldom"])) > charges.right / 5


@each_setting
def test_background_thread_is_not_charged_to_a_caller_of_its_library(profile, pool):
    recording = profile("background", pool("threads"))
    left = recording.count(f"{LEFT}background]")
    assert left >= 100
    assert sum(charged(recording).values()) <= allowance(left, 0.02)


@each_setting
def test_worker_that_calls_back_into_python_shows_its_own_frames(profile, pool):
    recording = profile("called_back", pool("threads"), seconds=0.4)
    assert_charged_rightly(recording)
    own = [names(stack)[1:] for stack in recording.stacks if "runs_python" in names(stack)]
    assert own and all(stack == ["runs_python"] for stack in own)


@in_settings("perf")
@pytest.mark.parametrize(
    ("flag", "shows_workers"),
    [
        ("--no-attribution", True),
        ("--no-native-threads", False),
        ("--gil", False),
    ],
)
def test_flags_that_turn_it_off(profile, pool, flag, shows_workers):
    recording = profile("one_caller", pool("threads"), flags=[flag], seconds=0.2)
    assert not charged(recording) and not recording.count("[spinning]")
    assert bool(recording.count(f"{LEFT}pool]")) == shows_workers


def test_summary_gives_the_shares_charged_and_left(profile, pool):
    recording = profile("one_caller", pool("threads"), seconds=0.3)
    shares = re.search(r"(\d+)% charged to a caller, (\d+)% left", recording.result.stderr)
    count = sum(charged(recording).values())
    left = sum(n for stack, n in recording.stacks.items() if stack[1].name.startswith(LEFT))
    assert abs(int(shares[1]) - 100 * count / (count + left)) <= 0.5
    assert abs(int(shares[2]) - 100 * left / (count + left)) <= 0.5


def test_timeline_of_a_worker_stays_in_order(python, pool, tmp_path):
    output = tmp_path / "trace.json"
    target = command(python, "called_back", pool("threads"), seconds=0.4)
    result = run("record", "-f", "chrometrace", "-o", output, "-r", 1000, "--idle", *target)
    assert result.returncode == 0, result.stderr
    times = collections.defaultdict(list)
    for event in json.loads(output.read_text()):
        if event["ph"] in "BE":
            times[event["tid"]].append(event["ts"])
    assert len(times) == 2 and all(each == sorted(each) for each in times.values())
