"""Filtering and merging, on recordings whose every sample is known."""

import gzip
import json
import os
import re
import subprocess
from collections import Counter

import pytest

from driving import assert_refused, run
from harness import recordings
from harness.process import PITVIPER
from harness.recordings import ACTIVE, CHARGED, HOLDS_GIL, SUSPENDED, Builder

RUNNING = ACTIVE | HOLDS_GIL
WORKING = "main:2;dot@libblas.so;[worker: libblas.so];gemm@libblas.so"


def shop(**options):
    """One second of 250 samples."""
    builder = Builder(**options)
    parent = builder.process(10, "python shop.py", container_name="web", from_the_future="x")
    child = builder.process(20, "python mailer.py", parent)
    main, pool = builder.thread(parent, 10, "MainThread"), builder.thread(parent, 11, "blas(1)")
    mailer = builder.thread(child, 20, "sender")
    waiting = (mailer, "send:7;read@libc.so;vfs_read@kernel", 0)
    builder.run(30, (main, "main:1;parse:3", RUNNING), waiting)
    builder.run(20, (main, "main:1;parse:4", RUNNING), (mailer, "[task];send:8", SUSPENDED))
    builder.run(
        50, (main, "main:2;dot@libblas.so", ACTIVE), (pool, WORKING, ACTIVE | CHARGED), waiting
    )
    return builder


def totals(*counts):
    builder = Builder()
    thread = builder.thread(builder.process(10, "app"), 10, "MainThread")
    for line, count in enumerate(counts, 1):
        builder.add(recordings.TOTAL, thread, builder.stack(f"main:1;step:{line}"), 0, 0, count, 0)
    return builder


@pytest.fixture
def save(tmp_path):
    def save(builder, **options):
        path = tmp_path / f"input{len(os.listdir(tmp_path))}.any"
        path.write_bytes(builder.finish(**options))
        return path

    return save


def convert(*arguments, **options):
    result = run("convert", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def stacks(*arguments, **options):
    """With bare names."""
    counts = Counter()
    for line in convert(*arguments, "-f", "raw", **options).splitlines():
        frames, count = line.rsplit(" ", 1)
        counts[re.sub(r" \([\w./:]+\)", "", frames)] += int(count)
    return counts


def stats(*arguments):
    return json.loads(convert(*arguments, "-f", "raw", "-o", os.devnull, "--stats", "-"))


PARSE, DOT, TASK = {"main;parse": 50}, {"main;dot": 50}, {"[task];send": 20}
GEMM, READ = {"main;dot;[worker: libblas.so];gemm": 50}, {"send;read;vfs_read": 80}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], PARSE | DOT | GEMM | READ | TASK),
        (["--to", 0.3], {"main;parse": 30, "send;read;vfs_read": 30}),
        (["--from", 0.45, "--to", 0.5], {"main;parse": 5, "[task];send": 5}),
        (["--from", 7], {}),
        (["--process", 20], READ | TASK),
        (["--process", "mailer"], READ | TASK),
        (["--process", "^web$"], PARSE | DOT | GEMM),
        (["--thread", 1], {}),
        (["--thread", 11, "--thread", "Main"], PARSE | DOT | GEMM),
        (["--thread", "blas(1)"], GEMM),
        (["--mode", "cpu"], PARSE | DOT | GEMM),
        (["--mode", "gil"], PARSE),
        (["--focus", "^(parse|read)$"], PARSE | READ),
        (["--focus", "libblas", "--ignore", "gemm"], DOT),
        (["--focus", "[task]"], TASK),
        (["--ignore", "/srv/"], {}),
        (["--hide-native", "--focus", "vfs_read"], {"send": 80}),
        (["--no-attribution", "--focus", "dot"], DOT),
        (["--no-attribution", "--thread", 11], {"[native thread: blas(1)];gemm": 50}),
        (["--no-attribution", "--thread", 11, "--hide-native"], {"[native thread: blas(1)]": 50}),
    ],
    ids=lambda value: " ".join(map(str, value)) if isinstance(value, list) else "",
)
def test_filter_keeps_just_these_samples_also_through_a_new_recording(save, flags, expected):
    path = save(shop())
    assert stacks(path, *flags) == expected
    convert(path, *flags, "-f", "recording", "-o", path)
    assert stacks(path) == expected


def test_view_is_chosen_when_reading(save):
    arguments = [save(shop()), "-f", "raw", "--focus", "parse"]
    assert convert(*arguments).count("\n") == 2
    assert convert(*arguments, "-F") == "main (app.py:1);parse (app.py:1) 50\n"
    assert convert(*arguments, "-st", "--nolineno", "--full-filenames") == (
        'process 10:"python shop.py";thread (10): MainThread;'
        "main (/srv/app.py);parse (/srv/app.py) 50\n"
    )


def total_in(name, path):
    if name == "flamegraph":
        return int(re.search(r"<title>all \((\d+) samples", path.read_text())[1])
    if name == "speedscope":
        profiles = json.loads(path.read_text())["profiles"]
        assert all(len(each["samples"]) == len(each["weights"]) for each in profiles)
        return round(100 * sum(sum(each["weights"]) for each in profiles))
    if name == "chrometrace":
        depths, busy = Counter(), 0
        for event in json.loads(path.read_text()):
            step = {"B": 1, "E": -1, "M": 0}[event["ph"]]
            depths[event["tid"]] += step
            if depths[event["tid"]] == (step == 1):
                busy -= step * event["ts"]
        return busy / 10000
    return sum(stacks(path).values())


