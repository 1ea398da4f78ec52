"""A target that serves requests without end, and without a network. Usage: serving.py wsgi|asgi

Each request spends most of its time 32 frames deep.
"""

import asyncio
import io
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from wsgiref.handlers import SimpleHandler

DEPTH, TASKS = 32, 1000


def compute() -> None:
    sum(number * number for number in range(2000))


def deepen(call: Callable[[], None], level: int) -> Callable[[], None]:
    names: dict[str, Any] = {"call": call}
    exec(f"def level_{level}(): call()", names)
    return names[f"level_{level}"]  # type: ignore[no-any-return]


work: Callable[[], None] = compute
for level in range(DEPTH):
    work = deepen(work, level)


def serve_wsgi() -> None:
    def application(environ: Any, start_response: Any) -> list[bytes]:
        work()
        start_response("200 OK", [])
        return [b""]

    for number in range(sys.maxsize):
        headers = {f"HTTP_{index}": "x" for index in range(number % 12)}
        environ = {"REQUEST_METHOD": "GET", "SERVER_PROTOCOL": "HTTP/1.1", "SCRIPT_NAME": ""}
        environ |= {**headers, "PATH_INFO": f"/page/{number % 50}"}
        handler = SimpleHandler(io.BytesIO(), io.BytesIO(), sys.stderr, environ)
        handler.os_environ = {}
        connection = SimpleNamespace(client_address=("", 1 + number), close_connection=True)
        handler.request_handler = connection  # type: ignore[attr-defined]
        handler.run(application)


async def serve_asgi() -> None:
    async def application(scope: Any, receive: None, send: None) -> None:
        for _ in range(3):
            work()
            await asyncio.sleep(0)

    # As a server does, it starts a task for each request, and awaits none.
    tasks: set[asyncio.Task[None]] = set()
    for number in range(sys.maxsize):
        scope = {"type": "http", "method": "GET", "root_path": "", "path": f"/page/{number % 50}"}
        task = asyncio.create_task(application(scope, None, None))
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        while len(tasks) >= TASKS:
            await asyncio.sleep(0)


print("null", flush=True)
if sys.argv[1] == "wsgi":
    serve_wsgi()
else:
    asyncio.run(serve_asgi())
