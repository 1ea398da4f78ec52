"""`heap` counts a process's objects exactly, names what holds them, and adds nothing to it."""

import ctypes
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from containing import inside, put_bundle
from driving import NOBODY, assert_refused, await_sleep, every_series, needs_root, run, some_series
from harness.process import PITVIPER, TARGETS, Target
from harness.stacks import names, parse_collapsed
from heaps import (
    assert_agrees_with_gc,
    assert_growth_is_exact,
    heap,
    holders_of,
    idle_heap,
    start,
    types_of,
)

MB = 1 << 20
readable = every_series(since=(3, 8))


@readable
def test_counts_and_sizes_are_those_of_getsizeof(python):
    assert_growth_is_exact(python)


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc", "debug"])
def test_counts_are_exact_where_pointers_are_as_low_as_counts(python, allocator):
    """Debian's Python is not position-independent."""
    assert_growth_is_exact(python, env={"PYTHONMALLOC": allocator})


@some_series("3.14")
def test_counts_are_exact_with_mimalloc_in_an_ordinary_build(python):
    assert_growth_is_exact(python, env={"PYTHONMALLOC": "mimalloc"})


def test_objects_are_found_under_jemalloc_whose_rest_is_one_named_sum(python):
    environment = {"LD_PRELOAD": "libjemalloc.so.2"}
    with start(python, "scenes.py", "growing", env=environment) as target:
        target.report()
        await_sleep(target.pid)
        snapshot = heap("-p", target.pid)
    assert snapshot["memory"]["allocator"] == "libjemalloc.so.2"
    assert snapshot["memory"]["parts"]["other_allocator"] > 0
    assert holders_of(snapshot)["__main__.KEPT"]["count"] == 4001


def test_buffer_of_an_array_counts_once_for_all_its_views(python):
    assert_growth_is_exact(python, "numpy")


@readable
def test_tracked_objects_are_those_that_gc_lists(python):
    with start(python, "self_counting.py", "library") as target:
        counted = target.report()
        assert_agrees_with_gc(idle_heap(target.pid), counted)


def holding(python, **options):
    target = start(python, "holding.py", **options)
    target.facts = target.report()
    await_sleep(*target.facts["tids"])
    return target


@readable
def test_holders_have_the_names_that_a_programmer_would_give(python):
    with holding(python) as target:
        snapshot = idle_heap(target.pid)
    holders, lines = holders_of(snapshot), target.facts["lines"]
    sessions = holders["shop.cache.SESSIONS"]
    assert {key: sessions[key] for key in ("count", "bytes")} == target.facts["sessions"]
    assert (sessions["type"], sessions["also"]) == ("dict", "__main__.SESSIONS")
    # Before 3.11 nothing tells the live part of a frame's stack, so an outer one's may be stale.
    outer = "|<module> .*" if python.version < (3, 11) else ""
    at_least = {
        r"__main__\.OFFICE\.archive": 3000 * 1000,
        r"__main__\.fetch -> lru_cache": 200 * 10000,
        r"__main__\.handler -> closure rows": MB + 200,
        r"__main__\.LAST_ERROR\.__traceback__ -> local payload in fail \(holding.py:\d+\)": MB
        + 300,
        r"__main__\.PRODUCER -> local buffered in produce \(holding.py:\d+\)": MB + 400,
        rf"local batch in train \(holding.py:{lines['train']}\)": MB + 500,
        rf"temporary in (iterate \(holding.py:{lines['iterate']}\){outer})": MB + 600,
        r"__main__\.remember\.__defaults__": MB + 700,
        r"__main__\.Settings\.defaults": MB + 100,
        r"__main__\.BY_NAME": MB + 800,
        r"__main__\.RECENT": 1500 * 1000,
        r"__main__\.BACKLOG": 1199 * 1000,
        r"__main__\.REPEATER": MB + 900,
        r"__main__\.FIRST\[\*\]": 1000 * 2000,
        r"__main__\.HEAD": 20000 * 200,
        r"\[unreachable cycles\]": 500 * 5000,
        r"\[held only by C code\]": 4 * MB,
    }
    for pattern, size in at_least.items():
        found = [row["bytes"] for path, row in holders.items() if re.fullmatch(pattern, path)]
        assert len(found) == 1, (pattern, list(holders))
        assert size <= found[0] < size * 1.75, pattern
    assert holders["__main__.OFFICE.archive"]["count"] == 1 + 2 * 3000
    assert holders["__main__.FIRST[*]"]["also"] == "__main__.SECOND[*][*]"
    sizes = [row["bytes"] for row in snapshot["holders"]]
    assert sizes == sorted(sizes, reverse=True)
    assert 0.95 * snapshot["bytes"] < sum(sizes) <= snapshot["bytes"]


