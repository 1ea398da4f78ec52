import json
from collections.abc import Iterable

from fuzz.seeds import with_commands

FRAMES = [{"name": "main", "file": "/a/é.py", "line": 3}, {"name": "z", "file": "libz.so"}]


def file_of(unit: str, **members: object) -> bytes:
    kind = "evented" if "events" in members else "sampled"
    profile = dict(members, type=kind, name='Process 100 Thread 0x7F "a"', unit=unit)
    return json.dumps({"shared": {"frames": FRAMES}, "profiles": [profile] * 2}).encode()


def make() -> Iterable[bytes]:
    samples = [[0], [0, 1], []]
    steps = [("O", 0, 0), ("O", 1, 1.5), ("C", 1, 4), ("C", 0, 9)]
    return with_commands(
        file_of("seconds", samples=samples, weights=[0.01, 0.01, 0.03]),
        file_of("none", samples=samples, weights=[1, 7, 2]),
        file_of("none", samples=samples, weights=[0.5, 7, 2]),
        file_of("bytes", samples=samples, weights=[4096, 10, 0]),
        file_of("milliseconds", events=[{"type": t, "frame": f, "at": at} for t, f, at in steps]),
    )
