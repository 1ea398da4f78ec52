"""--memory"""

import json
import os
import re
import signal
import subprocess
import time

import pytest

from containing import inside, memory_cgroup
from driving import (
    await_ticks,
    bpf_only,
    compile_c,
    each_engine,
    every_series,
    record,
    remote_only,
    run,
    scene,
    some_series,
)
from growth import (
    MIB,
    assert_leaks_are_found,
    following,
    need_watchpoints,
    read_growth,
    record_leak,
    stop,
)
from harness.html_report import read_report
from harness.process import (
    PATIENCE,
    PITVIPER,
    ROOT,
    TARGETS,
    Target,
    status_field,
    thread_state,
    wait_until,
)

MARKERS = {"[unplaced]", "[mapped files]"}


def await_first_count(path):
    """The recording says where to go on as soon as there is one."""
    wait_until(lambda: "pitviper heap" in run("report", path).stdout, "objects have been counted")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.pitviper"


@bpf_only
@pytest.mark.parametrize(
    ("name", "preloaded"),
    [("garbage", ""), ("threads", ""), ("plain", "libjemalloc.so.2")],
)
def test_growth_goes_to_the_leaks_and_not_to_the_work_beside_them(python, name, preloaded, path):
    options = {"env": {"LD_PRELOAD": preloaded}, "stderr": subprocess.PIPE}
    if subprocess.run(["true"], check=True, **options).stderr:
        pytest.skip("needs libjemalloc2")
    growth, truth = record_leak(python.path, name, 70, path, **options)
    assert_leaks_are_found(growth, truth)
    assert max(growth.scratch, key=growth.scratch.get).startswith("work")
    assert re.search(r"MiB  ± \S+ +keep_buffer \(leaks.py:\d+\)", growth.summary)
    assert "MiB  ± " in run("report", path, "--value", "memory_growth").stdout


@bpf_only
@every_series(since=(3, 6))
def test_leaks_are_found_in_each_python(python, path):
    assert_leaks_are_found(*record_leak(python.path, "plain", 70, path))


@bpf_only
@pytest.mark.parametrize("mode", ["cpu", "wall"])
def test_large_block_is_its_mappers_as_far_as_it_is_touched(python, mode, path):
    growth, truth = record_leak(python.path, "blocks", 128, path, "--mode", mode)
    assert growth.kept["keep_mapping"] == pytest.approx(truth["keep_mapping"], rel=0.05)
    assert growth.kept["keep_growing"] == pytest.approx(truth["keep_growing"], rel=0.05)
    assert growth.kept["work_with_a_buffer"] == growth.variance["keep_mapping"] == 0
    assert growth.scratch["work_with_a_buffer"] == pytest.approx(4 * 33 * MIB, rel=0.01)
    assert re.search(r"Scratch, .* by work_with_a_buffer", growth.summary)


@bpf_only
def test_growth_of_a_program_that_has_ended_adds_up_to_its_peak(python, path):
    command = [PITVIPER, "record", "--memory", "--announce-start", "-o", path, "--"]
    with Target([*command, python.path, TARGETS / "growing.py", "spike"], stderr=-1) as profiler:
        for _ in range(2):
            profiler.report()
        profiler.nudge()
        profiler.report()
        await_ticks(profiler, 30)
        summary = profiler.process.communicate(b"\n", timeout=PATIENCE)[1].decode()
    growth = read_growth(path, summary)
    first, peak, _ = growth.sizes()
    assert growth.kept.total() == pytest.approx(peak - first, rel=0.01)
    assert growth.kept["keep_for_a_while"] == pytest.approx(70 * MIB, rel=0.05)
    assert growth.kept["keep_block"] == pytest.approx(40 * MIB, rel=0.05)
    assert growth.scratch["work_with_a_buffer"] == pytest.approx(33 * MIB, rel=0.01)
    assert not growth.scratch["keep_for_a_while"] + growth.scratch["keep_block"]
    assert "what it held at its peak" in summary
    assert "lacks its end" not in summary + run("report", path).stdout


@each_engine
def test_each_process_has_its_own_growth(python, engine, path):
    with Target([python.path, TARGETS / "growing.py", "forked"]) as target:
        (child,) = {target.report(), target.report()} - {target.pid}
        with following(target.pid, path, "-s") as profiler:
            for _ in range(2):
                target.nudge()
            for _ in range(2):
                target.report()
            summary = stop(profiler)
    name = "keep_block" if engine == "bpf" else "[unplaced]"
    for pid, mebibytes in (target.pid, 120), (child, 40):
        growth = read_growth(path, summary, "--process", pid)
        assert growth.kept[name] == pytest.approx(mebibytes * MIB, rel=0.05)
    assert f"of the largest process, {target.pid}: " in summary


