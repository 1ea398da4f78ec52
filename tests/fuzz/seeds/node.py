"""A heap with one script, and a frame of each tier. See targets/node.c for its layout."""

import struct
from collections.abc import Iterable

BASE, SIZE = 0x100000, 4096
MAP, FUNCTION, SCOPE, SCRIPT, _, BYTECODE, _, CODE, INSTRUCTIONS, WRAPPER, _, ODDBALL = range(
    200, 212
)
OTHER, SEQUENTIAL, CONS, SLICED, THIN = 300, 8, 9, 11, 13
BASELINE, MAGLEV, TURBOFAN = 10, 11, 12
SOURCE = b"function inner() {\n  a();\n}; function outer() {\n  inner();\n}"
INNER_CALL, OUTER_CALL = SOURCE.index(b"a()"), SOURCE.index(b"inner();")
CODE_SIZE, RETURN, EXIT = 32, 8, 24


def smi(number: int) -> int:
    return number << 32


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def position(offset: int, inlining: int = -1) -> int:
    return (offset + 1) << 1 | (inlining + 1) << 31


class Heap:
    def __init__(self, flag_bits: int) -> None:
        self.memory, self.flag_bits = bytearray(), flag_bits
        self.maps = {MAP: self.put(BASE + 1, MAP << 32)}

    def put(self, *words: int, rest: bytes = b"") -> int:
        pointer = BASE + len(self.memory) + 1
        self.memory += struct.pack(f"<{len(words)}Q", *words) + rest + bytes(-len(rest) % 8)
        return pointer

    def map_of(self, kind: int) -> int:
        if kind not in self.maps:
            self.maps[kind] = self.put(self.maps[MAP], kind << 32)
        return self.maps[kind]

    def new(self, kind: int, *words: int, rest: bytes = b"") -> int:
        return self.put(self.map_of(kind), *words, rest=rest)

    def set(self, pointer: int, offset: int, word: int) -> None:
        struct.pack_into("<Q", self.memory, pointer - 1 - BASE + offset, word)

    def text(self, text: bytes, kind: int = SEQUENTIAL) -> int:
        return self.new(kind, smi(len(text)), rest=text)

    def array(self, *words: int) -> int:
        return self.new(OTHER, smi(len(words)), *words)

    def positions(self, raw: int) -> int:
        return self.text(varint(1 << (self.flag_bits or 1)) + varint(raw * 2), OTHER)

    def function(self, script: int, index: int, name: int, start: int, call: int) -> list[int]:
        """Its SharedFunctionInfo, its bytecode and a closure."""
        scope = self.new(SCOPE, 3 << 12, 0, 0, smi(start), 0, name, 0)
        table = self.positions(position(call))
        bytecode = self.new(BYTECODE, smi(4), 0, table, 0, 0, 0, 0, rest=bytes([9] * 4))
        info = self.new(FUNCTION, bytecode, 0, scope, 0, script, 0, smi(index))
        return [info, bytecode, self.new(OTHER, 0, 0, 0, info)]

    def code(self, kind: int, data: int, table: int, metadata: bytes = b"") -> int:
        """Returns the offset in the memory to which its call returns."""
        code = self.new(CODE, data, table, 0, 0, 0, kind << 32, CODE_SIZE)
        header = self.map_of(INSTRUCTIONS)
        self.memory += bytes(-len(self.memory) % 32)
        instructions = self.put(header, code, 0, 0, rest=b"\x90" * CODE_SIZE + metadata)
        self.set(code, 32, instructions)
        return instructions - 1 - BASE + 32 + RETURN

    def frame(self, pc: int, context: int, closure: int = 0, bytecode: int = 0) -> bytes:
        """With a pc of 0 it is the interpreter's."""
        self.put(0, smi(65), bytecode, 0, closure, context)
        return struct.pack("<2H2B", pc, len(self.memory), not pc, 0)


def seed(flag_bits: int) -> bytes:
    heap = Heap(flag_bits)
    url = heap.new(CONS, smi(16), heap.text(b"file:///"), heap.text(b"a%20b.js"))
    source = heap.text(SOURCE)
    functions = heap.array(0, 0)
    script = heap.new(SCRIPT, source, url, 0, 0, 0, 0, 0, smi(7), 0, 0, functions)
    inner_name = heap.new(SLICED, smi(5), source, smi(SOURCE.index(b"inner")))
    outer_name = heap.new(THIN, smi(5), heap.text(b"outer"), 0)
    inner, inner_bytecode, inner_closure = heap.function(script, 0, inner_name, 0, INNER_CALL)
    outer, outer_bytecode, closure = heap.function(script, 1, outer_name, 30, OUTER_CALL)
    heap.set(functions, 16, inner | 2)
    heap.set(functions, 24, outer | 2)

    # The second translation repeats the first's outer frame.
    first = bytes([14, 0, 4, 4, 1, 0, 2, 0, 0, 37, 1, 0, 0, 0, 0])
    translations = heap.text(first + bytes([14, len(first), 4, 4, 47, 1, 0, 0, 0, 0]), OTHER)
    inlinings = heap.text(struct.pack("<Qii", position(OUTER_CALL), 0, 0), OTHER)
    exits = map(smi, [EXIT, 0, 1, 0, len(first), RETURN])
    literals, wrapper = heap.array(inner, outer), heap.new(WRAPPER, outer)
    data = heap.array(translations, 0, 0, literals, 0, 0, smi(3), wrapper, inlinings, *exits)
    safepoints = struct.pack("<4I4B", 0, 1, 1 | 1 << 4 | 1 << 7, 0, RETURN, 1, EXIT + 1, 0)
    optimised = [
        heap.code(TURBOFAN, data, heap.positions(position(INNER_CALL, 0))),
        heap.code(MAGLEV, data, heap.text(b"", OTHER), safepoints),
    ]
    baseline = heap.code(BASELINE, outer_bytecode, heap.text(bytes([2, 4, 8]), OTHER))
    context = heap.new(ODDBALL)
    frames = [heap.frame(pc, context, closure) for pc in optimised]
    frames += [
        heap.frame(baseline, context, closure, outer_bytecode),
        heap.frame(0, context, inner_closure, inner_bytecode),
        heap.frame(1, 2 * 31),
    ]
    change = struct.pack("<2H", script - 1 - BASE + 68, 8)
    return bytes([flag_bits]) + b"".join(frames) + bytes(heap.memory.ljust(SIZE, b"\0")) + change


def make() -> Iterable[bytes]:
    return [seed(0), seed(2)]
