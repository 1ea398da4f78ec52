"""Reading the collapsed stacks of pitviper and of other profilers."""

import gzip
import json

import pytest

from driving import assert_refused, run, scene, some_series

PY_SPY = """\
process 7:"sh -c a;b";process 8:"python app.py";thread (8): MainThread;<module> (app.py:9);\
f (my (copy)/app.py:5);zlib_compress (zlibmodule.c:378);0x7fbc785ee24a (libz.so.1.3) 15
process 7:"sh -c a;b";process 8:"python app.py";thread (0x7F3A5C1FF6C0);run (threading.py) 4
"""

GPROFILER_HEADER = {
    "containers": ["web"],
    "metadata": {"hostname": "node", "run_arguments": {"frequency": 11}},
    "application_metadata": [None, {"exe": "/usr/bin/python3"}],
    "application_metadata_enabled": True,
    "profiling_mode": "cpu",
}
GPROFILER = """\
1;web;python3;appid: python: app.py;main (/app.py:3)_[p];\
dot (/site-packages/numpy/core.py:7 [numpy==1.26.0])_[p];dgemm_[pn];page_fault_[k] 5
0;;java;start_thread;Fib.main([Ljava/lang/String|)V_[j] 2
"""

AUSTIN = """\
# austin: 3.7.0
# interval: 10000
# mode: wall

P20;T0:20;/srv/app.py:<module>:9;C:\\app.py:K.spin:5 14000
P20;T0:20;/srv/app.py:<module>:9;C:\\app.py:K.spin:5 14000
P20;T0:21;/srv/app.py:nap:6;:GC: 400
P30;T0:30 10090

# duration: 540886
"""


@pytest.fixture
def convert(tmp_path):
    def run_on(content, *flags):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return run("convert", path, "-f", "raw", *flags)

    return run_on


def lines_of(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


@pytest.mark.parametrize("flags", ["", "-t -s -n --full-filenames", "-t --nolineno -n"])
@some_series("3.12")
def test_own_output_comes_back_as_the_same_bytes(python, flags, tmp_path):
    output = tmp_path / "own.txt"
    with scene(python, "odd_names") as target:
        target.report()
        run("record", "-p", target.pid, "-d", 0.2, "-r", 300, "-i", "-o", output, *flags.split())
    text = output.read_text(encoding="utf-8")
    assert r"a\x3bb" in text
    assert run("convert", output, "-f", "raw").stdout == text


def test_py_spy_threads_processes_and_native_frames_are_told_apart(convert):
    assert lines_of(convert(PY_SPY)) == sorted(PY_SPY.replace("a;b", r"a\x3bb").splitlines())
    [line] = lines_of(convert(PY_SPY, "--thread", "Main", "--hide-native", "--nolineno"))
    assert line.endswith("MainThread;<module> (app.py);f (my (copy)/app.py) 15")
    assert len(lines_of(convert(PY_SPY, "--process", 8))) == 2


def test_gprofiler_columns_and_suffixes_are_read(convert, tmp_path):
    text = f"# {json.dumps(GPROFILER_HEADER)}\n{GPROFILER}"
    python = (
        "web;python3;appid: python: app.py;main (/app.py:3);dot (/site-packages/numpy/core.py:7)"
    )
    assert lines_of(convert(text, "--stats", tmp_path / "stats")) == [
        "java;start_thread;Fib.main([Ljava/lang/String|)V 2",
        f"{python};dgemm;page_fault (kernel) 5",
    ]
    assert json.loads((tmp_path / "stats").read_text())["rate"] == 11
    java = "java;Fib.main([Ljava/lang/String|)V 2"
    assert lines_of(convert(text, "--hide-native")) == [java, f"{python} 5"]
    assert lines_of(convert(text, "--hide-native", "--process", "web")) == [f"{python} 5"]

    without_index = json.dumps({**GPROFILER_HEADER, "application_metadata_enabled": False})
    assert lines_of(convert(f"# {without_index}\n12;app;main 1")) == ["12;app;main 1"]


def test_austin_times_become_samples(convert):
    assert lines_of(convert(AUSTIN, "-t")) == [
        r"thread (20);<module> (/srv/app.py:9);K.spin (C:\app.py:5) 3",
        "thread (21);nap (/srv/app.py:6);[gc] 1",
        "thread (30) 1",
    ]
    assert lines_of(convert(AUSTIN, "--process", 30)) == ["[no frames] 1"]
    full = (
        "# austin: 3.7.0\n# interval: 100\n# mode: full\nP1;T7f2a:a 0\nP1;T0:1;a.py:f:2 500,1,-4096"
    )
    assert lines_of(convert(full)) == ["f (a.py:2) 5"]


PLAIN = "main;work;read_[k] 3\nmain;wait 2\nmain;work;read_[k] 1\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", " \t\n\n  "),
        PLAIN.replace(" ", "\t"),
        PLAIN.replace("\n", ".00\n"),
        PLAIN.strip(),
        f"\n# made by hand\n#main;old 9\n{PLAIN}never 0\n# {{ the end",
        gzip.compress(PLAIN.encode(), mtime=0),
    ],
    ids=lambda _: "",
)
def test_ordinary_variations_read_alike(convert, content):
    assert lines_of(convert(content)) == ["main;wait 2", "main;work;read (kernel) 4"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a 1\n\na;b\n", ["line 3", "'a;b'", "count"]),
        ("a 1\ra -2\r", ["line 2", "'-2'"]),
        ("a 1.5", ["line 1", "'1.5'", "whole"]),
        ("a 1,000", ["'1,000'"]),
        ("a 1\n12\n", ["line 2"]),
        (f"a {2**64}", ["line 1", "count"]),
        ("a 1\nb\0c 2", ["line 2", "NUL"]),
        ('{"profiles":[]}', ["JSON", "pprof"]),
        (PLAIN.encode("utf-16"), ["UTF-16", "iconv"]),
        (b"MOJ\x03\x01austin\x003.7.0\x00", ["MOJO", "mojo2austin"]),
        ("# austin: 3.7.0\n# mode: memory\nP1;T0:1 -4096", ["line 2", "memory", "--full"]),
    ],
)
def test_anything_else_is_refused_with_line_and_cause(convert, content, words):
    assert_refused(convert(content), *words)


@pytest.mark.parametrize(
    ("content", "limit"),
    [("a;" * 100_000 + "a 1", "100000 frames"), (f"a {2**63}\n" * 2, f"{2**53} samples")],
    ids=["depth", "count"],
)
def test_limits_are_named(convert, content, limit):
    result = convert(content)
    assert result.returncode == 1 and "line 1" in result.stderr and limit in result.stderr


def test_two_counts_on_every_line_are_pointed_out(convert):
    assert "two numbers" in convert("main;work 3 5\nmain 1 0\n").stderr
    assert lines_of(convert("main;step 3 5\nmain 1\n")) == ["main 1", "main;step 3 5"]


def test_root_that_looks_like_a_comment_survives(convert):
    once = convert(";#root;leaf 2").stdout
    assert lines_of(convert(once)) == [r"\x23root;leaf 2"]
