"""Runs code in subinterpreters that the main thread made: on another thread, and on its own."""

import importlib
import os
import sys
import threading

from reporting import tid

INNER = """
import json, os
def inner_%s():
    os.write(1, (json.dumps({"%s": %d}) + "\\n").encode())
    %s
inner_%s()
"""

if sys.version_info >= (3, 8):
    module = importlib.import_module(
        "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    )
    ids = {"worker": module.create(), "main": module.create()}


def enter(who, activity):
    source = INNER % (who, who, tid(), activity, who)
    if sys.version_info >= (3, 8):
        module.run_string(ids[who], source)
    else:
        importlib.import_module("native").helpers_with_gil.run_in_subinterpreter(source.encode())


# Before 3.9 an interpreter gives up the GIL only to its own threads, so nothing here may spin.
BLOCK = "os.read(os.pipe()[0], 1)"
threading.Thread(target=enter, args=("worker", BLOCK)).start()
os.read(0, 1)
enter("main", BLOCK)
