"""A pandas job in a pool whose workers are replaced. Usage: sales.py PARTS"""

import io
import json
import multiprocessing
import os
import sys

import numpy as np
import pandas as pd

ROWS = 20000


def work(seed):
    chance = np.random.default_rng(seed)
    sales = pd.DataFrame(
        {
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(chance.integers(0, 90, ROWS), "D"),
            "shop": chance.choice(["north", "south", "east", "west"], ROWS),
            "amount": chance.integers(1, 1000, ROWS),
        }
    )
    sales = pd.read_csv(io.StringIO(sales.to_csv(index=False)), parse_dates=["day"])
    sales["shop"] = sales["shop"].str.upper()
    weekly = sales.groupby(["shop", pd.Grouper(key="day", freq="W")])["amount"]
    spread = weekly.apply(lambda amounts: amounts.max() - amounts.median()).rename("spread")
    return os.getpid(), pd.merge(weekly.sum(), spread, left_index=True, right_index=True)


if __name__ == "__main__":
    with multiprocessing.Pool(2, maxtasksperchild=4) as pool:
        workers, tables = zip(*pool.imap(work, range(int(sys.argv[1]))))
    totals = pd.concat(tables).groupby("shop").sum()
    print(json.dumps({"result": totals.to_csv(), "workers": workers}))
