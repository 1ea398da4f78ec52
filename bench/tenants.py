"""Fills a host with Python processes. Usage: tenants.py busy COUNT | sleepers | brief PROGRAM"""

import json
import os
import re
import signal
import sys
import time
from collections.abc import Callable

RECORDS = [{"id": i, "name": f"item {i * 7919 % 1000}", "tags": ["a", "b"]} for i in range(200)]


def _parse() -> object:
    return json.loads(json.dumps(RECORDS))


def _search() -> object:
    return [re.sub(r"\d+", lambda match: match[0][::-1], str(record)) for record in RECORDS]


def _rank() -> object:
    return sorted(RECORDS, key=lambda record: sum(map(ord, str(record["name"]))))


def _through_layers(depth: int, handler: Callable[[], object]) -> object:
    return _through_layers(depth - 1, handler) if depth else handler()


def _serve() -> None:
    for handler in (_parse, _search, _rank):
        _through_layers(24, handler)


def busy(count: str) -> None:
    for _ in range(int(count) - 1):
        if os.fork() == 0:
            break
    else:
        print(0, flush=True)
    while True:
        _serve()


def sleepers() -> None:
    """Each line of input gives a number of processes to add, which work for a moment."""
    for line in sys.stdin:
        for _ in range(int(line)):
            reader, writer = os.pipe()
            if os.fork() == 0:
                while time.process_time() < 0.003:
                    _serve()
                os.close(writer)
                signal.pause()
            os.close(writer)
            os.read(reader, 1)
            os.close(reader)
        print(0, flush=True)


def brief(program: str) -> None:
    """The same for processes that end at once. One in ten is Python's, and the rest `program`."""
    for line in sys.stdin:
        for i in range(int(line)):
            pid = os.posix_spawn(program, [program], os.environ) if i % 10 else os.fork()
            if pid == 0:
                _serve()
                os._exit(0)
            os.waitpid(pid, 0)
        print(0, flush=True)


globals()[sys.argv[1]](*sys.argv[2:])
