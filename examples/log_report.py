"""Turns a web server's log into a report. It is slow in ordinary ways, for a profiler to find."""

import difflib
import gzip
import json
import random
import re
import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from urllib.parse import parse_qs, urlsplit

PAGES = ["/", "/search", "/cart", "/checkout", "/account", "/orders", "/help/returns"]
LINE = re.compile(r'(\S+) \[(.*?)\] "GET (\S+)" (\d+) (\d+)ms')


@dataclass
class Request:
    client: str
    time: datetime
    page: str
    terms: list[str]
    status: int
    milliseconds: int


def make_log(count: int) -> bytes:
    chance = random.Random(1)
    start = datetime(2026, 1, 1)
    lines = []
    for number in range(count):
        page, status = chance.choice(PAGES), 200
        if chance.random() < 0.08:
            page, status = page + chance.choice("sxy"), 404
        when = (start + timedelta(seconds=number)).strftime("%d/%b/%Y:%H:%M:%S")
        client, took = f"10.0.0.{chance.randrange(250)}", int(chance.expovariate(1 / 80))
        lines.append(f'{client} [{when}] "GET {page}?q=item+{number}" {status} {took}ms')
    return gzip.compress("\n".join(lines).encode())


def parse_line(line: str) -> Request:
    found = LINE.match(line)
    assert found
    client, when, target, status, took = found.groups()
    url = urlsplit(target)
    time = datetime.strptime(when, "%d/%b/%Y:%H:%M:%S")
    return Request(client, time, url.path, parse_qs(url.query)["q"], int(status), int(took))


class Report:
    def __init__(self, log: bytes) -> None:
        self.requests = [parse_line(line) for line in gzip.decompress(log).decode().splitlines()]

    def latencies(self) -> dict[str, tuple[float, float]]:
        by_page = defaultdict(list)
        for request in self.requests:
            by_page[request.page].append(request.milliseconds / 1000)
        return {page: (statistics.mean(t), statistics.pstdev(t)) for page, t in by_page.items()}

    def suggestions(self) -> list[list[str]]:
        missing = (request.page for request in self.requests if request.status == 404)
        return [difflib.get_close_matches(page, PAGES) for page in missing]

    def render(self) -> str:
        slow = [asdict(request) for request in self.requests if request.milliseconds > 130]
        parts = {"latencies": self.latencies(), "suggestions": self.suggestions(), "slow": slow}
        return json.dumps(parts, indent=2, default=str)


def main() -> None:
    report = Report(make_log(80_000))
    print(f"{len(report.requests)} requests, {len(report.render())} bytes of report")


if __name__ == "__main__":
    main()
