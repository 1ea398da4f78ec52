"""Python with generated code in it. It has one chain of calls."""

import json
import sys


def total(count):
    result = 0.0
    for i in range(count):
        result += i**0.5
    return result


def inner():
    return total(COUNT)


def outer():
    return list(map(lambda _: inner(), range(10)))  # noqa: C417 - a call through C


COUNT = 5000
if sys.argv[1:] == ["numba"]:
    import numba

    total = numba.njit(total)
    COUNT *= 100
outer()
print(json.dumps(True), flush=True)
while True:
    outer()
