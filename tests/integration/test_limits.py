"""docs/reference/limits.md is true, and a small file cannot take much memory or time."""

import gzip
import itertools
import os
import re
import resource
import struct
import subprocess

import pytest

from driving import run
from harness import recordings
from harness.pprof import Profile, field
from harness.process import PITVIPER, ROOT, TARGETS, Target
from harness.recordings import FRAME, PROCESS, SAMPLES, STACK, STRING, TOTAL, number, record

MIB = 2**20
MEMORY_CAP = 1024 * MIB
CPU_SECONDS = 15  # each takes a second or two at most, and minutes without its guard

UNITS = {
    "": 1,
    "million": 10**6,
    "KiB": 2**10,
    "MiB": 2**20,
    "GiB": 2**30,
    "years": 365 * 24 * 3600 * 10**9,
}
HEADERS = ["src/base/clock.h", "src/runtime/jit/ranges.h"]  # that some limits are made from


def constant(source, name):
    found = re.search(rf"(?:#define {name} |\b{name} = )(.+?)(?:[,;]| */\*|$)", source, re.M)
    assert found, f"{name} is not defined there"
    text = re.sub(r"\((?:size_t|uint\d+_t)\)|U?INT64_C", "", found[1])
    return eval(re.sub(r"[A-Z]\w+", lambda other: str(constant(source, other[0])), text))


def test_table_of_limits_has_the_values_of_the_source():
    page = (ROOT / "docs/reference/limits.md").read_text()
    link = re.compile(r'\[([\d,]+) ?(\w*)\]\(\.\./\.\./(\S+) "(\w+)"\)')
    rows = [row for row in page.splitlines() if re.match(r"\| [^*]", row)][1:]
    assert len(rows) > 50
    assert [row for row in rows if not link.search(row)] == []
    for digits, unit, path, name in link.findall(page):
        stated = int(digits.replace(",", "")) * UNITS[unit]
        source = "".join((ROOT / file).read_text() for file in [path, *HEADERS])
        assert (name, constant(source, name)) == (name, stated)


def run_capped(*arguments):
    """AddressSanitizer needs terabytes of addresses, so it watches the resident size itself."""
    is_sanitized = b"__asan_init" in PITVIPER.read_bytes()

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        if not is_sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    options = f"hard_rss_limit_mb={MEMORY_CAP // MIB}:quarantine_size_mb=0"
    return run(*arguments, preexec_fn=cap, env={**os.environ, "ASAN_OPTIONS": options})