@pytest.mark.parametrize(
    "name", ["flamegraph", "speedscope", "chrometrace", "raw", "pprof", "recording"]
)
def test_every_format_has_the_same_total_with_times_and_without(save, name, tmp_path):
    timed, untimed, output = save(shop()), save(totals(7, 1000)), tmp_path / "out"
    for inputs, total in ([timed], 250), ([timed, save(shop())], 500), ([timed, untimed], 1257):
        result = run("convert", *inputs, "-f", name, "-o", output)
        assert f"wrote {total} samples" in result.stderr
        assert total_in(name, output) == total
        shows_order = name in ("speedscope", "chrometrace")
        assert ("no times" in result.stderr) == (shows_order and untimed in inputs)


def test_inputs_are_laid_end_to_end(save):
    paths = save(shop()), save(shop())
    merged = stats(*paths)
    assert (merged["duration_seconds"], merged["ticks"], merged["achieved_rate"]) == (2, 200, 100)
    span = ["--from", 0.9, "--to", 1.2]
    assert stacks(*paths, *span, "--thread", 10) == {"main;dot": 10, "main;parse": 20}
    clipped = stats(*paths, *span)
    assert (clipped["duration_seconds"], clipped["ticks"]) == (0.3, 30)


def test_file_counts_once_however_it_is_named(save, tmp_path):
    path, other = save(shop()), save(shop())
    soft, hard = tmp_path / "soft", tmp_path / "hard"
    soft.symlink_to(path.name)
    hard.hardlink_to(path)
    assert stats(soft, path, path, hard, other) == stats(path, other)
    assert stats(path, other)["samples"] == 2 * stats(path)["samples"]
    assert f"'{soft}' repeats '{path}', and is left out\n" in run("report", soft, path).stderr


def test_counts_that_mean_different_things_are_not_added(save):
    wall, cpu, fast = save(shop()), save(shop(mode="cpu")), save(shop(rate=200))
    assert_refused(run("convert", wall, fast, "-f", "raw"), str(fast), "200 Hz", "100 Hz")
    assert_refused(run("convert", wall, cpu, "-f", "raw"), str(cpu), "--mode")
    assert stats(wall, cpu, "--mode", "cpu")["mode"] == "cpu"


def test_filter_that_the_input_cannot_serve_is_refused(save):
    gil, untimed = save(shop(mode="gil")), save(totals(5))
    assert_refused(run("convert", gil, "-f", "raw", "--mode", "cpu"), "gil", "--mode wall")
    assert_refused(run("convert", untimed, "-f", "raw", "--to", 1), "no times")
    assert_refused(run("convert", untimed, "-f", "raw", "--mode", "cpu"), "which threads ran")


def test_gzip_and_standard_input_give_the_same(save):
    path = save(shop())
    expected = stacks(path)
    path.write_bytes(gzip.compress(path.read_bytes()))
    with path.open() as file:
        assert stacks("-", stdin=file) == stacks(path) == expected


def test_records_and_fields_of_a_later_pitviper_are_skipped(save):
    later = shop(extra=(1, 2**60))
    later.add(99, b"anything")
    later.add(recordings.LOSS, b"from_the_future", 1)
    path = save(later)
    assert stacks(path, "-st") == stacks(save(shop()), "-st")
    assert "losses of a kind" in run("convert", path, "-f", "raw").stderr


def test_newer_version_is_refused_by_name(save):
    result = run("convert", save(shop(), version=3), "-f", "raw")
    assert_refused(result, "version 3", "newer pitviper")


def test_counts_are_exact_up_to_the_limit_and_never_wrap(save):
    largest = save(totals(2**53 - 1, 1))
    assert stats(largest)["samples"] == 2**53
    for inputs in [largest, save(totals(1))], [save(totals(2**63, 2**63, 5))]:
        result = run("convert", *inputs, "-f", "raw")
        assert (result.returncode, result.stdout) == (1, "")
        assert f"limit of {2**53} samples" in result.stderr


def test_failure_leaves_the_old_output(save, tmp_path):
    output = tmp_path / "out.svg"
    output.write_text("old")
    for bad in tmp_path / "missing", tmp_path:
        result = run("convert", save(shop()), bad, "-o", output)
        assert result.returncode == 1
        assert f"cannot read '{bad}'" in result.stderr
    assert output.read_text() == "old"


def test_reader_that_has_seen_enough_is_no_failure(save):
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([PITVIPER, "convert", save(shop()), "-f", "raw"], stdout=writer, check=True)
    os.close(writer)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("-f raw", "files"),
        ("x", "--output"),
        ("x -o picture.png", "--format"),
        ("x -f raw --from 2 --to 1", "--from"),
        ("x -f raw --to 0", "--to"),
        ("x -f raw --from soon", "--from"),
        ("x -f raw --focus (", "--focus"),
        ("x -f raw --mode idle", "--mode"),
    ],
)
def test_usage_error_names_the_flag(arguments, named):
    assert_refused(run("convert", *arguments.split()), named, status=2)
