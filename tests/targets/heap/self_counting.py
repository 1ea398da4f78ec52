"""Counts its own objects with gc, and with guppy if asked. Usage: self_counting.py WORKLOAD [guppy]

A forked copy does the counting, so that the heap stays as it was.
"""

import collections
import ctypes
import gc
import os
import sys

sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

from reporting import report

KNOWN_MODULES = ("builtins", "collections", "array", "numpy")
HEAP_TYPE = 1 << 9
LIBC = ctypes.PyDLL(None)


def library():
    import argparse
    import asyncio
    import decimal
    import json
    import logging

    async def wait(number):
        await asyncio.sleep(number)

    def generate(number):
        yield number

    def fail():
        try:
            json.loads("[")
        except ValueError as error:
            return error

    generators = [generate(number) for number in range(100)]
    for generator in generators[:60] + generators[:30]:
        next(generator, None)
    loop = asyncio.new_event_loop()
    tasks = [loop.create_task(wait(1000 + number)) for number in range(50)]
    loop.run_until_complete(wait(0))
    others = argparse.ArgumentParser(), logging.getLogger("a.b"), decimal.Decimal(3), os.stat(".")
    return generators, tasks, [fail() for _ in range(20)], others


def django():
    import django
    from django.conf import settings

    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    applications = ["django.contrib.auth", "django.contrib.contenttypes"]
    settings.configure(DATABASES={"default": database}, INSTALLED_APPS=applications)
    django.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    User.objects.bulk_create(User(username=f"user {number}") for number in range(20000))
    return list(User.objects.all())


def pandas():
    import numpy
    import pandas

    rows = 500000
    names = [f"customer {number}" for number in range(rows)]
    frame = pandas.DataFrame({"name": names, "a": numpy.arange(rows), "b": numpy.ones(rows)})
    return {"frame": frame, "views": [frame[start:] for start in range(20)]}


def name_of(kind):
    """From what the type itself has, which a metaclass cannot override."""
    module = type.__dict__["__module__"].__get__(kind)
    name = type.__dict__["__qualname__"].__get__(kind)
    return f"{module}.{name}" if isinstance(module, str) and module != "builtins" else name


def is_built_in(address, pages):
    if address >> 12 not in pages:
        pages[address >> 12] = LIBC.dladdr(
            ctypes.c_void_p(address), ctypes.create_string_buffer(64)
        )
    return pages[address >> 12]


def size_of(item):
    """None for a type with a __sizeof__() of its own, unless it is one whose layout is known."""
    owner = next(kind for kind in type(item).__mro__ if "__sizeof__" in vars(kind))
    is_known = owner.__module__ in KNOWN_MODULES and owner.__name__ != "StgDict"  # of ctypes
    return sys.getsizeof(item) if is_known else None


def count_by_gc(tracked):
    found = {id(item): item for item in tracked}
    newest = tracked
    while newest:
        newest = {id(item): item for item in gc.get_referents(*newest) if id(item) not in found}
        found.update(newest)
        newest = list(newest.values())
    sums = collections.defaultdict(lambda: [0, 0])
    pages = {}
    for address, item in found.items():
        is_static_type = isinstance(item, type) and not item.__flags__ & HEAP_TYPE
        if not is_static_type and not is_built_in(address, pages):
            entry, size = sums[name_of(type(item))], size_of(item)
            entry[0] += 1
            entry[1] = None if size is None else entry[1] + size
    kinds = {name_of(type(item)) for item in tracked}
    return {"tracked": {name: sums[name] for name in kinds}, "reached": sums}


def count_by_guppy(heap):
    sums = collections.defaultdict(lambda: [0, 0])
    for row in heap.bytype.partition.get_sets():
        entry = sums[name_of(row.kind.arg)]
        entry[0] += row.count
        entry[1] += row.size
    return sums


def main():
    session = None
    if "guppy" in sys.argv:
        import guppy

        session = guppy.hpy()
        session.heap().bytype.partition  # noqa: B018
    fork = LIBC.fork  # os.fork() would run hooks that change the copy
    gc.collect()
    gc.disable()
    if fork():
        os.read(0, 1)
        return
    tracked = gc.get_objects()
    answer = count_by_gc(tracked)
    del tracked
    if session:
        answer["guppy"] = count_by_guppy(session.heap())
    report(answer)
    os._exit(0)


KEPT = globals()[sys.argv[1]]()
main()
