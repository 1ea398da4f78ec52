"""A busy thread some 40 frames deep in the standard library, whose code lies as a real program's
does: large, and scattered over the heap."""

import asyncio
import logging
import pprint
import signal
import unittest
from collections.abc import Callable


def play(spin: Callable[[], None], report: Callable[..., None]) -> None:
    class Spinner:
        def __repr__(self) -> str:
            spin()
            return ""

    class Message:
        def __str__(self) -> str:
            return pprint.pformat([Spinner()])

    async def log() -> None:
        logging.getLogger().warning("%s", Message())

    signal.signal(signal.SIGUSR1, report)
    test = unittest.FunctionTestCase(lambda: asyncio.run(log()))
    unittest.TextTestRunner().run(
        unittest.TestSuite([unittest.TestSuite([unittest.TestSuite([test])])])
    )
