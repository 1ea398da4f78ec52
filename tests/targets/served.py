"""Uses CPU time in a server that imports it, or else in a worker. Usage: served.py START_METHOD"""

import multiprocessing
import os
import sys
import time


def work():
    end = time.process_time() + 0.15
    while time.process_time() < end:
        for _ in range(20000):
            pass
    os.write(1, b"0\n")
    time.sleep(1000)


if __name__ == "__main__":
    multiprocessing.get_context(sys.argv[1]).Process(target=work).start()
elif __name__ == "served":
    work()