def test_no_key_is_shown_unless_asked_for(python):
    with holding(python) as target:
        outputs = [["--limit", "all"], ["--json"], ["-f", "raw"], ["-f", "html"]]
        for flags in outputs:
            printed = run("heap", "-p", target.pid, *flags).stdout
            assert "BY_NAME" in printed or "html" in flags
            assert "hunter2" not in printed
            assert "of user" not in printed
        assert "__main__.BY_NAME['hunter2']" in holders_of(idle_heap(target.pid, "--keys"))


def kernel_figures(pid):
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()[1:]
    return {line.split(":")[0]: int(line.split()[1]) * 1024 for line in lines}


def without_huge_pages():
    """With them, memory is resident that was never touched."""
    set_thp_disable = 41
    ctypes.CDLL(None).prctl(set_thp_disable, 1, 0, 0, 0)


@some_series("3.9", "3.12", "3.14t")
def test_resident_memory_adds_up_and_tells_a_leak_from_fragmentation(python):
    steps = [
        {"python_objects": 8},
        {"malloc_used": 8},
        {"malloc_used": 8, "malloc_free": 8, "python_objects": 1},  # in the fast bins
        {"malloc_used": 8, "malloc_free": 8},
        {"malloc_used": 8, "malloc_free": 8},  # in a thread's arena
        {"python_objects": 1, "python_free": 15},
        {"unexplained": 8},
        {"shared_memory": 8},
    ]
    with start(python, "scenes.py", "parts", preexec_fn=without_huge_pages) as target:
        parts = []
        for _ in range(len(steps) + 1):
            if parts:
                target.nudge()
            target.report()
            memory = idle_heap(target.pid, "--types")["memory"]
            assert sum(memory["parts"].values()) == memory["resident"]
            assert memory["resident"] == kernel_figures(target.pid)["Rss"]
            parts.append(memory["parts"])
    assert parts[0]["unexplained"] < MB / 2 < parts[0]["mapped_files"]
    assert parts[0]["stacks"] > 0
    for step, before, after in zip(steps, parts, parts[1:]):
        grown = {name: (after[name] - before[name]) / MB for name in after}
        assert grown == pytest.approx(dict.fromkeys(grown, 0) | step, abs=2.5), step


@some_series("3.9", "3.12", "3.14t")
def test_forked_child_gains_no_page_and_shows_what_it_shares(python):
    with start(python, "scenes.py", "forked", preexec_fn=without_huge_pages) as target:
        child = target.report()
        await_sleep(target.pid, child)
        before = kernel_figures(child)
        snapshot = heap("-p", target.pid, "-s")
        after = kernel_figures(child)
    for name in ("Rss", "Anonymous", "Pss_Anon"):
        assert after[name] == before[name]
    assert [process["pid"] for process in snapshot["processes"]] == [target.pid, child]
    assert types_of(snapshot)["__main__.Row"][0] == 2 * 50000
    assert {row["pid"] for row in snapshot["holders"]} == {target.pid, child}
    memory = snapshot["processes"][1]["memory"]
    assert 8 * MB <= memory["copied"] < 12 * MB
    assert 24 * MB <= memory["shared"] <= before["Anonymous"]
    assert memory["resident"] == before["Rss"]


