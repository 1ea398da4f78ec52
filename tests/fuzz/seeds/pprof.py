import gzip
import subprocess
from collections.abc import Iterable

from fuzz.seeds import with_commands
from harness.pprof import Profile
from harness.process import PITVIPER, ROOT


def foreign(*types: str) -> bytes:
    profile = Profile(*types, period=("cpu/nanoseconds", 10**7))
    profile.sample([90, 7, 2], [10**8] * len(types), {"thread name": "worker", "thread id": "12"})
    profile.sample([7, 2], [1] * len(types), {"pid": "100", "state": "x"}, packed=False)
    profile.mapping(5, "/lib/libm.so.6", start=0x7000, offset=0x200)
    profile.function(1, "main", "app.py", 1)
    profile.function(40, "outer", "m.c")
    profile.location(2, (1, 10))
    profile.location(7, (1, 30), (40, 20), mapping=5)
    profile.location(90, mapping=5, address=0x7010)
    return profile.encode()


def make() -> Iterable[bytes]:
    recording = ROOT / "tests/data/version-2.pitviper"
    command = [str(PITVIPER), "convert", str(recording), "--from", "3", "-f", "pprof"]
    own = gzip.decompress(subprocess.run(command, capture_output=True, check=True).stdout)
    heap = foreign("objects/count", "memory_growth/bytes", "wait/seconds")
    timed = foreign("samples/count", "cpu/nanoseconds")
    yield from with_commands(own, timed, foreign("wall/seconds"))
    yield from with_commands(own, heap, choice=8)
