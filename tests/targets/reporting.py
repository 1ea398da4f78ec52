"""How targets tell the right answer. Like most of them, this runs on Python 2.7 too."""

import json
import os
import signal


def report(value=True):
    line = (json.dumps(value) + "\n").encode()
    while line:
        line = line[os.write(1, line) :]


def report_when_asked(answer):
    signal.signal(signal.SIGUSR1, lambda *_: report(answer()))


def await_nudge():
    os.read(0, 1)


def tid():
    """The calling thread's id in the PID namespace of /proc, which is the profiler's."""
    return int(os.readlink("/proc/thread-self").split("/")[-1])


def is_reading(thread):
    """Whether the thread with this id is blocked in read()."""
    with open("/proc/self/task/%d/syscall" % thread) as call:
        return call.read().startswith("63 " if os.uname()[4] == "aarch64" else "0 ")


def frames_of(frame):
    """A stack as the interpreter itself gives it to tracebacks, leaf first."""
    frames = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append([name, code.co_filename, frame.f_lineno])
        frame = frame.f_back
    return frames
