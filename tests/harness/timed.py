"""Makes recordings whose samples follow each other as those of calls, callbacks and requests do."""

from __future__ import annotations

from harness import recordings, weighted
from harness.recordings import ACTIVE, PYTHON, SECOND, SUSPENDED, number, signed

SOURCE_RECORD = 9
NEW_TURN, SAME_TURN, UNMOVED = 256, 512, 768
RUNNING, WANTS_GIL, IO, SLEEP, AS_TASK = (ACTIVE, 1), (0, 4), (0, 6), (0, 7), (SUSPENDED, 0)

SOURCE = '''\
def serve():
    while True:
        handle(accept())
def handle(request):
    """Runs 'it' for
a client (who waits."""
    orders(request,  # once (and no more
           fresh=True)
    reply()
def orders(request, fresh):
    for item in request:
        query(item)
    if fresh: \\
        rebuild()
    return list(map(query, request))
def query(item):
    pass
def rebuild():
    pass
serve()
'''
FIRST_LINES = {"<module>": 1, "serve": 1, "handle": 4, "orders": 10, "query": 16, "rebuild": 18}
SERVING = "<module>:20;serve:3"
ORDERS = f"{SERVING};handle:7;orders"
LOOP = "<module>:20;asyncio/base_events.py/_run_once:9"
POLL, CALLBACK = f"{LOOP};selectors.py/select:5", f"{LOOP};asyncio/events.py/_run:8"


class Builder(weighted.Builder):
    """A frame is "name:line" of SOURCE, or "file/name:line" of the standard library. A star after
    it says that native code called it."""

    def __init__(self, mode: str = "wall", rate: int = 100, has_source: bool = True) -> None:
        recordings.Builder.__init__(self, mode, rate, extra=(0,))
        self.extra = ()
        self.label_sets = 0
        self.main = self.thread(self.process(10, "shop"), 10, "main")
        if has_source:
            self.add(SOURCE_RECORD, self.string("/srv/app.py"), self.string(SOURCE))

    def frame(self, text: str) -> int:
        if ":" in text and text not in self.frames:
            self.frames[text] = len(self.frames)
            place, line = text.rstrip("*").split(":")
            file, _, name = place.rpartition("/")
            path = f"/usr/lib/python3.12/{file}" if file else "/srv/app.py"
            names = self.string(name), self.string(path), self.string(file or "app.py")
            lines = signed(int(line)), signed(FIRST_LINES.get(name, 1))
            self.add(recordings.FRAME, *names, 0, 0, *lines, PYTHON, int(text.endswith("*")))
        return super().frame(text)

    def put(
        self,
        frames: str,
        kind: tuple[int, int] = RUNNING,
        turn: int = 0,
        weight: int = 1,
        request: tuple[int, int] = (0, 0),
    ) -> None:
        """The next sample of `main`. `request` is a set of labels and a serial number."""
        time = signed(self.ticks * SECOND // self.rate)
        first = [time, self.main, self.stack(frames), kind[0] | turn, kind[1]]
        rest = [0, weight, request[0], 0, 0, signed(request[1])]
        self.add(recordings.SAMPLES, 1, *map(number, first + rest))
        self.ticks += weight

    def stay(
        self,
        ticks: int,
        frames: str,
        kind: tuple[int, int] = RUNNING,
        turns: tuple[int, int] = (0, 0),
        request: tuple[int, int] = (0, 0),
    ) -> None:
        """A sample at each tick. `turns` are those of the first and of the others."""
        for tick in range(ticks):
            self.put(frames, kind, turns[tick > 0], request=request)

    def serve_as_usual(self, calls: int = 20) -> None:
        for _ in range(calls):
            self.put(f"{ORDERS}:12;query:17")
            self.put(f"{SERVING};socket.py/accept:3", IO)


def eventful(mode: str = "wall") -> Builder:
    """Two routes on an event loop. A request of one of them is slow, as a call holds the loop."""
    file = Builder(mode)
    orders = file.labels({"request": "GET /orders", "trace_id": "ab12"})
    cart = file.labels({"request": "GET /<b>\x1b"})
    handler = f"{CALLBACK};handle:7*;orders"
    for serial in range(1, 21):
        file.put(POLL, IO, NEW_TURN, 4)
        labels = orders if serial % 2 else cart
        file.put(f"{handler}:12;query:17", turn=NEW_TURN, request=(labels, serial))
    file.stay(10, f"{handler}:14;rebuild:19", turns=(NEW_TURN, SAME_TURN), request=(orders, 21))
    file.put(f"{handler}:14;rebuild:19;socket.py/readinto:7", IO, SAME_TURN, 30, (orders, 21))
    file.put(POLL, IO, NEW_TURN, 60)
    return file