@some_series("3.9", "3.12", "3.14t")
def test_heap_that_changes_is_read_and_what_holds_still_is_found(python):
    with start(python, "scenes.py", "changing") as target:
        target.report()
        for _ in range(2):
            result = run("heap", "--json", "-p", target.pid)
            assert result.returncode == 0, result.stderr
            snapshot = json.loads(result.stdout)
            assert holders_of(snapshot)["__main__.KEPT"]["count"] > 2 * 50000 * 0.9
            assert sum(snapshot["memory"]["parts"].values()) == snapshot["memory"]["resident"]
            assert ("could not be read" in result.stderr) == any(snapshot["unread"].values())
        assert target.process.poll() is None


@some_series("3.9", "3.12")
def test_core_has_the_types_and_holders_of_the_process(python, tmp_path):
    with holding(python, env={"MALLOC_ARENA_MAX": "1"}) as target:
        live = idle_heap(target.pid)
        command = ["gdb", "-nx", "--readnever", "-batch", "-p", str(target.pid), "-ex", "gcore"]
        environment = {**os.environ, "DEBUGINFOD_URLS": ""}
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    core = next(tmp_path.glob("core*"))
    saved = heap("--core", core)
    assert (saved["types"], saved["holders"]) == (live["types"], live["holders"])
    assert sum(saved["memory"]["parts"].values()) == saved["memory"]["resident"] > 0
    os.truncate(core, 4096)
    assert_refused(run("heap", "--core", core), "truncated")


@pytest.fixture(scope="module")
def snapshots(tmp_path_factory):
    """Before and after 8,000 objects of 1 KB were added to a dict, in three formats."""
    folder = tmp_path_factory.mktemp("snapshots")
    sizes = {}
    with Target(["/usr/bin/python3", TARGETS / "heap/scenes.py", "growing"]) as target:
        for name in ("before", "after"):
            target.report()
            for extension in ("pitviper", "pb.gz", "html"):
                sizes[name] = idle_heap(target.pid, "-o", folder / f"{name}.{extension}")["bytes"]
            if name == "before":
                target.nudge()
    return folder, sizes


@pytest.mark.parametrize("extension", ["pitviper", "pb.gz", "html"])
def test_profile_has_every_byte_and_diff_shows_what_grew(snapshots, extension, tmp_path):
    folder, sizes = snapshots
    before, after = (folder / f"{name}.{extension}" for name in ("before", "after"))
    stacks = parse_collapsed(run("convert", after, "-f", "raw").stdout)
    assert sum(stacks.values()) == sizes["after"]
    path = ["__main__", "__main__.CACHE <dict>", "__main__.CACHE[*] <bytes>"]
    assert [size for stack, size in stacks.items() if names(stack) == path] == [
        4000 * (1033 + 1034)
    ]

    report = run("report", after).stdout
    assert re.search(r"7\.9 MiB .* __main__\.CACHE\[\*\] <bytes>", report)
    assert "sample" not in report
    changes = run("diff", before, after, "-o", tmp_path / "diff.svg").stdout
    assert re.search(r"\+7\.9 MiB .* __main__\.CACHE\[\*\] <bytes>", changes)
    assert "KEPT" not in changes
    assert "sample" not in changes


def test_past_the_limit_on_objects_it_gives_types_and_says_so(python):
    with start(python, "scenes.py", "numerous", 20000) as target:
        target.report()
        whole = idle_heap(target.pid)
        result = run("heap", "--json", "-p", target.pid, "--max-objects", 30000)
        stacks = run("heap", "-p", target.pid, "--max-objects", 30000, "-f", "raw").stdout
    limited = json.loads(result.stdout)
    assert (limited["types"], limited["holders"]) == (whole["types"], [])
    assert "over 30000 objects" in limited["limit"]
    assert f"no holders: {limited['limit']}" in result.stderr
    assert f"[types];float {types_of(whole)['float'][1]}\n" in stacks


