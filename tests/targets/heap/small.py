"""A few objects of each layout, and where they are, for the image that seeds the fuzz target."""

import array
import collections
import ctypes
import datetime
import functools
import gc
import json
import os
import sys
import types
import weakref


class Plain:
    def __init__(self):
        self.items = [1.5, 1 << 70, "\u20ac" * 3, b"x" * 600]


class Slotted:
    __slots__ = ("__weakref__", "other")


def generate(rows):
    yield lambda: rows


def fail(rows):
    try:
        raise KeyError(rows)
    except KeyError as error:
        return error


def closure_of(roots):
    """Without what leads to the rest of the program."""
    found = {}
    while roots:
        item = roots.pop()
        is_outside = isinstance(item, types.ModuleType) or (
            isinstance(item, dict) and "__name__" in item
        )
        if id(item) not in found and not is_outside:
            found[id(item)] = item
            roots += [type(item), *([] if isinstance(item, type) else gc.get_referents(item))]
            if isinstance(item, dict):
                roots += item
    return found


def main():
    mine = [Plain(), Plain(), Slotted()]
    mine[2].other = mine
    generator, cached = generate([2.5]), functools.lru_cache(4)(float)
    kept = [next(generator), generator, fail([3.5]), cached, cached(7), weakref.ref(mine[2])]
    kept += [{"key": 4.5, (5,): {6.5}}, collections.deque([7.5]), collections.OrderedDict(a=8.5)]
    kept += [bytearray(9), array.array("d", [1]), datetime.datetime(2000, 1, 1)]
    module = types.ModuleType("__main__")
    module.KEPT = kept
    code = main.__code__
    places = closure_of([mine, kept, "KEPT", "__main__", code.co_varnames, code.co_filename])
    places.update({id(item): item for item in (module, vars(module), type(module), code)})
    api = ctypes.pythonapi
    api.PyInterpreterState_Head.restype = api.PyThreadState_Get.restype = ctypes.c_void_p
    facts = {
        "objects": [[id(item), isinstance(item, type)] for item in places.values()],
        "modules": id(sys.modules),
        "interpreter": api.PyInterpreterState_Head(),
        "thread": api.PyThreadState_Get(),
    }
    line, modules = json.dumps(facts).encode() + b"\n", dict(sys.modules)
    sys.modules.clear()
    sys.modules["__main__"] = module
    del places, kept
    os.write(1, line)
    os.read(0, len(modules))


main()
