"""Profiles a span of this program.

Samples with a frame of this file are left out, so none of its functions may call the user's code.
"""

import atexit
import contextlib
import os
import subprocess
import tempfile
import time
from typing import Any, List, Optional

from . import _binary, _files, _result, _yama
from ._binary import Error, Path
from ._decorator import Callee, decorate
from ._result import Result

_OWN_FRAMES = r"pitviper/_profile\.py$"
# What a recording leaves to whoever converts it.
_VIEW_OPTIONS = ("subprocesses", "threads", "function", "nolineno", "full-filenames")
_LABEL_FLAGS = ("--label=", "--by-label=")


def _now() -> float:
    """Not time.monotonic(), which tools that freeze time for tests replace."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


def _check_output(output: str, format: Optional[str]) -> None:
    """So that a mistake shows before the work rather than after it."""
    if os.path.isdir(output) or (os.path.exists(output) and not os.access(output, os.W_OK)):
        raise Error(f"cannot write {output}\nHint: name a file that you may write")
    with tempfile.TemporaryDirectory() as folder:
        try:
            _result.write(b"trial 1\n", os.path.join(folder, os.path.basename(output)), format)
        except Error as error:
            raise Error(str(error).replace(folder + os.sep, "")) from None


def _new_recording(output: Optional[str]) -> str:
    """Beside the output, where its owner will find it if the program dies."""
    folder, name = None, f"pitviper-{os.getpid()}"
    if output and (os.path.isfile(output) or not os.path.exists(output)):
        folder, name = os.path.split(output)
    folder = folder or os.path.abspath(tempfile.gettempdir())
    path = os.path.join(folder, f"{name}.{os.urandom(4).hex()}.pitviper")
    try:
        _files.create(path)
    except OSError as error:
        raise Error(
            f"cannot write in {folder}: {error.strerror}\n"
            "Hint: choose a directory that you may write in"
        ) from None
    return path


class _Recorder:
    """One run of `pitviper record` on this process. It is sampling once it has been made."""

    def __init__(self, output: Optional[str], flags: List[str]) -> None:
        self.pid = os.getpid()
        self.output = output
        self._label_flags = [flag for flag in flags if flag.startswith(_LABEL_FLAGS)]
        with contextlib.ExitStack() as resources, contextlib.ExitStack() as undo:
            resources.enter_context(_yama.readable(covers_forks="--subprocesses" in flags))
            # A pipe that nobody reads would stall it once full.
            self._errors = resources.enter_context(tempfile.TemporaryFile())
            self.path = _new_recording(output)
            undo.callback(_files.remove, self.path)
            own = _binary.flags(pid=self.pid, output=self.path, format="recording")
            sampling = [flag for flag in flags if not flag.startswith(_LABEL_FLAGS)]
            arguments = ["record", *own, "--announce-start", *sampling]
            # Linux schedules each session as a group, and one of its own would miss most ticks on a
            # busy machine. It leaves the process group by itself, as Popen cannot before 3.11.
            self._process = _binary.spawn(
                arguments, subprocess.DEVNULL, self._errors.fileno(), new_session=False
            )
            undo.callback(self._process.wait)
            undo.callback(self._process.kill)
            self._first_tick = self._await_first_tick()
            undo.pop_all()
            self._resources = resources.pop_all()
        self._began = _now()

    def _await_first_tick(self) -> float:
        assert self._process.stdout
        with self._process.stdout as announcement:
            line = announcement.readline()
        if not line:
            raise self._failure()
        return int(line) / 1e9

    def _failure(self) -> Error:
        status = self._process.wait()
        self._errors.seek(0)
        return _binary.failure(status, self._errors.read())

    def finish(self) -> Result:
        ended = max(_now(), self._began + 1e-6)
        with self._resources:
            self._process.terminate()
            if self._process.wait():
                raise self._failure()
        span = [
            f"--from={self._began - self._first_tick:.9f}",
            f"--to={ended - self._first_tick:.9f}",
        ]
        flags = _binary.flags(format="recording", ignore=_OWN_FRAMES) + self._label_flags
        try:
            with _files.reading(self.path) as recording:
                return Result(_binary.run_on(["convert", *flags, *span, "-"], recording))
        except OSError as error:
            raise Error(f"cannot read {self.path}: {error.strerror}") from None

    def abandon(self) -> None:
        """In a forked child, which leaves its parent's profiler be."""
        self._process.returncode = 0
        self._resources.close()


