"""Encodes pprof messages field by field, so that a test decides every byte."""

from __future__ import annotations

import functools
from collections.abc import Iterable


@functools.cache
def varint(value: int) -> bytes:
    value &= 2**64 - 1
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(*values: int | bytes) -> bytes:
    """Numbered from 1."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1))


class Profile:
    """The strings come last, as in the files of Go's runtime."""

    def __init__(
        self, *types: str, period: tuple[str, int] | None = None, default: str | None = None
    ) -> None:
        self._strings = {"": 0}
        self._parts = [field(1, self._type(name)) for name in types]
        if period:
            self._parts += [field(11, self._type(period[0])), field(12, period[1])]
        if default:
            self._parts.append(field(14, self._string(default)))

    def _string(self, text: str) -> int:
        return self._strings.setdefault(text, len(self._strings))

    def _type(self, name_and_unit: str) -> bytes:
        return fields(*map(self._string, name_and_unit.split("/")))

    def mapping(self, own_id: int, file: str, start: int = 0, offset: int = 0) -> None:
        entry = fields(own_id, start, start + 2**20, offset, self._string(file))
        self._parts.append(field(3, entry + field(7, 1)))

    def function(self, own_id: int, name: str, file: str, first_line: int = 0) -> None:
        entry = fields(own_id, self._string(name), 0, self._string(file), first_line)
        self._parts.append(field(5, entry))

    def location(
        self, own_id: int, *lines: tuple[int, int], mapping: int = 0, address: int = 0
    ) -> None:
        """A line is a function's id and a line number."""
        encoded = b"".join(field(4, fields(*line)) for line in lines)
        self._parts.append(field(4, fields(own_id, mapping, address) + encoded))

    def sample(
        self,
        locations: Iterable[int],
        values: Iterable[int],
        labels: dict[str, str] | None = None,
        packed: bool = True,
    ) -> None:
        if packed:
            entry = fields(b"".join(map(varint, locations)), b"".join(map(varint, values)))
        else:
            entry = b"".join([*(field(1, n) for n in locations), *(field(2, n) for n in values)])
        for pair in (labels or {}).items():
            entry += field(3, fields(*map(self._string, pair)))
        self._parts.append(field(2, entry))

    def encode(self) -> bytes:
        return b"".join([*self._parts, *(field(6, text.encode()) for text in self._strings)])
