"""Makes recordings of version 2, whose samples have weights, values, labels and links.

Like recordings.py, it follows docs/reference/recording.md and shares no code with pitviper.
"""

from __future__ import annotations

from collections.abc import Mapping

from harness import recordings
from harness.recordings import ACTIVE, SECOND, number, signed

VALUE_TYPE, LABELS, LINK = range(14, 17)
LOCKS = 5
MIB = 1 << 20


class Builder(recordings.Builder):
    def __init__(self, rate: int = 100, started: int = 1700000000 * SECOND) -> None:
        super().__init__("wall", rate, extra=(0,), started=started)  # the run shows samples
        self.extra = ()
        self.types: dict[str, int] = {}
        self.label_sets = self.links = 0

    def value_type(self, name_and_unit: str) -> int:
        if name_and_unit not in self.types:
            self.types[name_and_unit] = 2 + len(self.types)
            self.add(VALUE_TYPE, *map(self.string, name_and_unit.rsplit("/", 1)))
        return self.types[name_and_unit]

    def labels(self, pairs: Mapping[str, str | int]) -> int:
        fields: list[int] = []
        for key, value in pairs.items():
            both = (self.string(value), 0) if isinstance(value, str) else (0, signed(value))
            fields += [self.string(key), *both, 0]
        self.add(LABELS, len(pairs), *fields)
        self.label_sets += 1
        return self.label_sets

    def link(self, thread: int | None, frames: str) -> int:
        self.add(LINK, 0 if thread is None else thread + 1, self.stack(frames))
        self.links += 1
        return self.links

    def _values(self, values: Mapping[str, int]) -> list[int]:
        pairs = [(self.value_type(name), amount) for name, amount in values.items()]
        return [len(pairs), *(each for pair in pairs for each in pair)]

    def sample(
        self,
        tick: int,
        place: tuple[int, str],
        weight: int,
        values: Mapping[str, int],
        tags: tuple[int, int] = (0, 0),
    ) -> None:
        """`place` is a thread and its frames, and `tags` a set of labels and a link."""
        state, category = (0, LOCKS) if tags[1] else (ACTIVE, 1)
        time = signed(tick * SECOND // self.rate)
        first = [time, place[0], self.stack(place[1]), state, category]
        amounts = b"".join(map(number, self._values(values)))
        self.add(recordings.SAMPLES, 1, *map(number, first), amounts, *map(number, [weight, *tags]))
        self.ticks = max(self.ticks, tick + weight)

    def total(self, place: tuple[int, str], count: int, values: Mapping[str, int]) -> None:
        stack, amounts = self.stack(place[1]), self._values(values)
        self.add(recordings.TOTAL, place[0], stack, 0, 0, count, *amounts, 0, 0)

    def finish(self, version: int = 2) -> bytes:
        return super().finish(version)


def shop(kept: int = 6 * MIB, started: int = 1700000000 * SECOND) -> Builder:
    """A server waits for a lock, which another process lets go of, and for a timer."""
    file = Builder(started=started)
    server = file.thread(file.process(10, "server", process_name="shop"), 10, "main")
    cache = file.thread(file.process(20, "cache", process_name="shop"), 21, "refresher")
    cart = file.labels({"request": "GET /cart", "state": "</b>", "attempt": 0})
    waker = file.link(cache, "main:1;refresh:15;unlock@libc.so")
    timer = file.link(None, "[timer]")
    growth, wait = "memory_growth/bytes", "wait/nanoseconds"
    file.sample(0, (server, "main:1;serve:21"), 200, {wait: 2_004_000_000}, (cart, waker))
    file.sample(200, (server, "main:1;serve:21"), 50, {wait: 500_000_000}, (0, timer))
    file.sample(250, (server, "main:1;load:7"), 1, {growth: 2 * MIB}, (cart, 0))
    file.sample(10, (cache, "main:1;refresh:15"), 1, {})
    file.sample(20, (cache, "main:1;keep:30"), 0, {growth: kept})
    return file
