"""Hangs in a finalizer that runs when the modules have gone. Usage: shutdown.py sleep|spin"""

import codecs
import os
import sys
import threading
import time


class Searcher(object):
    def __call__(self, name):
        return None

    def __del__(self, write=os.write, read=os.read, spins=sys.argv[1] == "spin"):
        write(1, b"true\n")
        while spins:
            pass
        read(0, 1)


# The interpreter lets go of the codecs' search functions almost last.
codecs.register(Searcher())
daemon = threading.Thread(target=time.sleep, args=(1e6,))
daemon.daemon = True
daemon.start()
