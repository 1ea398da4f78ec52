"""Reading what vmprof wrote.

The files in data/vmprof are from vmprof on CPython 3.9 and from PyPy 7.3.11, and the counts here
are those that vmprof's own reader gives for them.
"""

import gzip
import json
import struct

import pytest

from driving import assert_refused, run
from harness.process import ROOT
from harness.stacks import count_with, parse_collapsed

DATA = ROOT / "tests/data/vmprof"


def convert(path, *flags):
    result = run("convert", "-f", "raw", *flags, path)
    assert result.returncode == 0, result.stderr
    return result


def tables(path):
    return json.loads(run("convert", "-f", "stacks", path).stdout)


@pytest.mark.parametrize(
    ("name", "mode", "counts", "growth"),
    [
        ("cpython-lines-memory.prof", "cpu", {"heavy": 6, "light": 1, "grow": 4}, 58100),
        ("cpython-native.prof", "cpu", {"heavy": 4, "light": 2, "pack": 3, "deflate": 2}, 0),
        ("cpython-real-time.prof", "wall", {"heavy": 13, "light": 5, "nap": 10}, 0),
        ("pypy-native-memory.prof.gz", "cpu", {"heavy": 7, "grow": 4, "<module>": 16}, 69908),
    ],
)
def test_real_files_give_vmprofs_own_counts(name, mode, counts, growth):
    stacks = parse_collapsed(convert(DATA / name).stdout)
    assert {function: count_with(stacks, function) for function in counts} == counts
    found = tables(DATA / name)
    stats = found["stats"]
    assert (stats["mode"], stats["rate"], stats["losses"]["cut_short"]) == (mode, 100, 0)
    assert stats["duration_seconds"] > 0
    assert sum(total["growth_kib"] for total in found["totals"]) == growth
    assert {frame["name"] for frame in found["frames"]} == {f.name for s in stacks for f in s}


def test_lines_reach_report_and_diff(tmp_path):
    path = DATA / "cpython-lines-memory.prof"
    assert "heavy (/tmp/app/app.py:6);spin (/tmp/app/app.py:5) 5\n" in convert(path).stdout
    assert "spin (/tmp/app/app.py:2)" in run("report", path).stdout
    assert "pack" in run("diff", path, DATA / "cpython-native.prof", cwd=tmp_path).stdout


class File:
    """Builds one by the format's description."""

    def __init__(self, version, interpreter=b"cpython", flags=0, word="q", address="q"):
        self.version, self.word, self.address = version, word, address
        self.bytes = struct.pack(f"<5{word}", 0, 3, 0, 990, word != address)
        self.bytes += bytes([5, 0, version, flags][: 4 if version >= 4 else 3] if version else [4])
        self.bytes += bytes([len(interpreter)]) + interpreter
        self.has_memory = version == 3 or flags & 1

    def name(self, key, text, marker=2):
        self.bytes += struct.pack(f"<b{self.address}{self.word}", marker, key, len(text)) + text

    def stack(self, *entries):
        rest = [*entries] + [0xA0] * (self.version >= 1) + [1000] * self.has_memory
        layout = f"<b2{self.word}{len(rest)}{self.address}"
        self.bytes += struct.pack(layout, 1, 1, len(entries), *rest)

    def save(self, folder):
        (folder / "made").write_bytes(self.bytes + b"\3" + bytes(24 * (self.version >= 5)))
        return folder / "made"


@pytest.mark.parametrize(
    ("version", "word", "address"),
    [*((version, "q", "q") for version in range(7)), (6, "i", "i"), (6, "i", "q")],
)
def test_each_version_and_word_size(tmp_path, version, word, address):
    file = File(version, word=word, address=address)
    inner, outer = ((7 << 60) * (version < 2) + key for key in (0x100, 0x200))
    file.stack(*([0x5000, inner, 0x5008, outer + 1] if version < 2 else [inner, outer]))
    file.name(inner, b"py:inner:3:C:\\a.py")
    file.name(outer, b"py:outer:9:b.py")
    result = convert(file.save(tmp_path))
    assert (result.stdout, result.stderr) == ("outer (b.py);inner (C:\\a.py) 1\n", "")


def test_frame_that_enters_compiled_code_shows_once_but_recursion_stays(tmp_path):
    file = File(6, b"pypy", flags=8)
    for key, name in [(4, b"f"), (8, b"g")]:
        file.name(key, b"py:%s:1:" % name)
    file.name(0x31, b"n:ns::h(int):7:h.cc", marker=8)
    trace, f, g, compiled_f, compiled_g = (6, 0x900), (1, 4), (1, 8), (3, 4), (3, 8)
    for leaf_first in [
        [(7, 0x31), trace, compiled_g, trace, compiled_g, compiled_f, f],
        [trace, compiled_f, trace, compiled_f, f],
        [g, g],
    ]:
        file.stack(*(entry for pair in leaf_first for entry in pair))
    file.stack(*g * 509)
    lines = set(convert(file.save(tmp_path)).stdout.splitlines())
    assert lines == {"f;g;ns::h(int) (h.cc) 1", "f;f 1", "g;g 1", "[truncated]" + ";g" * 509 + " 1"}


def test_address_with_several_names_is_reported(tmp_path):
    file = File(6)
    file.stack(0x100)
    file.name(0x100, b"py:freed:1:")
    file.name(0x100, b"py:kept:1:")
    result = convert(file.save(tmp_path))
    assert result.stdout == "kept 1\n"
    assert "wrong in 1 of its samples" in result.stderr


@pytest.mark.parametrize(
    ("spoil", "state", "samples"),
    [
        (lambda data: data[:-25], "cut short", 16),
        (lambda data: data[:-25] + b"\xff" + data[-24:], "damaged", 16),
        (lambda data: gzip.compress(data, 0)[:-20], "cut short", 16),
        (lambda data: data[: data.index(b"\1\1" + bytes(7)) + 300], "cut short", 1),
    ],
)
def test_broken_file_is_read_as_far_as_it_goes(tmp_path, spoil, state, samples):
    path = tmp_path / "broken"
    path.write_bytes(spoil(gzip.decompress((DATA / "pypy-native-memory.prof.gz").read_bytes())))
    assert f"is {state}: its first" in convert(path).stderr
    stats = tables(path)["stats"]
    assert (stats["samples"], stats["losses"]["cut_short"]) == (samples, 1)


def test_unknown_version_is_refused(tmp_path):
    assert_refused(run("report", File(7).save(tmp_path)), "at byte 40", "version 6")
