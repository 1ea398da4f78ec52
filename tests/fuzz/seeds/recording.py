from collections.abc import Iterable

from fuzz.seeds import SEPARATOR, with_commands
from harness import recordings, timed, weighted
from harness.process import ROOT
from harness.recordings import ACTIVE, CHARGED, HOLDS_GIL, SUSPENDED

RESIDENT, SOURCE, FORK, ONGOING_WAIT, QUOTA, MEMORY, INTERIM = 8, 9, 19, 20, 21, 23, 24


def example() -> recordings.Builder:
    file = recordings.Builder(rate=2)
    shell = file.process(7, "sh", name="sh")
    child = file.process(100, "python", parent=shell, container_name="web", application="shop")
    main, worker = file.thread(child, 100, "main"), file.thread(shell, 8, "pool")
    file.run(
        2,
        (main, "main:1;pack:2;deflate@libz.so;fault@kernel", ACTIVE | HOLDS_GIL),
        (worker, "main:1;[worker: libz.so];deflate@libz.so", ACTIVE | CHARGED),
    )
    file.run(1, (main, "[task];wait:3;wait:3", SUSPENDED), (worker, "[gc]", 0))
    file.add(recordings.SAMPLES, 2, b"\2\2", b"\0\1", b"\2\3", b"\7\0", b"\1\4", b"\x40\0")
    file.add(RESIDENT, 0, child, 4096)
    file.add(SOURCE, file.string("/srv/app.py"), file.string("# coding: cp1252\n\tb\r\né\n"))
    file.add(recordings.LOSS, b"missed_ticks", 3)
    return file


def make() -> Iterable[bytes]:
    plain, counted = example(), example()
    packed = plain.finish()
    counted.add(recordings.TOTAL, 0, 2, ACTIVE, 1, 1000, 8)
    counted.finish()
    stored = [path.read_bytes() for path in sorted((ROOT / "tests/data").glob("*.pitviper"))]
    in_two_chunks = b"".join([*counted.records[:9], SEPARATOR, *counted.records[9:]])
    yield from with_commands(b"".join(plain.records), in_two_chunks)
    waits, heap = weighted.shop(), weighted.shop()
    heap.total((0, "[cache]"), 0, {"wait/nanoseconds": 5, "size/bytes": 4096})
    waits.add(FORK, 0, waits.string("serve"), waits.string("/srv/app.py"))
    grown = 2, heap.string("dict"), 8, 1 << 20, heap.string("app.Row"), 3, 1 << 16
    heap.add(MEMORY, 0, 0, heap.string("No line is named."), 1, 2, 1 << 30, 10**9, *grown)
    heap.add(INTERIM, 0, 1, 2, 0, 1, ACTIVE, 1, 2, 4096)
    waits.add(QUOTA, 40, 38, 200)
    waits.add(ONGOING_WAIT, 0, 2, 0, 1, 0, weighted.LOCKS, 0, 0)
    waits.add(ONGOING_WAIT, 1)
    yield from with_commands(b"2" + b"".join(waits.records), choice=1)
    for file in waits, heap:
        file.finish()
    with_times, without = (b"2" + b"".join(file.records) for file in (waits, heap))
    yield from with_commands(with_times, choice=1)
    for choice in 5, 7, 8:
        yield from with_commands(with_times, without, choice=choice)
    episodes = timed.eventful()
    episodes.finish()
    yield from with_commands(b"2" + b"".join(episodes.records))
    yield from (bytes(4) + file for file in [packed, *stored])
