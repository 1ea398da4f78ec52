"""What every thread of a process is doing now."""

import contextlib
import itertools
import json
import os
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple, Union

from . import _binary, _yama
from ._result import Frame


class _Fields(NamedTuple):
    pid: int
    tid: int  # the kernel's
    ident: int  # as threading.get_ident() gives it; 0 for a native thread
    name: str
    active: bool
    holds_gil: bool
    frames: Tuple[Frame, ...]  # the outermost first


class Thread(_Fields):
    """Its labels are no field, so that it unpacks as it always has."""

    labels: Dict[str, Union[str, int]]


def _frame(frame: Dict[str, Any]) -> Frame:
    library = frame["module"] or ""
    file = "" if frame["filename"] == library else frame["filename"]
    return Frame(frame["name"], file, frame["line"], library)


def _thread(thread: Dict[str, Any]) -> Thread:
    frames = map(_frame, reversed(thread["frames"]))
    made = Thread(
        pid=thread["pid"],
        tid=thread["os_thread_id"],
        ident=thread["thread_id"],
        name=thread["thread_name"] or "",
        active=thread["active"],
        holds_gil=thread["owns_gil"],
        frames=tuple(itertools.takewhile(lambda frame: frame.file != __file__, frames)),
    )
    made.labels = thread.get("labels") or {}
    return made


def dump(
    pid: Optional[int] = None,
    *,
    native: bool = False,
    subprocesses: bool = False,
    nonblocking: bool = False,
    blocking: bool = False,
    requests: bool = False,
    label_var: Union[str, Sequence[str]] = (),
) -> List[Thread]:
    """The threads of that process, or else of this one, without the frames of this call."""
    pid = os.getpid() if pid is None else pid
    flags = _binary.flags(
        pid=pid,
        native=native,
        subprocesses=subprocesses,
        nonblocking=nonblocking,
        blocking=blocking,
        requests=requests,
        label_var=label_var,
    )
    with contextlib.ExitStack() as stack:
        if pid == os.getpid():
            stack.enter_context(_yama.readable())
        output = _binary.run(["dump", "--json", *flags])
    return [_thread(thread) for thread in json.loads(output)]
