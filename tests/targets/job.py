"""A distributed job in which one rank is late. Usage: job.py launch COUNT LATE | job.py rank LATE

The launcher gives each rank RANK, as torchrun does, and reports their pids and their children's.
"""

import json
import os
import subprocess
import sys

from reporting import report

NEVER = os.pipe()[0]


def wait_here(news):
    report(news)
    os.read(NEVER, 1)


class Trainer:
    def barrier(self, news):
        wait_here(news)

    def load_batch(self, news):
        wait_here(news)


def run_rank(late):
    loader = os.fork()
    if not loader:
        os.read(NEVER, 1)
    trainer = Trainer()
    step = trainer.load_batch if os.environ["RANK"] == late else trainer.barrier
    step([os.getpid(), loader])


def launch(count, late):
    command = [sys.executable, __file__, "rank", late]
    ranks = [
        subprocess.Popen(command, env={**os.environ, "RANK": str(rank)}, stdout=subprocess.PIPE)
        for rank in range(int(count))
    ]
    wait_here([json.loads(rank.stdout.readline()) for rank in ranks])


{"launch": launch, "rank": run_rank}[sys.argv[1]](*sys.argv[2:])