def gzip_bomb(start, piece):
    return gzip.compress(start) + gzip.compress(piece * (MIB // len(piece))) * 2048


def zstd_run(start, size):
    """A frame of `start`, and then the letter x until it has that size (RFC 8878)."""
    frame = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", size)
    frame += (len(start) << 3).to_bytes(3, "little") + start
    for left in range(size - len(start), 0, -(2**17)):
        frame += (min(left, 2**17) << 3 | 2 | (left <= 2**17)).to_bytes(3, "little") + b"x"
    return frame


def long_record(kind, length):
    body = number(length)
    start = number(kind) + number(len(body) + length) + body
    return zstd_run(start, len(start) + length)


def recording_of(records):
    file = recordings.Builder()
    file.run(1, (file.thread(file.process(1, "app"), 1, "main"), "main:1", 0))
    file.records += records
    return file.finish()


def one_long_name_for_many_frames():
    records = [record(PROCESS, *[0] * 7), record(recordings.THREAD, *[0] * 7)]
    for line in range(1000):
        records += [record(FRAME, 1, 1, 0, 0, 0, 2 * line, 0, 0, 0), record(STACK, 1, line)]
    records += [record(TOTAL, 0, 1000, 0, 0, 1, 0), record(recordings.END)]
    rest = recordings.zstd_frame(b"".join(records))
    return recordings.file_of([long_record(STRING, 16 * MIB), rest])


def vmprof_of(*records):
    with_lines = b"\5\0\6\2\0"
    return struct.pack("<5Q", 0, 3, 0, 1000, 0) + with_lines + b"".join(records) + b"\3" + bytes(24)


def one_long_name_for_many_lines():
    name = b"py:" + b"x" * 4096 + b":1:" + b"y" * 4096
    stacks = [b"\1" + struct.pack("<5Q", 1, 2, line, 8, 1) for line in range(140000)]
    return vmprof_of(b"\2" + struct.pack("<QQ", 8, len(name)) + name, *stacks)


PPROF_START = Profile("samples/count").encode()
BOMBS = {
    "gzip": (lambda: gzip_bomb(b"", b"#" * 65535 + b"\n"), "400 times"),
    "line": (lambda: gzip_bomb(b"", b"x"), "limit of 16 MiB"),
    "gzipped pprof": (lambda: gzip_bomb(PPROF_START, field(6, b"")), "400 times"),
    "pprof table": (lambda: PPROF_START + field(6, b"") * 10**7, "10000000 entries"),
    "zstd": (lambda: recordings.file_of([long_record(99, 30 * MIB)] * 1000), "5000 times"),
    "chunk": (lambda: recordings.file_of([zstd_run(b"x", 2**31)]), "damaged"),
    "count": (lambda: recording_of([record(SAMPLES, 2**60, *[b"\0"] * 6)]), "not valid"),
    "stack": (lambda: recording_of([record(STACK, 1, 0)] * 10**5), "100000 frames"),
    "ancestry": (
        lambda: recording_of(record(PROCESS, n, 2, n, 0, 0, 0, 0) for n in range(1, 10**5 + 1)),
        "100000 frames",
    ),
    "names": (one_long_name_for_many_frames, "bytes of names"),
    "vmprof names": (one_long_name_for_many_lines, "bytes of names"),
    "vmprof stack": (lambda: vmprof_of(b"\1" + struct.pack("<QQ", 1, 2**40)), "damaged"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_file_past_a_limit_is_refused_under_a_cap_on_memory(name, tmp_path):
    make, cause = BOMBS[name]
    (tmp_path / "bomb").write_bytes(make())
    result = run_capped("convert", tmp_path / "bomb", "-f", "speedscope")
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_huge_pprof_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.write(PPROF_START)
        file.truncate(8 * MEMORY_CAP)
    result = run_capped("report", tmp_path / "huge")
    assert result.returncode == 1 and "limit of 1024 MiB" in result.stderr


def test_core_of_countless_segments_is_refused(tmp_path):
    header = bytearray(PITVIPER.read_bytes()[:64])
    struct.pack_into("<H", header, 16, 4)  # ET_CORE
    struct.pack_into("<Q", header, 40, len(header))
    struct.pack_into("<H", header, 56, 0xFFFF)  # the count is in the first section
    (tmp_path / "core").write_bytes(header + b"\xff" * 64)
    result = run_capped("dump", "--core", tmp_path / "core")
    assert result.returncode == 1 and "too many segments" in result.stderr


def ids_of_one_hash():
    """They are what pv_hash_word() turns into multiples of 2**32."""
    undo = pow(0x9E3779B97F4A7C15, -1, 2**64)
    profile = Profile("samples/count")
    profile.sample([], [1])
    parts = [profile.encode()]
    for hashed in range(2**32, 400000 * 2**32, 2**32):
        word = (hashed ^ hashed >> 29 ^ hashed >> 58) * undo % 2**64
        parts.append(b"\x22\x09\x09" + struct.pack("<Q", word ^ word >> 32))
    return b"".join(parts)


def states_of_one_stack():
    pairs = itertools.product(range(2**16), range(4))
    return recording_of(record(TOTAL, 0, 1, state, category, 1, 0) for state, category in pairs)


def nested_header():
    return b"# {" + b'"a":[{' * 10**6 + b"\nmain 1\n"


@pytest.mark.parametrize(
    ("make", "samples"),
    [(ids_of_one_hash, 1), (states_of_one_stack, 2**18 + 1), (nested_header, 1)],
)
def test_file_that_is_made_to_be_slow_is_read(make, samples, tmp_path):
    (tmp_path / "slow").write_bytes(make())
    result = run_capped("convert", tmp_path / "slow", "-f", "raw")
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith(f" {samples}\n")


@pytest.mark.parametrize("kind", ["PATHS", "UNITS_THAT_SHARE"])
def test_dwarf_that_is_made_to_be_costly_leaves_a_function_its_name(kind, tmp_path):
    source = '#include <unistd.h>\nint main() { write(1, "0\\n", 2); for (;;) pause(); }'
    inputs = [f"-D{kind}", TARGETS / "costly_dwarf.S", "-xc", "-"]
    subprocess.run(
        ["gcc", "-w", *inputs, "-o", tmp_path / "costly"], input=source.encode(), check=True
    )
    with Target([tmp_path / "costly"]) as target:
        target.report()
        result = run_capped("dump", "--native", "-p", target.pid)
    assert result.returncode == 0, result.stderr
    assert " main (" in result.stdout
