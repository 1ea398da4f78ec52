from collections.abc import Iterable

from fuzz.seeds.libraries import FRAMES, IS_DELETED, IS_LINKED, IS_RUNTIME, TEXT, build, loaded


def make() -> Iterable[bytes]:
    indexed = build(FRAMES, "-s")
    for first in range(TEXT, TEXT + 4):
        yield loaded(indexed, first=first, stride=4)
    yield loaded(indexed, flags=IS_DELETED)
    yield loaded(indexed, flags=IS_RUNTIME | IS_LINKED)
    yield loaded(build(FRAMES, "-s", "-Wl,--no-eh-frame-hdr"))
    yield loaded(build(FRAMES, "go_table.S", "-s"))
    yield loaded(build(FRAMES, "functions.c", "-g1", "-fno-asynchronous-unwind-tables"), stride=11)
