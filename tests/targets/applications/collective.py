"""Trains for some seconds, and then one rank hangs. Usage: collective.py mpi|gloo SECONDS LATE"""

import os
import sys
import time

SECONDS, LATE = float(sys.argv[2]), int(sys.argv[3])


def load_batch():
    time.sleep(1000)


def train(rank, all_reduce):
    end = time.monotonic() + SECONDS
    while all_reduce(int(time.monotonic() > end)) == 0:
        time.sleep(0.05)
    if rank == LATE:
        os.write(1, b'"late"\n')
        load_batch()
    all_reduce(0)


def with_mpi():
    from mpi4py import MPI

    train(MPI.COMM_WORLD.rank, MPI.COMM_WORLD.allreduce)


def with_gloo():
    import torch

    def all_reduce(number):
        tensor = torch.tensor(number)
        torch.distributed.all_reduce(tensor)
        return int(tensor)

    torch.distributed.init_process_group("gloo")
    batches = iter(torch.utils.data.DataLoader(range(100), num_workers=1))
    next(batches)
    train(torch.distributed.get_rank(), all_reduce)


{"mpi": with_mpi, "gloo": with_gloo}[sys.argv[1]]()
