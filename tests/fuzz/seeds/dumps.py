import json
from collections.abc import Iterable
from typing import Any


def thread(rank: int) -> dict[str, Any]:
    local = {"name": "x", "addr": 16, "arg": True, "repr": "[1, 'é']"}
    frames = [
        {"name": "read", "filename": "/lib/c.so", "module": "/lib/c.so", "line": 0},
        {"name": f"Job.step{rank // 2}", "filename": "/a/job.py", "line": 3, "locals": [local]},
        {"name": "[truncated]", "filename": "", "short_filename": None, "is_entry": True},
    ]
    tasks = [
        {"id": n, "kind": "task", "name": "t", "awaited_by": n - 1, "frames": frames[1:2]}
        for n in (1, 2)
    ]
    return {
        "pid": 7,
        "host": f"node{rank}" if rank else None,
        "rank": rank * 2,
        "thread_name": "MainThread",
        "os_thread_id": 7,
        "active": False,
        "labels": {"request": "GET /", "rank": rank},
        "blocked_in": "read",
        "waits_for": {"what": "Lock", "pid": 7, "os_thread_id": 7, "taken_at": frames[1]},
        "deadlocked": True,
        "frames": frames,
        "tasks": tasks,
        "group": [{"pid": 7}, {"pid": 8, "os_thread_id": 8, "rank": 1, "inherits_rank": True}],
        "process_info": {"pid": 7, "command_line": "job", "parent": {"pid": 1, "parent": None}},
    }


def make() -> Iterable[bytes]:
    dumps = [json.dumps([thread(rank)], indent=1).splitlines() for rank in range(3)]
    yield "\na stray line\n".join(map("\n".join, dumps)).encode()
    for label in ("[1,{}]<stdout>:", "{}: ", "node{}: ", "[{}] "):
        lines = [label.format(rank) + x for row in zip(*dumps) for rank, x in enumerate(row)]
        yield "\n".join(lines).encode()
    for ending in (b"", b"\n"):
        yield json.dumps([thread(1)]).encode() + ending
