"""Imports `threading` only when nudged, and starts threads that fall asleep at once."""

import os
import sys

# So many that a search of them is rare.
sys.modules.update((f"module{number}", sys) for number in range(30000))
assert "threading" not in sys.modules
os.write(1, b"true\n")
os.read(0, 1)

import threading  # noqa: E402

NEVER = os.pipe()[0]
for number in range(10):
    threading.Thread(target=os.read, args=(NEVER, 1), name=f"named-{number}", daemon=True).start()
os.write(1, b"true\n")
os.read(0, 1)