@bpf_only
def test_events_that_find_the_buffer_full_are_counted(python, path, tmp_path):
    mebibytes = 200 * os.cpu_count()  # the buffer grows with the CPUs
    with Target([python.path, TARGETS / "leaks.py", "mappings", mebibytes]) as target:
        target.report()
        with following(target.pid, path, "--stats", tmp_path / "stats") as profiler:
            profiler.send_signal(signal.SIGSTOP)
            wait_until(lambda: thread_state(profiler.pid) == "T", "pitviper is held")
            target.nudge()
            target.report()
            profiler.send_signal(signal.SIGCONT)
            summary = stop(profiler)
    lost = json.loads((tmp_path / "stats").read_text())["losses"]["memory_events"]
    assert 0 < lost < 2 * mebibytes * MIB // 4096
    assert f"{lost} memory events found the kernel's buffer full" in summary


@remote_only
def test_without_ebpf_no_line_is_named(python, path, tmp_path):
    growth, _ = record_leak(python.path, "plain", 20, path, "--stats", tmp_path / "stats")
    first, _, last = growth.sizes()
    assert set(growth.kept) <= MARKERS
    assert growth.kept.total() == pytest.approx(last - first, abs=0.11 * MIB)
    losses = json.loads((tmp_path / "stats").read_text())["losses"]
    assert losses["unplaced_growth"] == growth.kept["[unplaced]"] // 1024
    assert "No line is named for the growth, as that takes the eBPF engine." in growth.summary


@each_engine
def test_types_that_grew_are_shown_with_the_way_to_their_holders(python, path):
    with Target([python.path, TARGETS / "growing.py", "visits"]) as target:
        target.report()
        with following(target.pid, path) as profiler:
            await_first_count(path)
            target.nudge()
            count = target.report()
            summary = stop(profiler)
    page = path.with_suffix(".html")
    assert run("convert", path, "-o", page).returncode == 0
    for text in summary, run("report", path).stdout, run("report", page).stdout:
        rows = re.findall(r"^ +\S+ [KM]iB +\+(\d+)  (.+)", text, re.MULTILINE)
        assert [name for _, name in rows[:3]] == ["str", "tuple", "leaks.Visit"]
        assert int(rows[2][0]) == count
        assert f"run 'pitviper heap -p {target.pid}' while the program runs." in text
    shown = read_report(page)["memory"]
    assert (shown["types"][2]["name"], shown["types"][2]["count"]) == ("leaks.Visit", count)
    assert "pitviper heap" in shown["advice"]


@some_series("3.7")
def test_python_whose_types_cannot_be_counted_says_so(python, path):
    growth, _ = record_leak(python.path, "plain", 2, path)
    assert re.search(r"Types are not compared: .* which runs Python v3\.7", growth.summary)


@bpf_only
def test_without_debug_registers_only_blocks_get_lines(python, path, tmp_path):
    with Target([python.path, TARGETS / "leaks.py", "plain", 20]) as target:
        target.report()
        # The first takes three registers, and the second the last.
        with (
            following(target.pid, tmp_path / "1.pitviper"),
            following(target.pid, tmp_path / "2.pitviper"),
            following(target.pid, path) as profiler,
        ):
            target.nudge()
            target.report()
            growth = read_growth(path, stop(profiler))
    assert "Lines are named only for large blocks, as " in growth.summary
    assert growth.kept["[unplaced]"] >= 0.9 * growth.kept.total()
    assert not growth.kept["keep_objects"] + growth.kept["keep_buffer"]


@bpf_only
def test_watchpoints_that_never_fire_are_named_as_the_cause(python, path, tmp_path):
    """As under a hypervisor that ignores the debug registers."""
    prefix = compile_c("forbid.c", tmp_path / "forbid"), "moving_watchpoints"
    with Target([python.path, TARGETS / "growing.py", "steady"]) as target:
        target.report()
        with following(target.pid, path, prefix=prefix) as profiler:
            for _ in range(80):
                target.nudge()
                target.report()
                await_ticks(profiler, 2)
            growth = read_growth(path, stop(profiler))
    if "no watchpoint fired" not in growth.summary:
        need_watchpoints(growth.summary)
    assert "only for large blocks, as no watchpoint fired" in growth.summary
    assert not growth.kept["keep_objects"]


@bpf_only
def test_hits_are_capped(python, path):
    """Each costs at least 4 us of a fortieth of the time, and of 40 ms that are saved."""
    start = time.monotonic()
    growth, _ = record_leak(python.path, "hot", 2, path, "-v")
    need_watchpoints(growth.summary)
    allowed = (0.04 + (time.monotonic() - start) / 40) / 4e-6
    hits = int(re.search(r"which had (\d+) hits", growth.summary)[1])
    # Three watches may have started on the last of the credit.
    assert 0 < hits <= allowed + 3 * 2010


