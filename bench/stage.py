"""What the benchmark's targets share: a busy thread 32 different frames deep, and sleepers."""

import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

DEPTH = 32


def play(spin: Callable[[], None], report: Callable[..., None]) -> None:
    """Call it from the main module. The first argument of the program is the number of sleepers."""
    for _ in range(int(sys.argv[1])):
        threading.Thread(target=time.sleep, args=(1e6,), daemon=True).start()
    signal.signal(signal.SIGUSR1, report)

    # The main module, this function and spin() are three of the frames.
    levels = DEPTH - 3
    scope: dict[str, Any] = {"level0": spin}
    for level in range(1, levels + 1):
        exec(f"def level{level}():\n    level{level - 1}()\n", scope)
    scope[f"level{levels}"]()
