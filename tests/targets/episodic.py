"""Programs with stalls, slow calls and slow requests. Each prints when those really were."""

import asyncio
import json
import random
import sys
import threading
import time
from contextlib import contextmanager

LONG = 0.35
log = []


@contextmanager
def logged(name):
    start = time.monotonic()
    yield
    log.append((name, start, time.monotonic()))


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def compute():
    with logged("compute"):
        burn(LONG)


def block():
    with logged("block"):
        time.sleep(LONG)


def steps():
    """Yields how long to sleep. With 0, the loop polls but is never idle."""
    yield 0.03
    for _ in range(200):
        with logged("brief"):
            burn(0.002)
        yield 0
    compute()
    yield 0.15
    block()
    yield 0.03


async def drive(sleep):
    for seconds in steps():
        await sleep(seconds)


def on_asyncio():
    asyncio.run(drive(asyncio.sleep))


def on_uvloop():
    import uvloop

    uvloop.install()
    asyncio.run(drive(asyncio.sleep))


def on_bare_uvloop():
    import uvloop

    uvloop.new_event_loop().run_until_complete(drive(asyncio.sleep))


def on_trio():
    import trio

    trio.run(drive, trio.sleep)


def on_gevent():
    import gevent

    def greenlet():
        for seconds in steps():
            gevent.sleep(seconds or 1e-6)

    gevent.spawn(greenlet).join()


def price():
    with logged("price"):
        burn(0.002)


def orders(items, is_stale):
    with logged("orders"):
        for _ in range(items):
            price()
        if is_stale:
            block()


def shop():
    for number in range(130):
        orders(150 if number == 40 else 1, number == 80)
        time.sleep(random.uniform(0.001, 0.005))


def application(environ, start_response):
    with logged(environ["PATH_INFO"]):
        burn(0.004)
        if environ["QUERY_STRING"]:
            block()
    start_response("200 OK", [])
    return [b"done"]


def web():
    from http.client import HTTPConnection
    from wsgiref.simple_server import make_server

    server = make_server("127.0.0.1", 0, application)
    server.RequestHandlerClass.log_message = lambda *_: None
    threading.Thread(target=server.serve_forever, name="server", daemon=True).start()
    for path in ["/cart", "/orders"] * 30 + ["/orders?stale", "/cart"]:
        connection = HTTPConnection(*server.server_address)
        connection.request("GET", path)
        connection.getresponse().read()


globals()[sys.argv[1]]()
print(json.dumps(log))
