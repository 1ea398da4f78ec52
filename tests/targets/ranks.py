"""Ranks of a job that wait for one which is stuck. Usage: ranks.py COUNT STUCK_RANK"""

import os
import sys

import parking
from reporting import report

NEVER = os.pipe()[0]
arrivals = os.pipe()


def wait_here():
    os.write(arrivals[1], b".")
    os.read(NEVER, 1)


def barrier():
    wait_here()


def load_batch(batch):
    wait_here()


def run(rank):
    parking.start(parking.park, name="heartbeat")
    if rank == int(sys.argv[2]):
        load_batch([rank, "shard"])
    barrier()


pids = []
for number in range(int(sys.argv[1])):
    pids.append(os.fork())
    if not pids[-1]:
        run(number)
    os.read(arrivals[0], 1)
report(pids)
os.read(NEVER, 1)