class Profile:
    """A context manager and a decorator, which profile() makes."""

    def __init__(self, output: Optional[Path], format: Optional[str], flags: List[str]) -> None:
        self._output = None if output is None else os.fspath(output)
        self._format = format
        self._flags = flags
        self._recorder: Optional[_Recorder] = None
        self._result: Optional[Result] = None

    @property
    def running(self) -> bool:
        return self._recorder is not None and self._recorder.pid == os.getpid()

    @property
    def result(self) -> Result:
        """That of the last span that has ended."""
        if self._result is None:
            raise Error("this profile has no result yet\nHint: read it after the 'with' block")
        return self._result

    def start(self) -> "Profile":
        """Returns once sampling has begun."""
        if self.running:
            raise Error("this profile is already running\nHint: stop it first, or make another")
        # The program may change its directory meanwhile.
        output = None if self._output is None else os.path.abspath(self._output)
        if output:
            _check_output(output, self._format)
        self._recorder = _Recorder(output, self._flags)
        atexit.register(self.stop)
        return self

    def stop(self) -> Optional[Result]:
        """Writes the output. In a child that was forked meanwhile, it only returns None."""
        recorder, self._recorder = self._recorder, None
        if recorder is None:
            raise Error("this profile is not running\nHint: start it first")
        atexit.unregister(self.stop)
        if recorder.pid != os.getpid():
            recorder.abandon()
            return None
        try:
            self._result = recorder.finish()
            if recorder.output:
                view = {name: f"--{name}" in self._flags for name in _VIEW_OPTIONS}
                self._result.save(recorder.output, self._format, **view)
        except Error as error:
            if os.path.exists(recorder.path):
                raise Error(f"{error}\nWhat was recorded is in {recorder.path}") from None
            raise
        _files.remove(recorder.path)
        return self._result

    def __enter__(self) -> "Profile":
        return self.start()

    def __exit__(self, *exception: object) -> None:
        if self._recorder:
            self.stop()

    def __call__(self, function: Callee) -> Callee:
        return decorate(self, function)

    def _repr_html_(self) -> Optional[str]:
        return self._result._repr_html_() if self._result else None


def profile(
    output: Optional[Path] = None,
    *,
    format: Optional[str] = None,
    rate: int = 100,
    mode: str = "cpu",
    native: bool = False,
    subprocesses: bool = False,
    memory: bool = False,
    gc: bool = False,
    requests: bool = False,
    **options: object,
) -> Profile:
    """Profiles all threads during a `with` block, or during each call of a decorated function.

    Without `output`, nothing is written and there is only the result. Without `format`, the
    output's extension chooses. The rest are options of `pitviper record`, such as engine="remote".
    """
    if callable(output):
        raise TypeError("write @pitviper.profile(...), with the parentheses")
    if format and output is None:
        raise TypeError("a format needs an output")
    flags = _binary.flags(
        rate=rate, mode=mode, native=native, subprocesses=subprocesses, memory=memory, gc=gc
    )
    return Profile(output, format, flags + _binary.flags(requests=requests, **options))


_started: List[Profile] = []


def start(output: Optional[Path] = None, **options: Any) -> Profile:
    """Starts a profile that stop() ends, or else the program's exit. See profile() for options."""
    if _started and _started[-1].running:
        raise Error("pitviper.start() was already called\nHint: call pitviper.stop() first")
    _started[:] = [profile(output, **options).start()]
    return _started[-1]


def stop() -> Optional[Result]:
    """Ends what start() began. In a child that was forked meanwhile, it only returns None."""
    if not _started:
        raise Error("no profile is running\nHint: call pitviper.start() first")
    return _started.pop().stop()
