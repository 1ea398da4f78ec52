"""A dump says which rank each process is, and on which host."""

import json
import os
import socket

import pytest

from driving import await_sleep, dump, run
from harness import interpreters
from harness.process import PITVIPER, TARGETS, Target
from test_core import allow_cores, take_by_kernel

PYTHON = interpreters.system().path
HOST = socket.gethostname()
PARK = "import os; print(os.getpid(), flush=True); os.read(0, 1)"


def job(count, late, **variables):
    return Target([PYTHON, TARGETS / "job.py", "launch", count, late], env=variables)


def rank_of(target):
    pid = target.report()
    return dump(pid)[pid]["rank"]


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({}, None),
        ({"RANK": "0"}, 0),
        ({"SLURM_PROCID": "17"}, 17),
        ({"PMI_RANK": "3", "SLURM_PROCID": "1"}, 3),
        ({"OMPI_COMM_WORLD_RANK": "5", "SLURM_PROCID": "0"}, 5),
        ({"RANK": "9", "OMPI_COMM_WORLD_RANK": "1"}, 9),
        ({"RANK": "-1", "LOCAL_RANK": "2", "RANKS": "4", "PMI_RANK": "1x"}, None),
        ({"RANK": str(2**31), "SLURM_PROCID": "2"}, 2),
    ],
)
def test_rank_is_that_of_the_innermost_launcher(variables, rank):
    with Target([PYTHON, "-c", PARK], env=variables) as target:
        assert rank_of(target) == rank


def test_variable_that_was_set_last_wins():
    command = ["sh", "-c", 'OMPI_COMM_WORLD_RANK=6 "$@"; true', "sh", PYTHON, "-c", PARK]
    with Target(command, env={"RANK": "0"}) as target:
        assert rank_of(target) == 6


@pytest.mark.parametrize(
    "code",
    [
        "import os; os.environ['RANK'] = '7'",
        "import setproctitle; setproctitle.setproctitle('worker ' * 900)",
    ],
)
def test_rank_is_read_as_the_program_has_it_now(code):
    variables = {"SLURM_PROCID": "7"} if "title" in code else {}
    with Target([PYTHON, "-c", f"{code}; {PARK}"], env=variables) as target:
        assert rank_of(target) == 7


@pytest.mark.parametrize("own", [{}, {"RANK": "0"}, {"RANK": "1"}, {"SLURM_PROCID": "2"}], ids=str)
def test_launcher_has_no_rank_and_children_inherit_theirs(own):
    with job(3, 1, **own) as target:
        expected = {target.pid: (None, False)}
        for rank, (pid, loader) in enumerate(target.report()):
            expected |= {pid: (rank, False), loader: (rank, True)}
        together = dump(target.pid, "--subprocesses")
        alone = {pid: dump(pid)[pid] for pid in expected}
    for threads in (together, alone):
        found = {pid: (x["rank"], x.get("inherits_rank", False)) for pid, x in threads.items()}
        assert found == expected
        assert {thread["host"] for thread in threads.values()} == {HOST}


def test_groups_name_ranks():
    with job(5, 2) as target:
        pids = [pid for pair in target.report() for pid in pair]
        await_sleep(target.pid, *pids)
        groups = run("dump", "--group", "-s", "-p", target.pid).stdout.split("\n\n")
    assert [group.splitlines()[0] for group in groups] == [
        "5 threads in ranks 0-4, such as:",
        "4 threads in ranks 0-1,3-4, such as:",
        f"1 thread in process {target.pid}:",
        "1 thread in rank 2:",
    ]
    assert "load_batch (" in groups[-1]


def test_no_other_variable_is_shown_and_py_spy_shows_none(tmp_path):
    (tmp_path / "py-spy").symlink_to(PITVIPER)
    with Target([PYTHON, "-c", PARK], env={"RANK": "41", "TOKEN": "hunter2"}) as target:
        pid = target.report()
        own = [run("dump", "-p", pid, *flags).stdout for flags in ([], ["-j"])]
        text, threads = (
            run("dump", "-p", pid, *flags, program=tmp_path / "py-spy").stdout
            for flags in ([], ["-j"])
        )
    assert own[0].splitlines()[2:4] == [f"Rank 41 on {HOST}", ""]
    assert "hunter2" not in "".join(own)
    assert text.splitlines()[2] == ""
    assert not {"host", "rank"} & json.loads(threads)[0].keys()


def test_core_has_a_rank_but_no_host(tmp_path):
    variables = {f"FILLER_{i}": "x" * 100 for i in range(300)} | {"PMI_RANK": "12"}
    options = {"cwd": tmp_path, "env": variables, "preexec_fn": allow_cores}
    with Target([PYTHON, "-c", PARK], **options) as target:
        await_sleep(target.report())
        take_by_kernel(target, tmp_path)
    [core] = os.listdir(tmp_path)
    [thread] = json.loads(run("dump", "--json", "--core", tmp_path / core).stdout)
    assert (thread["rank"], thread["host"]) == (12, None)
