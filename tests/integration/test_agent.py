"""Which processes the agent samples, and what it makes of them."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from driving import NOBODY, assert_refused, compile_c, needs_root, run, some_series
from harness.host import NEW_NAMESPACE
from harness.process import PITVIPER, TARGETS, Target, thread_state, wait_until
from hosting import RATE, UNTIL_STOPPED, Usage, burn, burner, each_way, prefix_for

pytestmark = needs_root


def lost(agent):
    losses = [interval.counters["losses"] for interval in agent.intervals()]
    return sum(loss["throttled"] + loss["ring_full"] for loss in losses)


@contextlib.contextmanager
def suspended(agent):
    """Its nsenter stops when it does, and passes SIGCONT on."""
    os.kill(agent.pid, signal.SIGSTOP)
    wait_until(lambda: thread_state(agent.process.pid) == "T", "the agent has stopped")
    try:
        yield
    finally:
        agent.process.send_signal(signal.SIGCONT)
        wait_until(lambda: thread_state(agent.pid) != "T", "the agent goes on")


def usages(result):
    return [Usage(*json.loads(line)) for line in result.stdout.splitlines()]


@pytest.mark.alone  # the agent needs a CPU to meet the job in time
@some_series("2.7", "3.9", "3.12", "3.14t")
def test_short_job_in_a_nested_namespace_is_named_with_python_frames(
    host, tmp_path, python, assert_weight
):
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED)
    [used] = usages(host.run(*NEW_NAMESPACE, *burner(python, "brief", "job", 0.3)))
    agent.stop()
    in_spin = agent.lines(lambda line: line.has("spin"))
    unread = agent.count("brief", "[Python not read]")
    assert_weight(in_spin.total(), used, lost(agent) + unread)
    assert in_spin.total() > used.seconds * RATE / 2
    for line in in_spin:
        names = [frame.split(" (")[0] for frame in line.frames if frame.endswith("_[p]")]
        assert names[:3] == ["<module>", "job", "spin"]
        assert line.name == "brief"
    assert any("__libc_start_main_[pn]" in line.frames for line in in_spin)


@each_way
def test_weights_are_cpu_time_and_only_the_namespace_is_seen(
    host, tmp_path, python, programs, way, assert_weight
):
    with Target(burner(python, "outsider", "job", 0.3)):
        agent = host.start_agent(tmp_path, *UNTIL_STOPPED, prefix=prefix_for(way, programs))
        # A thread's time after the last reading of the clocks has no frames if the thread ends.
        crowd = host.start(*burner(python, "crowd", "crowd", 1.5 if way == "clocks" else 0.6))
        native = Usage(*host.start(programs / "burner", 0.3, "stay").report())
        used = crowd.report()
        agent.stop()
    assert not agent.count("outsider")
    unread = agent.count("crowd", "[Python not read]")
    for name in ("eager", "modest"):
        samples = agent.count("crowd", f"crowd.<locals>.{name}")
        assert_weight(samples, Usage(*used[name]), lost(agent) + unread)
    assert unread < agent.count("crowd") / 2
    assert_weight(agent.count("burner"), native, lost(agent))

    assert ("without native or kernel frames" in agent.log) == (way != "bpf")
    assert ("but no frames" in agent.log) == (way == "clocks")
    if way == "clocks":
        assert agent.count("burner", "inner") == 0
        return
    whole = agent.lines(lambda line: "main;outer;inner" in ";".join(line.frames))
    assert whole.total() > agent.count("burner") / 2
    assert any("vfs_read_[k]" in line.frames for line in whole)


def test_clocks_meet_a_job_of_a_second(host, tmp_path, programs, assert_weight):
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, prefix=prefix_for("clocks", programs))
    [used] = usages(host.run(programs / "burner", 1))
    agent.stop()
    # Readings are up to 0.6 s apart, and then the agent has to get a CPU. What the job uses after
    # the last one is unknown.
    assert_weight(agent.count("burner"), used, lost=0.8 * RATE)


def test_time_of_an_ended_thread_is_not_given_to_another(
    host, tmp_path, python, programs, assert_weight
):
    guest = host.start(*burner(python, "relay", "thread_then_on_request", 0.5))
    guest.report()
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, prefix=prefix_for("clocks", programs))
    with suspended(agent):
        guest.nudge()
        ended = Usage(*guest.report())
        guest.report()
    living = burn(guest, 0.2)
    agent.stop()
    named = agent.count("relay", "on_request")
    assert_weight(named, living, lost=living.seconds * RATE)
    assert_weight(named + agent.count("relay", "[Python not read]"), ended + living)


def test_thread_without_schedstat_is_not_taken_for_ended(
    host, tmp_path, python, programs, assert_weight
):
    guest = host.start(*burner(python, "coarse", "on_request"))
    guest.report()
    pid = guest.find().host_pid
    host.run("mount", "--bind", "/dev/null", f"/proc/{pid}/task/{pid}/schedstat")
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, prefix=prefix_for("clocks", programs))
    used = burn(guest, 0.5)
    agent.stop()
    assert_weight(agent.count("coarse"), used)
    assert agent.count("coarse", "on_request") > agent.count("coarse") / 2


def test_first_samples_of_a_python_process_are_marked(host, tmp_path, python):
    old = host.start(*burner(python, "old", "on_request"))
    old.report()
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED)
    burn(old, 0.2)
    agent.stop()
    lacking = agent.lines(lambda line: line.name == "old" and not line.has("on_request"))
    assert any(line.has("[Python not read]") for line in lacking)
    assert all(any(frame.startswith("[") for frame in line.frames) for line in lacking)
    assert agent.intervals()[0].counters["losses"]["python_unread"] == agent.count(
        "old", "[Python not read]"
    )
    assert agent.count("old", "spin") > lacking.total()


@pytest.mark.alone  # each program is over in 150 ms, in which the agent needs a CPU
@pytest.mark.parametrize("way", ["bpf", "perf"])
def test_exec_is_followed(host, tmp_path, python, programs, way):
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, prefix=prefix_for(way, programs))
    second = burner(python, "second", "then_exec", 0.15, programs / "burner", 0.15)
    host.run(*burner(python, "first", "then_exec", 0.15, *second))
    agent.stop()
    assert agent.count("first", "spin") and agent.count("second", "spin")
    assert agent.count("burner", "inner")
    assert {line.name for line in agent.lines(lambda line: line.has("inner"))} == {"burner"}
    assert not agent.count("burner", "spin")


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_stripped_go_program_is_named_and_unwound(host, tmp_path):
    program = tmp_path / "gopher"
    command = ["go", "build", "-ldflags=-s -w", "-o", program, TARGETS / "burner.go"]
    subprocess.run(command, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED)
    host.run(program)
    agent.stop()
    expected = ("runtime.goexit", "runtime.main", "main.main", "main.outer", "main.inner")
    whole = agent.lines(lambda line: line.frames[:5] == expected)
    assert whole.total() > agent.count("gopher") / 2


def test_forged_build_id_does_not_give_its_names_to_another_program(host, tmp_path):
    flags = ("-O1", "-Wl,--build-id=0x0123456789abcdef0123")
    forged = compile_c("burner.c", tmp_path / "forged", "-DINNER=evil_", *flags)
    honest = compile_c("burner.c", tmp_path / "honest", *flags)
    assert forged.stat().st_size == honest.stat().st_size
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED)
    for program in forged, honest:
        host.start(program, 0.15, "stay").report()
    agent.stop()
    assert agent.count("forged", "evil_") and agent.count("honest", "inner")
    assert not agent.count("honest", "evil_")


def test_debug_file_of_one_root_names_no_frames_in_another(host, tmp_path):
    """Both run one stripped file. The first has a forged debug file mounted beside it."""
    flags = ("-O1", "-Wl,--build-id=0x0123456789abcdef0123")
    forged = compile_c("burner.c", tmp_path / "forged", "-DINNER=evil_", *flags)
    debug = compile_c("burner.c", tmp_path / "shared.debug", *flags)
    program = tmp_path / "shared"
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug}", debug, program], check=True)
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED)
    for source in forged, debug:
        script = 'mount --bind "$0" "$1"; exec "$2" 0.15 stay'
        host.start("unshare", "--mount", "sh", "-ec", script, source, debug, program).report()
    agent.stop()
    assert agent.count("shared", "evil_") and agent.count("shared", "inner")


def test_library_that_takes_anothers_place_has_its_own_names(host, tmp_path, python, assert_weight):
    names = ("first", "other")
    flags = ("-O1", "-shared", "-fPIC", "-Wl,--build-id=uuid")
    paths = [compile_c("burner.c", tmp_path / name, f"-DINNER={name}", *flags) for name in names]
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED)
    result = host.run(*burner(python, "plugins", "plugins", *paths))
    agent.stop()
    missing = lost(agent) + agent.count("plugins", "[unwind failed]")
    for name, used in zip(names, usages(result)):
        assert agent.count("plugins", name)
        assert_weight(agent.count("plugins", name), used, missing)


def test_unreadable_process_is_logged_once_and_costs_only_its_own_frames(
    host, tmp_path, python, assert_weight
):
    without_ptrace = ("setpriv", "--bounding-set", "-sys_ptrace")
    private = host.start(*without_ptrace, *burner(python, "private", "undumpable"))
    plain = host.start(*without_ptrace, *burner(python, "plain", "on_request"))
    private.report(), plain.report()
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, prefix=without_ptrace)
    used = burn(private, 0.2)
    burn(plain, 0.6)
    agent.stop()
    assert_weight(agent.count("private", "[unreadable]"), used, lost(agent))
    assert agent.count("plain", "spin")
    (complaint,) = [x for x in agent.log.splitlines() if f"process {private.find().host_pid}" in x]
    assert "CAP_SYS_PTRACE" in complaint


def test_log_of_unreadable_processes_is_bounded(host, public):
    """An unprivileged agent may read none of root's."""
    folder = public / "profiles"
    folder.mkdir()
    os.chown(folder, NOBODY, NOBODY)
    as_nobody = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
    agent = host.start_agent(folder, *UNTIL_STOPPED, prefix=as_nobody, program=public / "pitviper")
    work = "for j in $(seq 20000); do :; done; exec sleep 100"
    host.start("sh", "-c", f"for i in $(seq 30); do sh -c '{work}' & done")
    agent.await_log("one a minute is logged")
    agent.stop()
    assert agent.log.count("another user") == 20


