"""Parks a thread under functions with random names, files and lines. Usage: random_code.py SEED"""

import random
import sys
import types

from parking import park, report_parked, start

PYTHON_2 = sys.version_info[0] == 2
# ASCII, Latin-1, two-byte and four-byte characters, less the controls.
SCRIPTS = [(0x20, 0x7E), (0xA0, 0xFF), (0x100, 0xD7FF), (0x10000, 0x10FFFF)]
FIELDS = "argcount kwonlyargcount nlocals stacksize flags code consts names varnames".split()

chance = random.Random(int(sys.argv[1]))


def random_name():
    scripts = SCRIPTS[: chance.randint(1, len(SCRIPTS))]
    points = [chance.randint(*chance.choice(scripts)) for _ in range(chance.choice([1, 7, 300]))]
    name = "".join("\\U%08x" % point for point in points).encode().decode("unicode-escape")
    return name.encode("utf-8") if PYTHON_2 else name


def filler():
    gap = "\n" * chance.choice([0, 1, 2, 63, 127, 128, 255, 256, 5000])
    return gap + "    x = [%s]\n" % ("callee, " * chance.choice([0, 3, 200]))


def renamed(code, name, file):
    if hasattr(code, "co_qualname"):
        return code.replace(co_qualname=name, co_filename=file)
    if hasattr(code, "replace"):
        return code.replace(co_name=name, co_filename=file)
    fields = [getattr(code, "co_" + field) for field in FIELDS if hasattr(code, "co_" + field)]
    return types.CodeType(*(fields + [file, name, code.co_firstlineno, code.co_lnotab]))


def random_caller(callee):
    # A call over several lines makes the line number go backwards.
    call = "    (lambda _: _)(callee)(%s*[]%s)\n" % ("\n" * chance.choice([0, 1, 200]), "\n" * 3)
    before = "".join(filler() for _ in range(chance.randint(0, 4)))
    scope = {"callee": callee}
    exec("\n" * chance.randint(0, 300) + "def caller():\n" + before + call + filler(), scope)
    code = renamed(scope["caller"].__code__, random_name(), random_name())
    return types.FunctionType(code, scope)


function = park
for _ in range(150):
    function = random_caller(function)
start(function, name=random_name())
report_parked()
