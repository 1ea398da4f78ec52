"""Serves requests whose stacks tell which they are: only `GET /page/N` ever calls `page_N`."""

import asyncio
import contextvars
import enum
import http.client
import itertools
import json
import os
import signal
import socketserver
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

PAGES = 50
SECRET = "hunter2"
tenant = contextvars.ContextVar("tenant")
for number in range(PAGES):
    exec(f"def page_{number}(work, *arguments): return work(*arguments)")


def page(number):
    return globals()[f"page_{number}"]


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(200))


def report(value=None):
    print(json.dumps(value), flush=True)


def await_start():
    report()
    sys.stdin.readline()


class Server(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads = True


class QuietHandler(WSGIRequestHandler):
    def log_message(self, *_):
        pass


def start_server(application):
    server = make_server("127.0.0.1", 0, application, Server, QuietHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def send(port, path, headers=0):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    more = {f"X-Secret-{index}": SECRET for index in range(headers)}
    connection.request("GET", f"{path}?password={SECRET}", headers=more)
    return connection


def wsgi(count):
    """Each request computes and then sleeps."""

    def application(environ, start_response):
        number = int(environ["PATH_INFO"].rpartition("/")[2])
        tenant.set(f"tenant {number}")
        page(number)(burn, 0.002)
        page(number)(time.sleep, 0.002)
        start_response("200 OK", [])
        return [b""]

    def fetch(index):
        send(port, f"/page/{index % PAGES}", headers=index % 7).getresponse().read()

    port = start_server(application)
    await_start()
    with ThreadPoolExecutor(4) as clients:
        list(clients.map(fetch, range(int(count))))


def computing():
    """Requests without end, and without a server."""

    def application(environ, start_response):
        number = int(environ["PATH_INFO"][1:])
        tenant.set(f"tenant {number}")
        page(number)(burn, 0.002)

    report()
    for number in itertools.cycle(range(PAGES)):
        environ = {"REQUEST_METHOD": "GET", "SCRIPT_NAME": "/page", "PATH_INFO": f"/{number}"}
        application(environ, None)


def visits(count):
    """The same request again and again, on one thread. Each is one long wait."""

    def application(environ, start_response):
        page(0)(time.sleep, 0.05)
        start_response("200 OK", [])
        return [b""]

    server = make_server("127.0.0.1", 0, application, handler_class=QuietHandler)
    await_start()
    for _ in range(int(count)):
        connection = send(server.server_port, "/page/0")
        server.handle_request()
        connection.close()


async def in_turns(number):
    for _ in range(3):
        page(number)(burn, 0.00005)
        await asyncio.sleep(0)


def when_set(event, function, *arguments):
    event.wait()
    function(*arguments)


async def in_executor(function, *arguments, copies_context=False):
    """The work starts only once this task awaits it."""
    loop = asyncio.get_running_loop()
    is_awaited = threading.Event()
    loop.call_soon(is_awaited.set)
    if copies_context and hasattr(asyncio, "to_thread"):
        await asyncio.to_thread(when_set, is_awaited, function, *arguments)
    else:
        await loop.run_in_executor(None, when_set, is_awaited, function, *arguments)


async def in_group(number):
    if not hasattr(asyncio, "TaskGroup"):
        return await asyncio.ensure_future(in_turns(number))
    async with asyncio.TaskGroup() as group:
        group.create_task(in_turns(number))


async def while_parent_yields(number):
    """A task at a bare `yield` awaits nothing, whatever its frame last held."""
    if not hasattr(asyncio, "TaskGroup"):
        return await in_turns(number)
    async with asyncio.TaskGroup() as group:
        child = group.create_task(in_turns(number))
        while not child.done():
            await asyncio.sleep(0)


WAYS = [
    while_parent_yields,
    in_turns,
    in_group,
    lambda number: asyncio.gather(in_turns(number), in_turns(number)),
    lambda number: asyncio.wait([asyncio.ensure_future(in_turns(number))]),
    lambda number: asyncio.wait_for(in_turns(number), 100),
    lambda number: asyncio.shield(in_executor(page(number), burn, 0.0002)),
    lambda number: in_executor(page(number), burn, 0.0002, copies_context=True),
]


def scope_of(path):
    return {"type": "http", "query_string": SECRET.encode(), "method": "GET", "path": path}


def asgi(count):
    """Thousands of requests at once, some with child tasks and some with threads."""

    async def application(scope, receive, send):
        number = int(scope["path"].rpartition("/")[2])
        tenant.set(f"tenant {number}")
        await WAYS[number % len(WAYS)](number)

    async def serve():
        scopes = [scope_of(f"/page/{index % PAGES}") for index in range(int(count))]
        await asyncio.gather(*[application(scope, None, None) for scope in scopes])

    await_start()
    asyncio.run(serve())


def park(arrived):
    """Reports the thread's id, and sleeps in read()."""
    arrived(threading.get_native_id())
    os.read(os.pipe()[0], 1)


def stuck_threads(*paths):
    def application(environ, start_response):
        park(report)

    port = start_server(application)
    connections = []
    for path in paths:
        connections.append(send(port, path, headers=3))
        sys.stdin.readline()
    park(report)


def stuck_tasks(count):
    """`/page/0` waits for a thread, `/page/1` for a child task, and the others for nothing."""
    tids = []

    async def forever():
        await asyncio.get_running_loop().create_future()

    async def application(scope, receive, send):
        number = int(scope["path"].rpartition("/")[2])
        tenant.set(f"tenant {number}")
        if number == 0:
            await in_executor(page(0), park, tids.append)
        elif number == 1:
            await asyncio.gather(asyncio.create_task(forever(), name="child"))
        await forever()

    async def serve():
        scopes = [scope_of(f"/page/{index}") for index in range(int(count))]
        tasks = [asyncio.create_task(application(scope, None, None)) for scope in scopes]
        while not tids:
            await asyncio.sleep(0.001)
        park(lambda _: report({"worker": tids[0], "tasks": [task.get_name() for task in tasks]}))

    asyncio.run(serve())


def stopped():
    """For the fuzzer: requests in a thread, in an executor and in a child task."""
    loop = [1]
    loop.append(loop)
    arrivals = []

    def wsgi_application(environ, start_response):
        contextvars.ContextVar("real").set(0.25)
        park(arrivals.append)

    async def application(scope, receive, send):
        tenant.set(7)
        await asyncio.gather(in_executor(park, arrivals.append))

    async def serve():
        task = asyncio.create_task(application(scope_of("/page/1"), None, None))
        while len(arrivals) < 2:
            await asyncio.sleep(0.01)
        os.kill(os.getpid(), signal.SIGSTOP)
        await task

    environ = {"REQUEST_METHOD": "GET", "SCRIPT_NAME": "/page", "PATH_INFO": "/0"}
    threading.Thread(target=wsgi_application, args=(environ, None)).start()
    asyncio.run(serve())


class Colour(str, enum.Enum):
    RED = "red"


def variables():
    """So many that their trie has every kind of node but collisions."""
    values = {f"other {index}": index for index in range(150)}
    values.update(text="naïve 蛇 🐍\n</script>", whole=-(2**70), zero=0, real=0.25)
    values.update(colour=Colour.RED, long="x" * 2000, listed=["no"], empty="")
    for name, value in values.items():
        contextvars.ContextVar(name).set(value)
    park(report)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
