"""The size of a recording, the memory that making one takes, and the speed of converting one."""

import gzip
import json
import random
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cost
import profilers
import table
from harness import recordings
from harness.process import PITVIPER
from harness.recordings import Builder, number, signed

THREADS = 8
STACKS = 20000
TICKS_IN_CHUNK = 1250
FORMATS = ["raw", "flamegraph", "pprof", "html"]
MIB = 1 << 20


def pitviper(*arguments: object) -> list[str]:
    return [str(word) for word in (PITVIPER, *arguments)]


def invent_stacks(builder: Builder, chance: random.Random) -> list[int]:
    """Each branches off an earlier one, which makes them about 20 frames deep."""
    paths = ["main:1"]
    while len(paths) < STACKS:
        calls = [f"function{chance.randrange(3000)}:{chance.randrange(2, 9)}" for _ in range(2)]
        paths.append(";".join([chance.choice(paths), *calls]))
    return [builder.stack(path) for path in paths]


def invented_chunks(samples: int) -> Iterator[bytes]:
    """Every sample has any of the stacks with equal chance, which is the worst case for caches."""
    builder, chance = Builder(mode="cpu"), random.Random(0)
    process = builder.process(1, "python app.py")
    threads = bytes(builder.thread(process, 1 + n, f"worker {n}") for n in range(THREADS))
    stacks = [number(stack) for stack in invent_stacks(builder, chance)]
    yield b"".join(builder.records)
    period, count = recordings.SECOND // builder.rate, TICKS_IN_CHUNK * THREADS
    same_tick = bytes(THREADS - 1)
    later_times = same_tick + (number(signed(period)) + same_tick) * (TICKS_IN_CHUNK - 1)
    ticks = samples // THREADS
    for tick in range(0, ticks, TICKS_IN_CHUNK):
        times = number(signed(tick * period)) + later_times
        drawn, ones = b"".join(chance.choices(stacks, k=count)), b"\1" * count
        columns = times, threads * TICKS_IN_CHUNK, drawn, ones, ones, bytes(count)
        yield recordings.record(recordings.SAMPLES, count, *columns)
    yield recordings.record(recordings.PROGRESS, ticks * period, ticks)
    yield recordings.record(recordings.END)


def invent_recording(path: Path, samples: int) -> None:
    path.write_bytes(recordings.file_of(map(recordings.zstd_frame, invented_chunks(samples))))
    profilers.run_measured(pitviper("convert", path, "-o", path))  # which compresses it


def run_converting(folder: Path) -> None:
    small, large, stats = folder / "small.pitviper", folder / "large.pitviper", folder / "stats"
    invent_recording(small, 10**6)
    invent_recording(large, 10**7)
    table.start("Converting", "to", "1 million samples", "10 million", "ratio", "peak memory")
    for name in FORMATS:
        flags = ["-f", name, "-o", folder / "out", "--stats", stats]
        commands = [pitviper("convert", path, *flags) for path in (small, large)]
        took = [profilers.run_measured(command).cpu_seconds for command in commands]
        assert json.loads(stats.read_text())["samples"] == 10**7
        peak = cost.peak_memory(commands[1])
        table.row([name, *(f"{each:.2f} s" for each in took), f"{took[1] / took[0]:.1f}", peak])


def zstd_run(byte: int, size: int) -> bytes:
    block_size = 1 << 17
    block, last = ((block_size << 3 | kind).to_bytes(3, "little") for kind in (2, 3))
    blocks = (block + bytes([byte])) * (size // block_size - 1) + last + bytes([byte])
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", size) + blocks


def run_refusing(folder: Path) -> None:
    bombs = {
        "gzip, one line": gzip.compress(b"a" * MIB) * 32768,
        "gzip, a pprof message": gzip.compress(b"\x32\0" * (MIB // 2)) * 32768,
        "gzip, empty lines": gzip.compress(b"\n" * MIB) * 32768,
        "a recording, empty records": recordings.file_of([zstd_run(0, 32 * MIB)] * 1024),
    }
    table.start("Refusing a file that expands to 32 GiB", "file", "CPU time")
    for name, content in bombs.items():
        (folder / "bomb").write_bytes(content)
        output = folder / "refused.txt"
        usage = profilers.run_measured(pitviper("convert", folder / "bomb", "-o", output))
        assert not output.exists()
        table.row([name, f"{usage.cpu_seconds:.2f} s"])


def run_recording(folder: Path) -> None:
    output, stats = folder / "run.pitviper", folder / "stats"
    headings = "target", "seconds", "samples", "bytes a sample", "ticks missed", "peak memory"
    table.start("Making a recording", *headings)
    busy, crowded = ["--mode", "cpu"], ["--mode", "wall", "-r", "1000", "--engine", "remote"]
    for name, sleepers, flags, lengths in [
        ("one busy thread, the defaults", 0, busy, [15]),
        ("200 more asleep, wall mode at 1 kHz", 200, crowded, [2, 8]),
    ]:
        with cost.busy(cost.default_python(), sleepers) as target:
            for seconds in lengths:
                where = ["-p", target.pid, "-d", seconds, "-o", output, "--stats", stats]
                peak = cost.peak_memory(pitviper("record", "--no-source", *where, *flags))
                counters = json.loads(stats.read_text())
                size = f"{output.stat().st_size / counters['samples']:.2g}"
                missed = counters["losses"]["missed_ticks"]
                table.row([name, seconds, counters["samples"], size, missed, peak])


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_recording(Path(folder))
        run_converting(Path(folder))
        run_refusing(Path(folder))
