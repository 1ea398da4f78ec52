"""Hangs in a finalizer that runs when the modules have gone. Usage: shutdown.py sleep|spin"""

import codecs
import os
import sys
import threading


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

# Python 2.7 crashes if a daemon thread still runs code while it shuts down. Once a byte has come,
# this one is in a write that never ends.
source, sink = os.pipe()
daemon = threading.Thread(target=os.write, args=(sink, b"x" * (1 << 22)))
daemon.daemon = True
daemon.start()
os.read(source, 1)
