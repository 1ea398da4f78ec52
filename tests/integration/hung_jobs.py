"""Real jobs with a rank that hangs, under Open MPI and torchrun. Run by `make test-apps`."""

import json
import subprocess

import pytest

from driving import functions, run
from harness import interpreters
from harness.process import PITVIPER, TARGETS, Target
from refusals import seccomp_prefix

PYTHON = interpreters.system().path
JOB = TARGETS / "applications/collective.py"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
# They listen on every interface, so they get only a loopback one. They end with their namespace.
OFFLINE = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
CONTAINED = ["unshare", "--pid", "--kill-child", "--mount-proc", *OFFLINE]
FINDINGS = "\nRanks found: {0}, up to number {1}\nOdd: rank 1\n"


@pytest.fixture(autouse=True)
def time_limit():
    """Each command has its own."""


def merge(text):
    result = run("dump", "--group", "--merge", input=text)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("denied", [[], ["perf_event_open"]], ids=str)
def test_open_mpi(public, denied, tmp_path, monkeypatch):
    """Its ranks spin as they wait. Under sbatch, all of them have the same SLURM_PROCID."""
    # It names its files after its pid, which is the same in each namespace.
    for variable in ("TMPDIR", "OMPI_MCA_btl_vader_backing_directory"):
        monkeypatch.setenv(variable, str(tmp_path))
    command = [*CONTAINED, *MPIRUN, "-n", 4, PYTHON, JOB, "mpi", 0.2, 1]
    with Target(command, env={"SLURM_PROCID": "0"}) as job:
        job.report()
        threads = json.loads(run("dump", "-js", "-p", job.pid).stdout)
        pids = {thread["rank"]: thread["pid"] for thread in threads}
        prefix = seccomp_prefix(public, *denied)
        waiting = run("dump", "--when-stuck", 0.5, "-p", pids[2], prefix=prefix)
        assert f"(rank 2) {'seems to have' if denied else 'has'} been in one call" in waiting.stderr

        script = f'shift "$0"; exec {PITVIPER} dump --json --native --nonblocking -p "$1"'
        listed = [pids[rank] for rank in range(4)]
        each = script.replace('"$0"', "$OMPI_COMM_WORLD_RANK")
        words = [*MPIRUN, "-n", 4, "--tag-output", "sh", "-c", each, "sh", *listed]
        by_mpirun = run(*OFFLINE[1:], *words, program=OFFLINE[0]).stdout
        words = ["-R", "exec", "-w", "node[0-3]", "sh", "-c", script.replace("--native", ""), "%n"]
        by_pdsh = run(*words, *listed, program="pdsh").stdout
    assert "Ranks found: 4," in merge(by_mpirun) and "1 thread in rank 1:" in merge(by_mpirun)
    assert "3 threads in ranks 0,2-3, such as:" in merge(by_pdsh)
    assert merge(by_pdsh).endswith(FINDINGS.format(4, 3))


def test_torchrun(tmp_path):
    """The limit is shorter than the training, and than the sleeps of torchrun and of DataLoader's
    workers. torchrun has a rank of its own, as in a pod."""
    torchrun = ["torchrun", "--nproc_per_node", 3, "--master_addr", "127.0.0.1"]
    # On Python 3.11, PyTorch 1.13 cannot parse the defaults of these.
    torchrun += ["--redirects", 2, "--tee", 2, "--log_dir", tmp_path]
    command = [*CONTAINED, PITVIPER, "dump", "-j", "--when-stuck", 4, "--", *torchrun, JOB]
    variables = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "RANK": "0"}
    with Target([*command, "gloo", 5, 1], env=variables, stderr=subprocess.DEVNULL) as job:
        assert job.report() == "late"
        text = b"".join(iter(job.process.stdout.readline, b"]\n")).decode() + "]"
        assert job.process.poll() is None
    mains = [thread for thread in json.loads(text) if thread["pid"] == thread["os_thread_id"]]
    own = {x["rank"]: functions(x)[0] for x in mains if "inherits_rank" not in x}
    assert own.pop(None).endswith("_invoke_run")
    assert own == {0: "all_reduce", 1: "load_batch", 2: "all_reduce"}
    assert len(mains) == 7
    assert merge(text).endswith(FINDINGS.format(3, 2))
