"""Python -> C -> Python -> C, in several settings. Usage: sandwich.py LIBRARY SETTING MANNER"""

import _ctypes
import ctypes
import sys
import time

import parking
from native import Callback, helpers, libc_with_gil, start_thread
from reporting import report, tid
from scenes import in_background, nap

MANNERS = "return spin sleep alloca epoll clock handler".split()

library = ctypes.CDLL(sys.argv[1])
manner = MANNERS.index(sys.argv[3])


def python_leaf(_):
    library.c_inner(manner)


def python_inner():
    max([0], key=python_leaf)


def python_outer(**facts):
    callback = Callback(python_inner)
    report(dict(facts, tid=tid()))
    while True:
        library.c_outer(callback)


def plain():
    python_outer()


def raw_fork():
    parking.start_and_await_sleep(parking.park)
    if libc_with_gil.fork():
        nap()
    python_outer(worker=start_thread("heir")[0])


def odd_threads():
    keep_state = Callback(lambda: ctypes.pythonapi.PyGILState_Ensure() and None)
    python_outer(
        frameless=start_thread("frameless", first=keep_state)[0],
        stateless=start_thread("stateless")[0],
    )


def churn():
    in_background(helpers.churn_threads, None)
    in_background(helpers.churn_threads, Callback(lambda: None))
    python_outer()


def in_throw():
    """The outer generator is on the stack, though no call of the eval loop runs it."""

    def catcher():
        try:
            yield
        except KeyError:
            python_outer()

    scope = {}
    exec("def passer(inner):\n yield from inner", scope)
    generator = scope["passer"](catcher())
    next(generator)
    library.c_outer(Callback(lambda: generator.throw(KeyError)))


def in_greenlet():
    import greenlet

    greenlet.greenlet(python_outer).switch()


def among_greenlets():
    """Each starts at another depth, so the memory beyond its stack is always another's."""
    import greenlet

    def take_turns():
        callback = Callback(python_inner)
        while True:
            for _ in range(100):
                library.c_outer(callback)
            greenlet.getcurrent().parent.switch()

    def descend(depth, function):
        list(map(descend, [depth - 1], [function])) if depth else function()

    greenlets = [greenlet.greenlet(take_turns) for _ in range(4)]
    for depth, each in enumerate(greenlets):
        descend(3 * depth, each.switch)
    report()
    while True:
        for depth, each in enumerate(greenlets):
            descend(3 - depth, each.switch)


def use_first(function):
    function(0)


def use_second(function):
    function(0)


def swapping():
    """Loads two libraries in turn, which then come to lie at one address."""
    report()
    while True:
        for name, use in (("first", use_first), ("second", use_second)):
            loaded = ctypes.CDLL("%s.%s" % (sys.argv[1], name))
            function = getattr(loaded, name)
            end = time.time() + 0.003
            while time.time() < end:
                use(function)
            _ctypes.dlclose(loaded._handle)


globals()[sys.argv[2]]()
