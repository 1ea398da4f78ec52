"""Alternates between the call chains a1..a4 and b1..b4 about every microsecond.

Usage: alternating.py calls|through-c|coroutines. Reports the line on which each is called.
"""

import sys

from reporting import report

# How a function is defined, how it calls the next, and how the first is called.
STYLES = {
    "calls": ("def", "%s(n)", "%s(n)"),
    "through-c": ("def", "max(once, key=%s)", "%s(n)"),
    "coroutines": ("async def", "await %s(n)", "next(%s(n).__await__(), None)"),
}

define, call, start = STYLES[sys.argv[1]]
lines = ["def alternate(n):", "    while True:"]
call_lines = {}


def add_call(indent, form, name):
    lines.append(indent + form % name)
    call_lines[name] = len(lines)


for letter in "ab":
    add_call(" " * 8, start, letter + "1")
for letter in "ab":
    for depth in range(1, 5):
        lines += ["%s %s%d(n):" % (define, letter, depth), "    n = n * 3 % 7 + n * 5 % 11"]
        if depth < 4:
            add_call(" " * 4, call, "%s%d" % (letter, depth + 1))
        lines += ["    n = n * 3 % 7 + n * 5 % 11", "    return n"]

scope = {"once": (1,)}
exec(compile("\n".join(lines), "chains.py", "exec"), scope)
report(call_lines)
scope["alternate"](1)
