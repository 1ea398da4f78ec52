"""Parks one thread inside each construct of the language."""

import sys

from parking import park, report_parked, start

SOURCE_FOR_PYTHON_3 = """
import asyncio

def delegating():
    yield from generator()

async def awaited():
    await asyncio.sleep(0)
    park()

async def async_generator():
    await awaited()
    yield

async def task():
    async for _ in async_generator():
        pass

start(lambda: list(delegating()))
start(lambda: asyncio.new_event_loop().run_until_complete(task()))
"""


def generator():
    yield 1
    park()


def comprehensions():
    return [{key: park() for key in "a"} for _ in (x for x in "b")]


def class_body():
    class Outer:
        class Inner:
            park()


def executed():
    exec("\n\nif True:\n    park()")


def handling():
    try:
        raise ValueError
    except ValueError:
        max(
            [1],
            key=lambda _: park(),
        )


def hot():
    """Loops for long enough to be specialised, and compiled where there is a JIT."""
    for count in range(100000):
        Shape(count == 99999)


class Shape(object):
    def __init__(self, last):
        if last:
            self.method()

    def method(self):
        return self.area

    @property
    def area(self):
        park()


def enormous():
    body = "".join("    x = %d\n" % (line % 100) for line in range(30000))
    scope = {"park": park}
    exec(compile("def huge():\n" + body + "    park()\n" + body, "huge.py", "exec"), scope)
    scope["huge"]()


start(lambda: list(generator()), name="generator")
for function in (comprehensions, class_body, executed, handling, hot, enormous):
    start(function, name=function.__name__)
# An instance's attributes move when its dictionary is asked for, and names can change.
thread = start(park, name="before")
vars(thread)
sys.modules["parking"].parked[-1]["name"] = thread.name = "after"
if sys.version_info[0] >= 3:
    exec(compile(SOURCE_FOR_PYTHON_3, "coroutines.py", "exec"))
report_parked()
