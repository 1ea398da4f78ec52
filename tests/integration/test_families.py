"""Descendants and containers."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from driving import (
    BRIEFLY,
    await_sleep,
    dump,
    each_engine,
    functions,
    needs_root,
    record,
    run,
    scene_command,
    some_series,
)
from harness.process import TARGETS, Target, wait_until
from harness.stacks import names
from launches import shell_words

RATE = 500


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def assert_each_reporter_is_sampled(recording, count):
    pids = {json.loads(line)["pid"] for line in recording.result.stdout.splitlines()}
    sampled = {
        int([name for name in names(stack) if name.startswith("process ")][-1][8:].split(":")[0])
        for stack in recording.stacks
        if "spin" in names(stack)
    }
    assert len(pids) == count
    assert sampled == pids


@each_engine
def test_brief_children_below_a_shell_are_covered(python):
    script = shell_words(scene_command(python, "short_children", 4)) + "; true"
    recording = record("-s", "-r", RATE, "--", "sh", "-c", script)
    assert_each_reporter_is_sampled(recording, 4)
    stack = next(names(stack) for stack in recording.stacks if "spin" in names(stack))
    assert [name.startswith("process ") for name in stack[:4]] == [True, True, True, False]
    assert ':"sh -c ' in stack[0] and stack[2].endswith('busy 0.2"')


@some_series("3.6", "3.14")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@each_engine
def test_multiprocessing_workers_are_covered(python, method):
    command = scene_command(python, "pool", method)
    assert_each_reporter_is_sampled(record("-s", "-r", RATE, "--", *command), 2)


@each_engine
def test_orphan_of_a_launched_program_is_covered(python):
    script = f"({shell_words(scene_command(python, 'busy', 0.3))} &) | cat"
    assert_each_reporter_is_sampled(record("-s", "-r", RATE, "--", "sh", "-c", script), 1)


def test_dump_puts_all_descendants_in_one_array(python):
    child = shell_words(scene_command(python, "asleep"))
    with Target(["sh", "-c", f"exec 3<&0; {child} <&3 & {child} <&3 & wait"]) as target:
        pids = {target.report()["pid"] for _ in range(2)}
        threads = dump(target.pid, "-s")
        text = run("dump", "-s", "-p", target.pid).stdout
    assert threads.keys() == pids
    assert {thread["process_info"]["parent"]["pid"] for thread in threads.values()} == {target.pid}
    assert text.count(f"Parent Process {target.pid}: sh") == 2


@some_series("2.7", "3.6", "3.12", "3.15")
def test_container_has_the_same_stacks_from_outside_and_inside(python, container):
    with Target([*container, python.path, TARGETS / "constructs.py"]) as target:
        inner_tids = {thread["tid"] for thread in target.report()}
        [pid] = children_of(target.pid)
        host_tids = [int(path.name) for path in Path(f"/proc/{pid}/task").iterdir()]
        await_sleep(*host_tids)
        inner_tid_of = {
            tid: int(
                Path(f"/proc/{tid}/status")
                .read_text()
                .split("NSpid:")[1]
                .split("\n")[0]
                .split()[-1]
            )
            for tid in host_tids
        }
        outside = dump(pid)
        enter = ["nsenter", "-t", pid, "--user", "--pid", "--mount", "--preserve-credentials"]
        inside = dump(1, prefix=enter)
    assert inside.keys() == inner_tids | {1}
    assert {inner_tid_of[tid]: t["frames"] for tid, t in outside.items()} == {
        tid: thread["frames"] for tid, thread in inside.items()
    }
    assert all(functions(inside[tid])[0] == "park" for tid in inner_tids)


@needs_root
@some_series("3.6")
@each_engine
def test_container_of_a_real_runtime_is_read_from_the_host(python, tmp_path):
    """The interpreter and the script are at paths that exist only inside."""
    if not shutil.which("crun"):
        pytest.skip("needs crun")
    (tmp_path / "rootfs").mkdir()
    subprocess.run(["crun", "spec"], cwd=tmp_path, check=True)
    config = json.loads((tmp_path / "config.json").read_text())
    binds = {"/inside": python.path.parents[1], "/app": TARGETS}
    binds |= {path: path for path in ("/usr", "/lib", "/lib64")}
    config["mounts"] = [mount for mount in config["mounts"] if mount["type"] != "cgroup"] + [
        {"destination": to, "source": str(source), "type": "bind", "options": ["rbind", "ro"]}
        for to, source in binds.items()
    ]
    config["process"] |= {
        "terminal": False,
        "args": ["/inside/bin/python", "/app/scenes.py", "busy"],
    }
    config["process"]["env"].append("LD_LIBRARY_PATH=/inside/lib")
    del config["linux"]["resources"]
    (tmp_path / "config.json").write_text(json.dumps(config))

    crun = ["crun", "--root", tmp_path / "state", "--cgroup-manager=disabled"]
    name = f"pitviper-test-{os.getpid()}"
    # crun refuses a mix of cgroup versions, so it is shown a plain tree of its own.
    hide = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t cgroup2 none /sys/fs/cgroup; exec "$@"',
        "sh",
    ]
    with Target(
        [*hide, *crun, "run", "--pid-file", tmp_path / "pid", name], cwd=tmp_path
    ) as target:
        try:
            assert target.report()["pid"] == 1
            wait_until((tmp_path / "pid").exists, "crun has written the pid")
            pid = int((tmp_path / "pid").read_text())
            recording = record("-p", pid, *BRIEFLY, "-t", "--full-filenames")
        finally:
            subprocess.run([*hide, *crun, "delete", "--force", name], check=False)
    assert recording.count("busy") == recording.busy_ticks > 0
    stack = next(iter(recording.stacks))
    assert (stack[0].name, stack[1].file) == (f"thread ({pid}): MainThread", "/app/scenes.py")
