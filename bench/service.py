"""A Django site that is asked for pages without a pause, in its own process so that nothing else
is timed. Usage: service.py BYTES, which it keeps for each request.

Each line of input is a tool to run under and a number of seconds. It answers with the requests for
each second of its CPU time, which includes the hits of watchpoints."""

import contextlib
import importlib
import io
import itertools
import os
import sys
import time
import tracemalloc
from collections.abc import Iterator

from harness.process import TARGETS

sys.path.append(str(TARGETS / "applications"))
application = importlib.import_module("shop").application
numbers = itertools.count()
visits: list[list[str]] = []


def remember(number: int) -> None:
    visits.append([f"{number:10} {i:10}" for i in range(int(sys.argv[1]) // 72)])


def serve(seconds: float) -> float:
    start, spent, count = time.perf_counter(), time.thread_time(), 0
    while time.perf_counter() < start + seconds:
        number = next(numbers)
        request = {
            "REQUEST_METHOD": "GET",
            "PATH_INFO": "/17",
            "HTTP_HOST": "127.0.0.1",
            "HTTP_ACCEPT_ENCODING": "gzip",
            "wsgi.url_scheme": "http",
            "wsgi.input": io.BytesIO(),
        }
        response = application(request, lambda *_: None)
        assert response.status_code == 200
        response.close()
        if sys.argv[1] != "0":
            remember(number)
        count += 1
    return count / (time.thread_time() - spent)


@contextlib.contextmanager
def under(tool: str) -> Iterator[None]:
    with contextlib.ExitStack() as tools:
        if tool == "tracemalloc":
            tracemalloc.start()
            tools.callback(tracemalloc.stop)
        elif tool.startswith("memray"):
            memray = importlib.import_module("memray")
            nowhere = memray.FileDestination(os.devnull, overwrite=True, compress_on_exit=False)
            everything = tool == "memray-python"
            tracker = memray.Tracker(destination=nowhere, trace_python_allocators=everything)
            tools.enter_context(tracker)
        yield


for line in sys.stdin:
    name, length = line.split()
    with under(name):
        rate = serve(float(length))
    print(rate, flush=True)
