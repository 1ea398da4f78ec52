"""Lets pitviper read the process that started it, which Yama's scope 1 otherwise forbids.

A process can name one reader, whose descendants then count too. This one names itself: that holds
before pitviper exists, and for several of them at once.
"""

import contextlib
import os
from typing import Iterator, List, NamedTuple

_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"
_PR_SET_PTRACER = 0x59616D61


class _Grant(NamedTuple):
    pid: int
    covers_forks: bool


_grants: List[_Grant] = []


def _name_reader(pid: int) -> None:
    """0 names nobody. Where this fails, pitviper will say what stands in its way."""
    with contextlib.suppress(OSError, ImportError), open(_SCOPE, "rb") as scope:
        if scope.read().strip() == b"1":
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (pid, 0, 0, 0)))


@contextlib.contextmanager
def readable(covers_forks: bool = False) -> Iterator[None]:
    grant = _Grant(os.getpid(), covers_forks)
    _grants.append(grant)
    try:
        _name_reader(grant.pid)
        yield
    finally:
        _grants.remove(grant)
        if grant.pid == os.getpid() and all(other.pid != grant.pid for other in _grants):
            _name_reader(0)


def _after_fork() -> None:
    for grant in _grants:
        if grant.covers_forks:
            _name_reader(grant.pid)
            return


if hasattr(os, "register_at_fork"):  # from Python 3.7
    os.register_at_fork(after_in_child=_after_fork)
