"""Reports its stack and stays busy: as a program, or as the answer to a WSGI request."""

import json
import os
import sys
from collections.abc import Callable, Iterable


def work(tell: Callable[[bytes], object]) -> None:
    frames = []
    frame = sys._getframe()
    while frame:
        frames.append(frame.f_code.co_qualname)
        frame = frame.f_back
    tid = int(os.readlink("/proc/thread-self").split("/")[-1])
    tell(json.dumps({"pid": os.getpid(), "tid": tid, "functions": frames}).encode() + b"\n")
    while True:
        pass


def application(environ: dict[str, object], start_response: Callable) -> Iterable[bytes]:
    work(start_response("200 OK", []))
    return []


def main() -> None:
    work(lambda line: os.write(1, line))


if __name__ == "__main__":
    main()