@bpf_only
def test_program_is_unharmed_and_keeps_a_debug_register(python, path, tmp_path):
    """With greenlets, C++ exceptions, forks, a seccomp filter, a debugger and kill -9."""
    library = compile_c("throwing.cpp", tmp_path / "lib.so", "-shared", "-fPIC", compiler="c++")
    filtered = compile_c("forbid.c", tmp_path / "forbid"), "ptrace"
    with Target([*filtered, python.path, TARGETS / "watched.py", library]) as target:
        counter = target.report()
        with following(target.pid, path) as profiler:
            target.nudge()
            registers = target.report()
            growth = read_growth(path, stop(profiler))
        need_watchpoints(growth.summary)
        assert registers == [1, 4]
        assert growth.kept.total() > growth.kept["[unplaced]"]

        with following(target.pid, path) as profiler:
            orders = f"watch -l *(long *){counter}", "continue", "detach"
            words = ["gdb", "-q", "-nx", "--readnever", "-batch", "-p", str(target.pid)]
            words += ["-iex", "set auto-solib-add off", *(f"--ex={order}" for order in orders)]
            with subprocess.Popen(words, stdout=-1, stderr=subprocess.STDOUT, text=True) as gdb:
                wait_until(lambda: status_field(target.pid, "TracerPid"), "gdb has attached")
                target.nudge()
                said = gdb.communicate(timeout=PATIENCE)[0]
            assert re.search(r"Hardware watchpoint.*Old value = 1\nNew value = 2", said, re.DOTALL)
            # The kernel keeps that one reserved for the thread.
            assert target.report() == [0, 4]

            size = status_field(target.pid, "VmRSS")
            target.nudge()
            wait_until(lambda: status_field(target.pid, "VmRSS") > size + 2048, "it grows")
            profiler.send_signal(signal.SIGKILL)
            profiler.wait()
        target.report()
        target.nudge()
        assert target.report() == [3, 4]


@each_engine
def test_program_that_is_killed_for_want_of_memory_leaves_its_last_state(python, engine, path):
    with memory_cgroup(80 * MIB) as cgroup:
        program = *inside(cgroup), python.path, TARGETS / "growing.py", "endless"
        result = run("record", "--memory", "-o", path, "--", *program)
    assert result.returncode == 128 + signal.SIGKILL
    page = path.with_suffix(".html")
    assert run("convert", path, "-o", page).returncode == 0
    for text in result.stderr, run("report", path).stdout, run("report", page).stdout:
        assert re.search(r"Out of memory: the kernel killed .* cgroup was 80.0 MiB", text)
        assert re.search(r"Types that grew.*\n.* str\n", text)
    growth = read_growth(path, result.stderr)
    if engine == "bpf":
        need_watchpoints(growth.summary)
        assert growth.kept["keep_objects"] + growth.kept["keep_buffer"] > 40 * MIB
    else:
        assert growth.kept["[unplaced]"] > 40 * MIB


@each_engine
def test_recording_has_the_growth_so_far_if_pitviper_is_killed_too(python, engine, path):
    name = "keep_block" if engine == "bpf" else "[unplaced]"
    program = python.path, TARGETS / "growing.py", "stairs"
    with memory_cgroup(1024 * MIB) as cgroup, Target([*inside(cgroup), *program]) as target:
        target.report()
        with following(target.pid, path) as profiler:
            for least in 37 * MIB, 75 * MIB:
                target.nudge()
                target.report()
                wait_until(
                    lambda least=least: read_growth(path, "").kept[name] > least,
                    "the growth is in the recording",
                )
            profiler.kill()
            profiler.wait()
    report = run("report", path).stdout
    assert read_growth(path, report).kept[name] == pytest.approx(80 * MIB, rel=0.07)
    assert re.search(r"lacks its end.* cgroup was 1.0 GiB", report)


@each_engine
def test_kill_by_someone_else_is_not_put_down_to_memory(python, path):
    with memory_cgroup(1024 * MIB) as cgroup:
        command = *inside(cgroup), python.path, TARGETS / "leaks.py", "plain", 1
        with Target(command) as target:
            target.report()
            with following(target.pid, path) as profiler:
                target.process.kill()
                summary = profiler.communicate(timeout=PATIENCE)[1]
    assert "Resident size: " in summary
    assert "Out of memory" not in summary


@bpf_only
def test_python_api_gives_the_growth_of_its_block(python):
    script = (
        "import json, pitviper, growing\n"
        "with pitviper.profile(memory=True) as profile:\n"
        "    growing.keep_block(50)\n"
        "print(json.dumps([[s.frames[-1].name, s.growth] for s in profile.result.stacks]))\n"
    )
    env = {"PYTHONPATH": f"{ROOT / 'python'}:{TARGETS}", "PITVIPER": str(PITVIPER)}
    with Target([python.path, "-c", script], env=env) as target:
        kept = sum(growth for name, growth in target.report() if name == "keep_block")
    assert kept == pytest.approx(50 * MIB, rel=0.05)


def test_memory_is_followed_only_when_asked_and_also_while_all_threads_sleep(python):
    with scene(python, "asleep") as target:
        target.report()
        plain = record("-p", target.pid, "-d", 0.05)
        asked = record("-p", target.pid, "-d", 0.05, "--memory")
    assert "Resident" not in plain.result.stderr
    assert "Resident size: " in asked.result.stderr
    assert "grew under" not in asked.result.stderr
