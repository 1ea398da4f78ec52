"""Scenes for --tasks. Usage: tasks.py SCENE [c|python|uvloop] [NUMBER]"""

import asyncio
import contextlib
import gc
import os
import sys
import threading
import types

from reporting import report, tid

NEVER = os.pipe()[0]
FLAVOUR = sys.argv[2] if len(sys.argv) > 2 else "c"
kept = []


def new_loop():
    if FLAVOUR == "uvloop":
        import uvloop

        return uvloop.new_event_loop()
    loop = asyncio.new_event_loop()
    if FLAVOUR == "python":
        if sys.version_info >= (3, 14):
            asyncio.tasks.current_task = asyncio.tasks._py_current_task
        loop.set_task_factory(lambda loop, coro, **_: asyncio.tasks._PyTask(coro, loop=loop))
        loop.create_future = lambda: asyncio.futures._PyFuture(loop=loop)
    return loop


def run(coroutine):
    loop = new_loop()
    kept.append(loop.create_task(coroutine))
    kept[-1].set_name("main")
    kept[-1].add_done_callback(lambda task: task.exception() and sys.exit(repr(task.exception())))
    loop.run_forever()


def spawn(name, coroutine, create=None):
    task = (create or asyncio.get_running_loop().create_task)(coroutine)
    if name:
        task.set_name(name)
    kept.append(task)
    return task


async def forever():
    await asyncio.get_running_loop().create_future()


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


def chain_of(awaitable):
    """Leaf first, as the interpreter tells it."""
    frames = []
    while awaitable is not None:
        prefix = next((p for p in ("cr", "gi", "ag") if hasattr(awaitable, p + "_frame")), None)
        if prefix:
            frame = getattr(awaitable, prefix + "_frame")
            name = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
            frames.insert(0, [name, frame.f_code.co_filename, frame.f_lineno])
            awaitable = getattr(awaitable, "gi_yieldfrom" if prefix == "gi" else prefix + "_await")
        else:
            inner = next(each for each in gc.get_referents(awaitable) if not isinstance(each, type))
            awaitable = None if asyncio.isfuture(inner) else inner
    return frames


def hold(**facts):
    """Reports every other task's frames, and blocks the loop within the current one."""
    others = [task for task in kept if not task.done() and not task.get_coro().cr_running]
    report({"chains": {task.get_name(): chain_of(task.get_coro()) for task in others}, **facts})
    os.read(NEVER, 1)


@types.coroutine
def old_style():
    yield from forever()


class Delegating:
    def __await__(self):
        return old_style_in_coroutine().__await__()


async def old_style_in_coroutine():
    await old_style()


class Yielding:
    """It yields by itself, with an unrelated generator on top of its stack."""

    def __await__(self):
        future = asyncio.get_running_loop().create_future()
        future._asyncio_future_blocking = True
        for _ in (number for number in range(3)):
            yield future


async def stream():
    yield 1
    await Delegating()


async def consume():
    async for _ in stream():
        pass


@contextlib.asynccontextmanager
async def slow_exit():
    try:
        yield
    finally:
        await Yielding()


async def leave():
    async with slow_exit():
        raise KeyError


async def wait_on(make, *arguments):
    await make(*arguments)


async def in_group(stays):
    async with asyncio.TaskGroup() as group:
        spawn(f"in group {stays}", forever(), group.create_task)
        if stays:
            await forever()


async def tree():
    def child(name):
        return spawn(name, forever())

    awaiters = {}
    ways = {
        "direct": lambda task: task,
        "gather": lambda task: asyncio.gather(task, child("gather 2")),
        "wait": lambda task: asyncio.wait([task]),
        "wait_for": lambda task: asyncio.wait_for(task, 1000),
        "shield": asyncio.shield,
        "nested": lambda task: asyncio.shield(asyncio.gather(asyncio.shield(task))),
    }
    for name, way in ways.items():
        spawn(name, wait_on(way, child(name + " 1")))
        awaiters[name + " 1"] = name
    awaiters["gather 2"] = "gather"
    for stays in (True, False) if hasattr(asyncio, "TaskGroup") else ():
        spawn(f"group {stays}", in_group(stays))
        awaiters[f"in group {stays}"] = f"group {stays}"

    # A program's own callback is no sign of waiting.
    unrelated = asyncio.get_running_loop().create_future()
    spawn("bystander", wait_on(lambda: unrelated))
    child("watched").add_done_callback(lambda _: unrelated)
    spawn("stream", consume())
    spawn("caf\xe9 \U0001f40d", leave())
    spawn("finished", settle()).cancel()
    await settle()
    spawn("unstarted", forever())
    hold(awaiters=awaiters)


async def knots():
    """A cycle with a task hanging from it, a long chain of tasks, and a deep one of coroutines."""

    async def descend(depth):
        await (descend(depth - 1) if depth else forever())

    ring = {}
    ring["a"] = spawn("a", wait_on(lambda: asyncio.gather(ring["b"], spawn("c", forever()))))
    ring["b"] = spawn("b", wait_on(lambda: ring["a"]))
    last = spawn("link 0", forever())
    for number in range(1, 200):
        last = spawn(f"link {number}", wait_on(lambda task: task, last))
    spawn("deep", descend(500))
    await settle()
    hold()


async def serve(name, facts, arrivals):
    spawn(name, forever())
    await settle()
    facts[name] = tid()
    arrivals.release()


async def loops():
    """Two loops in threads, and one that its thread left behind."""
    facts, arrivals = {}, threading.Semaphore(0)
    stopped = new_loop()
    leaver = threading.Thread(
        target=stopped.run_until_complete, args=(serve("left", {}, threading.Semaphore()),)
    )
    leaver.start()
    leaver.join()
    for name in ("first", "second"):
        threading.Thread(target=run, args=(serve(name, facts, arrivals),)).start()
        arrivals.acquire()
    report(facts)


async def handle(request, body):
    await forever()


async def crowd():
    """So many unnamed tasks under one gather, one with a name, and optionally a name for each."""
    count = int(sys.argv[3])
    named = "named" in sys.argv
    tasks = [spawn(named and f"request {n}", handle(n, [n + 0.5])) for n in range(count)]
    spawn("janitor", forever())
    asyncio.get_running_loop().call_soon(report)
    await asyncio.gather(*tasks)


async def left():
    await asyncio.sleep(0)


async def right():
    await asyncio.sleep(0)


async def via_left():
    await left()


async def via_right():
    await right()


async def alternate():
    while True:
        await via_left()
        await via_right()


async def churn():
    while True:
        await asyncio.gather(via_left(), via_right())


async def restless():
    """Coroutines and tasks that come and go at the same addresses, among tasks that stay."""
    for number in range(20):
        spawn(f"still {number}", forever())
    spawn("alternate", alternate())
    spawn("churn", churn())
    await settle()
    report()


async def spin():
    """It never yields."""
    spawn("sleeper", forever())
    await settle()
    report()
    while True:
        pass


run(globals()[sys.argv[1]]())
