"""Profiles Python from the outside, by driving the pitviper program.

with pitviper.profile("out.html") as run:
    work()
print(run.result.report())
"""

from ._binary import Error
from ._dump import Thread, dump
from ._magic import load_ipython_extension
from ._profile import Profile, profile, start, stop
from ._result import Frame, Function, Result, Stack, load

__all__ = [
    "Error",
    "Frame",
    "Function",
    "Profile",
    "Result",
    "Stack",
    "Thread",
    "dump",
    "load",
    "load_ipython_extension",
    "profile",
    "start",
    "stop",
]