@needs_root
def test_in_a_cgroup_that_is_nearly_full_it_gives_types_and_says_so(python, tmp_path):
    """The files are made up, in MB, for the version of cgroups that the host has."""
    if ":memory:" in Path("/proc/self/cgroup").read_text():
        ends = ["limit_in_bytes", "usage_in_bytes", "stat"]
        files = dict(zip(map("memory/memory.{}".format, ends), [100, 95, "total_active_file 6"]))
    else:
        files = {"memory.max": 100, "memory.current": 95, "memory.stat": "inactive_file 6"}
    (tmp_path / "memory").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(re.sub(r"\d+", lambda n: str(int(n[0]) * MB), f"{text}\n"))
    script = 'mount --bind "$0" /sys/fs/cgroup && exec "$@"'
    prefix = ("unshare", "--mount", "sh", "-c", script, tmp_path)
    with start(python, "scenes.py", "numerous", 600000) as target:
        target.report()
        snapshot = idle_heap(target.pid, prefix=prefix)
        assert types_of(snapshot)["float"][0] >= 600000
        assert snapshot["holders"] == []
        assert "half of the 11.0 MiB" in snapshot["limit"]
        (tmp_path / next(name for name in files if name.endswith("stat"))).write_text("")
        assert_refused(run("heap", "-p", target.pid, prefix=prefix), "only 5.0 MiB", "outside")


def test_container_is_read_by_its_name_through_its_shell(cgroup, host, tmp_path, python):
    identity = "ab" * 32
    put_bundle(tmp_path, identity, "web", "shop")
    command = [python.path, TARGETS / "heap/scenes.py", "growing"]
    host.start(*inside(cgroup / identity), "sh", "-c", '"$@"; exit', "sh", *command).report()
    snapshot = heap("--container", "shop/web", "--host-root", tmp_path, prefix=host.entrance)
    assert len(snapshot["processes"]) == 1
    assert snapshot["holders"][0]["path"] == "__main__.KEPT"


@needs_root
def test_user_reads_a_process_of_their_own_and_no_other(python, public):
    nobody = {"user": NOBODY, "group": NOBODY, "program": public / "pitviper"}
    assert_refused(run("heap", "-p", os.getpid(), **nobody), "user")
    # A child may read its parent under any Yama but the strictest, once that has allowed it.
    script = (
        "import ctypes, os, subprocess, sys; KEPT = [bytes(1 << 24)];"
        "ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0);"
        "subprocess.run([sys.argv[1], 'heap', '--json', '-p', str(os.getpid())])"
    )
    result = run("-c", script, nobody["program"], **nobody | {"program": python.path})
    assert json.loads(result.stdout)["holders"][0]["path"] == "__main__.KEPT"


def test_process_without_a_readable_heap_is_refused():
    with Target(["sh", "-c", "echo true; read line"]) as shell:
        shell.report()
        assert_refused(run("heap", "-p", shell.pid), "not a Python program", "--subprocesses")
        assert_refused(run("heap", "-s", "-p", shell.pid), "no Python program")
        assert_refused(run("heap", "-p", shell.pid, "-o", "/nowhere/heap.html"), "/nowhere")
    assert_refused(run("heap", "-p", shell.pid), "no process")
    assert_refused(run("heap"), "--pid", status=2)
    assert_refused(run("heap", "-p", 1, "--json", "-f", "raw"), "--json", status=2)


@some_series("3.7")
def test_old_python_is_refused_by_name(python):
    with Target([python.path, "-c", "import os; os.write(1, b'1\\n'); os.read(0, 1)"]) as target:
        target.report()
        assert_refused(run("heap", "-p", target.pid), "Python v3.7", "3.8")


def test_progress_is_drawn_on_a_terminal_and_erased(python):
    with start(python, "scenes.py", "numerous", 100000) as target:
        target.report()
        command = f"{PITVIPER} heap -p {target.pid} >/dev/null"
        environment = {**os.environ, "TERM": "xterm"}
        drawn = subprocess.check_output(
            ["script", "-qec", command, os.devnull], stdin=subprocess.DEVNULL, env=environment
        )
    assert re.match(rb"\rProcess \d+: counting objects, \d+ so far", drawn)
    assert b"\r\x1b[K" in drawn