@pytest.mark.parametrize("way", ["bpf", "perf"])
def test_samples_of_a_program_that_is_gone_share_one_process(host, tmp_path, programs, way):
    flags = (*UNTIL_STOPPED, "--format", "recording")
    agent = host.start_agent(tmp_path, *flags, prefix=prefix_for(way, programs))
    with suspended(agent):
        pid = int(host.run("sh", "-c", f"{programs}/burner 0.1 >&2 & echo $!; wait").stdout)
    agent.stop()
    assert agent.lines(lambda line: line.has("[program gone]")).total() > 1
    [recording] = tmp_path.glob("profile_*.pitviper")
    threads = json.loads(run("convert", "-f", "stacks", recording).stdout)["threads"]
    # It may have been sampled as the shell too, before its exec.
    assert [thread["pid"] for thread in threads].count(pid) in (1, 2)


def test_ended_processes_are_forgotten(host, tmp_path, programs):
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, "-c", "-d", 1)

    def count_open(word):
        paths = []
        for path in Path(f"/proc/{agent.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                paths.append(os.readlink(path))
        return sum(word in path for path in paths)

    first = host.start(programs / "burner", 0.05, "stay")
    first.report()
    wait_until(lambda: count_open("/burner"), "the program is open")
    os.kill(first.find().pid, signal.SIGKILL)
    host.run("sh", "-c", f"for i in $(seq 30); do {programs}/burner 0.01; done")
    # Those left are the agent's own, and that of the namespace's first process.
    wait_until(lambda: count_open("pidfd") <= 2, "only living processes are known")
    wait_until(lambda: not count_open("/burner"), "their program is closed")
    agent.stop()
    assert agent.count("burner", "inner")


@each_way
def test_pids_narrow_it_and_it_ends_with_them(host, tmp_path, python, programs, way):
    chosen, other = (
        host.start(*burner(python, name, "on_request")) for name in ("chosen", "other")
    )
    chosen.report(), other.report()
    flags = (*UNTIL_STOPPED, "--pids", chosen.find().host_pid)
    agent = host.start_agent(tmp_path, *flags, prefix=prefix_for(way, programs))
    burn(other, 0.1), burn(chosen, 0.2)
    chosen.process.stdin.close()
    agent.wait()
    assert {line.name for line in agent.lines()} == {"chosen"}
    assert agent.count("chosen", "spin")


def test_cgroup_narrows_it(cgroup, host, tmp_path, python):
    (cgroup / "app/below").mkdir(parents=True)
    (cgroup / "app2").mkdir()
    agents = [
        host.start_agent(tmp_path / str(i), *UNTIL_STOPPED, "--cgroup", path)
        for i, path in enumerate([f"{cgroup}/app/", f"/{cgroup.name}/app"])
    ]
    for name, place in [("inside", "app/below"), ("beside", "app2")]:
        enter = f'echo $$ > {cgroup}/{place}/cgroup.procs; exec "$@"'
        host.run("sh", "-c", enter, "sh", *burner(python, name, "job", 0.15))
    for agent in agents:
        agent.stop()
        assert {line.name for line in agent.lines(lambda line: line.has("spin"))} == {"inside"}
        assert not agent.count("pitviper")


def test_cgroup_is_found_through_a_mount_with_escaped_names(cgroup, host, tmp_path, python):
    unit, mount = cgroup / r"my\x2dapp.service", tmp_path / "a mount"
    unit.mkdir(), mount.mkdir()
    host.run("mount", "--bind", unit, mount)
    agent = host.start_agent(tmp_path / "out", *UNTIL_STOPPED, "--cgroup", mount)
    enter = 'echo $$ > "$0/cgroup.procs"; exec "$@"'
    host.run("sh", "-c", enter, unit, *burner(python, "inside", "job", 0.15))
    agent.stop()
    assert {line.name for line in agent.lines(lambda line: line.has("spin"))} == {"inside"}


def test_modes_leave_out_python_frames_or_other_programs(host, tmp_path, python, programs):
    no_python = host.start_agent(tmp_path / "a", *UNTIL_STOPPED, "--no-python")
    only_python = host.start_agent(tmp_path / "b", *UNTIL_STOPPED, "--perf-mode", "disabled")
    host.run(*burner(python, "job", "job", 0.15))
    host.run(programs / "burner", 0.1)
    no_python.stop(), only_python.stop()
    assert no_python.lines(lambda line: line.has("_PyEval_EvalFrameDefault"))
    assert no_python.count("burner") and not no_python.lines(lambda line: line.has("spin"))
    assert only_python.count("job", "spin") and not only_python.count("burner")


@pytest.mark.parametrize(
    ("flags", "words", "status"),
    [
        (["--pids", "30000"], ["no process 30000"], 1),
        (["--pids", "1,,2"], ["--pids"], 2),
        (["--cgroup", "/no/such"], ["no cgroup"], 1),
        (["--cgroup", "/tmp"], ["no cgroup"], 1),
        (["--keep", "7"], ["--keep", "7d,500MB"], 2),
        (["-d", "0.5"], ["at least 1"], 2),
        (["--format", "speedscope"], ["pprof"], 2),
        (["--no-python", "--no-ruby", "--perf-mode", "disabled"], ["nothing is left"], 2),
        (["-o", "/proc/profiles"], ["cannot write in"], 1),
    ],
)
def test_mistakes_are_refused(host, tmp_path, flags, words, status):
    result = host.run(PITVIPER, "agent", "-o", tmp_path, *flags, check=False)
    assert_refused(result, *words, status=status)


def test_forced_bpf_fails_without_it(host, tmp_path, programs):
    command = (PITVIPER, "agent", "-o", tmp_path, "--python-mode", "pyperf")
    result = host.run(*prefix_for("perf", programs), *command, check=False)
    assert_refused(result, "eBPF cannot be used", "seccomp")
