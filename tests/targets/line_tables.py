"""Reports line tables of the standard library, with the interpreter's line for every offset.

Usage: line_tables.py SEED
"""

import binascii
import ctypes
import glob
import os
import random
import sys
import warnings

from reporting import report

line_at = ctypes.pythonapi.PyCode_Addr2Line
line_at.argtypes = [ctypes.py_object, ctypes.c_int]


def describe(code):
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    lines = [max(line_at(code, offset), 0) for offset in range(0, len(code.co_code), 2)]
    tables = [[code.co_firstlineno, binascii.hexlify(table).decode(), lines]]
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            tables += describe(constant)
    return tables


warnings.simplefilter("ignore")
files = sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py"))
tables = []
for path in random.Random(int(sys.argv[1])).sample(files, 12):
    with open(path, "rb") as source:
        tables += describe(compile(source.read(), path, "exec"))
report(tables)
