"""Scenes for --locals. Each reports what its variables are, or what must hold of them."""
# ruff: noqa: F841

import collections
import ctypes
import os
import random
import struct
import sys
import threading

from reporting import report, tid

NEVER = os.pipe()[0]


def hold():
    """Reports the repr of every variable of its callers, by function."""
    frames, frame = {}, sys._getframe(1)
    while frame.f_back:
        frames[frame.f_code.co_name] = {k: repr(v) for k, v in frame.f_locals.items()}
        frame = frame.f_back
    report(frames)
    os.read(NEVER, 1)


def unicode_of(escaped):
    return escaped.encode("ascii").decode("unicode_escape")


class Plain(object):
    pass


def thinned(container, remove):
    for number in range(0, 40, 3):
        remove(container, number)
    return container


def values():
    nothing = [None, True, False, Ellipsis, NotImplemented]
    integers = [0, 1, -1, 2**30 - 1, 2**30, -(2**63), 2**64, 10**18, -(7**300)]
    floats = [0.0, -0.0, 0.1, 1e15, 1e16, 1e-4, 1e-5, 5e-324, float("inf"), -float("inf")]
    chance = [struct.unpack("d", os.urandom(8))[0] for _ in range(50)] + [float("nan")]
    usual = [random.uniform(-1, 1) * 10.0**power for power in range(-8, 20)]
    complexes = [1j, -2.5j, 1 + 0j, complex(0, -0.0), complex(1e20, float("nan"))]
    quoted = ["", "plain", "it's", '"', "'\"", "a\\b\n\t\r\0\x1b\x7f"]
    wide = [
        unicode_of(text) for text in (r"caf\xe9\xa0", r"\u4e16\u2028", r"\U0001f40d!", r"\udc80")
    ]
    binary = [b"", b"\0\xff'z", bytearray(), bytearray(b"xab\x80")]
    del binary[3][0]
    tuples = [(), (1,), (1, ("two", [3.0]))]
    dicts = [{}, {"a": 1, "b": {2: None}}, thinned(dict.fromkeys(range(40)), dict.pop)]
    sets = [set(), frozenset(), {"x"}, frozenset([1, 2]), thinned(set(range(40)), set.remove)]
    span = getattr(sys.modules.get("__builtin__"), "xrange", range)
    ranges = [span(5), span(2, 11, 3), span(0, -4, -1)]
    instance = Plain()
    instance.first, instance.second = 1, "two"
    attributes = vars(instance)
    loop, knot = [1], {}
    loop.append(loop)
    knot["self"] = (knot, loop)
    del span, instance
    hold()


def arguments(first, shared, default=3, *rest, **named):
    kept = "in a cell"
    unbound = None
    del unbound

    def inner(own):
        yield hold(), shared, kept

    next(inner(1.5))


def calls():
    arguments(1, [2], 3, 4, five=5)


def others():
    point = collections.namedtuple("Point", "x y")(1, 2)
    impostor = type("list", (object,), {})()
    hostile = type("</script>\x1b[2J", (object,), {})()
    report([id(point), id(impostor), id(hostile)])
    os.read(NEVER, 1)


def scalars():
    import numpy

    numbers = [numpy.int8(-3), numpy.uint64(2**63), numpy.float32(0.5), numpy.bool_(True)]
    hold()


def large():
    text, many, number = "x" * 10**7, list(range(10**6)), -(1 << 10**6)
    sparse = dict.fromkeys(many)
    for key in many[:-1]:
        del sparse[key]
    deep = wide = []
    for _ in range(100):
        deep, wide = [deep], [wide] * 100
    report()
    os.read(NEVER, 1)


def descend(depth, load):
    if depth:
        descend(depth - 1, load)
    report()
    os.read(NEVER, 1)


def laden():
    sys.setrecursionlimit(10000)
    descend(5000, [[]] * 60)


def damaged():
    sound, broken = "sound", [1.5]
    ctypes.c_void_p.from_address(id(broken) + object.__basicsize__ + 8).value = 8
    report()
    os.read(NEVER, 1)


def odd(number, text, box):
    for _ in range(3):
        pass


def even(number, text, box):
    for _ in range(3):
        pass


def watch(shared):
    report(tid())
    os.read(NEVER, 1)


def restless():
    """The leaf's name and all its arguments follow from one number, and the window slides."""
    window = [1000, 1001, 1002, 1003]
    threading.Thread(target=watch, args=(window,)).start()
    number = 1003
    while True:
        number += 1
        window[:] = range(number - 3, number + 1)
        (odd if number % 2 else even)(number, str(number), [number + 0.5])


globals()[sys.argv[1]]()
