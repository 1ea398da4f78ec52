from collections.abc import Iterable

from harness.pprof import fields


def make() -> Iterable[bytes]:
    yield bytes([0, 0, 0]) + fields(fields(1, b"too old"))
    yield bytes([0, 1, 0]) + fields(3, b"too old")
    yield bytes([1, 1, 1]) + b'{"code": "invalid_argument", "message": "too old"}'
    yield bytes([0, 7, 2]) + b"resource_exhausted: too old\n"
    yield bytes([1, 0, 3]) + b'<html><title lang="en"> too old </title></html>'
