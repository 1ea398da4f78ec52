"""Files of other profilers: what their numbers mean, and the names of those that are not read."""

import cProfile
import gzip
import io
import json
import lzma
import zipfile

import pytest

from driving import assert_refused, run
from harness.pprof import Profile
from harness.process import ROOT
from harness.recordings import ACTIVE, Builder

RECORDING = ROOT / "tests/data/version-2.pitviper"


@pytest.fixture
def given(tmp_path):
    """Runs a command on files with these contents."""

    def command(name, *contents, flags=()):
        paths = [tmp_path / str(number) for number in range(len(contents))]
        for path, content in zip(paths, contents):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        usual = {"convert": ["-f", "raw"], "diff": ["-o", "/dev/null"], "report": []}[name]
        return run(name, *paths, *usual, *flags)

    return command


def collapsed(*counts):
    return "".join(f"main;f{number} {count}\n" for number, count in enumerate(counts))


@pytest.mark.parametrize(
    ("counts", "facts"),
    [
        ((31 * 10101010, 21 * 10101010), "52 samples, 99 Hz"),
        ((62 * 10101010, 42 * 10101010), "104 samples, 99 Hz"),
        ((40 * 10101010,), "40 samples, 99 Hz"),
        ((31 * 250000, 22 * 250000), "53 samples, 4000 Hz"),
        ((310 * 100003, 211 * 100003), "521 samples\n"),
        ((700, 300), "1000 samples\n"),
        ((3000000, 1000000), "4000000 samples\n"),
        ((50000001, 10000000), "60000001 samples\n"),
        ((3131313107, 2121212100), "an unknown number of samples"),
    ],
)
def test_collapsed_counts_are_samples_periods_or_weights(given, counts, facts):
    assert given("report", collapsed(*counts)).stdout.startswith(facts)


def test_periods_have_the_noise_of_their_samples(given):
    before, after = (collapsed(n * 10101010, (52 - n) * 10101010) for n in (31, 21))
    result = given("diff", before, after, flags=["--fail-above", 5])
    assert result.returncode == 0 and "noise could explain the excess" in result.stdout


def test_weights_stay_weights_in_other_formats(given, tmp_path):
    text = collapsed(3131313107, 2121212100)
    (tmp_path / "weights.txt").write_text(text)
    for name in ("w.html", "w.pb.gz", "w.pitviper", "w.json"):
        assert run("convert", "weights.txt", "-o", name, cwd=tmp_path).returncode == 0
        assert run("convert", tmp_path / name, "-f", "raw").stdout == text
        assert "an unknown number of samples" in run("report", tmp_path / name).stdout


def test_stacks_of_pythons_sampler_have_threads_files_and_lines(given):
    text = (
        "tid:71;<frozen runpy>:_run_code:87;<native>;burn.py:K.main:11;<GC> 700\n"
        "tid:72;burn.py:mix:-1;<native> 300\n"
    )
    assert given("convert", text, flags=["-t", "--hide-native"]).stdout == (
        "thread (71);_run_code (<frozen runpy>:87);K.main (burn.py:11);[gc] 700\n"
        "thread (72);mix (burn.py) 300\n"
    )


def pprof(types, first, second, default=None, period=None):
    profile = Profile(*types.split(), period=period, default=default)
    for number, (name, values) in enumerate({"f": first, "g": second}.items(), 1):
        profile.function(number, name, "")
        profile.location(number, (number, 0))
        profile.sample([number], values)
    return profile.encode()


@pytest.mark.parametrize(
    ("types", "first", "second", "default", "flags", "expected"),
    [
        ("exception/count wall/nanoseconds", [0, 70], [0, 30], None, [], (70, 30)),
        ("samples/count wall/nanoseconds", [0, 70], [0, 30], "samples", [], (70, 30)),
        ("locks/count delay/nanoseconds size/bytes", [1, 70, 5], [9, 30, 5], None, [], (70, 30)),
        ("objects/count space/bytes", [1, 70], [9, 30], None, [], (70, 30)),
        ("objects/count space/bytes", [1, 70], [9, 30], "objects", [], (1, 9)),
        ("samples/count space/bytes", [1, 70], [9, 30], None, [], (1, 9)),
        ("samples/count space/bytes", [1, 70], [9, 30], "space", [], (70, 30)),
        ("samples/count space/bytes", [1, 70], [9, 30], "space", ["--value", "samples"], (1, 9)),
        ("samples/count cpu/microseconds", [1, 50], [9, 450], "cpu", [], (1, 9)),
    ],
)
def test_pprof_shows_its_main_value(given, types, first, second, default, flags, expected):
    file = pprof(types, first, second, default, period=("RealTime/nanoseconds", 1))
    assert given("convert", file, flags=flags).stdout == "f {}\ng {}\n".format(*expected)


def speedscope(unit="seconds", name="main", **members):
    frames = [{"name": "main", "file": "/srv/é.py", "line": 3, "col": None}, {"name": "work"}]
    frames += [{"name": 'process 7:"app"', "file": ""}, {"name": "thread (0x7F00AA000000)"}]
    kind = "evented" if "events" in members else "sampled"
    profile = {"type": kind, "name": name, "unit": unit, "startValue": 0, **members}
    return json.dumps({"profiles": [profile], "shared": {"frames": frames}}, indent=1)


def events(*steps):
    return [{"type": kind, "frame": frame, "at": at} for kind, frame, at in steps]


def test_speedscope_samples_have_their_rate_and_thread(given):
    name = 'Process 7 Thread 0x7F00AA000000 "a "b""'
    file = speedscope(
        name=name, samples=[[2, 3, 0], [2, 3, 0, 1], [0, 1]], weights=[1 / 99, 1 / 99, 3 / 99]
    )
    assert "5 samples, 99 Hz" in given("report", file).stdout
    root = 'process 7:"app";thread (0x7F00AA000000): a "b";main (/srv/é.py:3)'
    assert given("convert", file, flags=["-t", "-s"]).stdout == f"{root} 1\n{root};work 4\n"


def test_round_totals_are_not_taken_for_samples(given):
    a, b = (speedscope(samples=[[0], [1], [0, 1]], weights=[0.5, 0.5, t]) for t in (1.5, 10))
    assert given("diff", a, b, flags=["--by", "time", "--fail-above", 5]).returncode == 3


def test_samples_are_compared_with_amounts_of_the_same_time(given):
    types, period = "samples/count cpu/nanoseconds", ("cpu/nanoseconds", 10**7)
    amounts = pprof(types, [0, 7 * 10**8 + 1], [0, 3 * 10**8], None, period=("cpu/nanoseconds", 1))
    samples = pprof(types, [70, 7 * 10**8], [130, 13 * 10**8], None, period=period)
    for flags in [], ["--value", "cpu"]:
        assert "cpu: 1.00 s to 2.00 s" in given("diff", amounts, samples, flags=flags).stdout
    assert_refused(given("diff", amounts, samples, flags=["--value", "samples"]), "does not tell")
    totals = speedscope(samples=[[0], [1]], weights=[0.25, 0.75])
    ticks = speedscope(samples=[[0], [1]] * 100, weights=[0.01] * 200)
    assert "time: 1.00 s to 2.00 s" in given("diff", totals, ticks).stdout


@pytest.mark.parametrize(
    ("event", "periods", "expected"),
    [
        ("cycles", (1, 1, 10, 9000000), "f 12\ng 9000000\n"),
        ("cycles", (900, 1000, 1100, 1050), "f 3\ng 1\n"),
        ("cpu-clock", (10**6, 10**6, 10**6, 9 * 10**6), "f 3\ng 9\n"),
    ],
)
def test_unequal_periods_of_perf_are_weighed(given, event, periods, expected):
    text = "".join(
        f"app 7 25.{i}: {period} {event}: 5562 {name}+0xd9 (/bin/app)\n"
        for i, (name, period) in enumerate(zip("fffg", periods))
    )
    assert given("convert", text).stdout.replace(" (app)", "") == expected


@pytest.mark.parametrize(
    ("file", "facts", "amounts"),
    [
        (speedscope("none", samples=[[0], [0, 1]], weights=[2, 4]), "6 samples", (2, 4)),
        (speedscope("bytes", samples=[[0], [0, 1]], weights=[2, 4]), "unknown number", (2, 4)),
        (
            speedscope(samples=[[0], [0, 1]], weights=[0.2, 0.4]),
            "600.00 ms",
            (2 * 10**8, 4 * 10**8),
        ),
        (
            speedscope(
                "microseconds", events=events(("O", 0, 5), ("O", 1, 6), ("C", 1, 8.5), ("C", 0, 9))
            ),
            "unknown number",
            (1500, 2500),
        ),
    ],
    ids=["counts", "bytes", "totals", "events"],
)
def test_speedscope_amounts_are_samples_only_where_that_is_known(given, file, facts, amounts):
    assert facts in given("report", file).stdout
    assert (
        tuple(int(line.split()[-1]) for line in given("convert", file).stdout.splitlines())
        == amounts
    )


def test_own_speedscope_file_gives_the_stacks_back(given):
    builder = Builder(rate=250)
    thread = builder.thread(builder.process(7, "app"), 8, "pool")
    builder.run(30, (thread, "main:1;work:2", ACTIVE))
    builder.run(10, (thread, "main:1;deflate@libz.so", ACTIVE))
    written = given("convert", builder.finish(), flags=["-f", "speedscope", "-t"]).stdout
    assert "40 samples, 250 Hz" in given("report", written).stdout
    root = "thread (8): pool;main (/srv/app.py:1)"
    assert given("convert", written, flags=["-t"]).stdout == (
        f"{root};deflate (libz.so) 10\n{root};work (/srv/app.py:2) 30\n"
    )


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (speedscope(samples=[[4]], weights=[1]), "a frame that it does not have"),
        (speedscope(samples=[[0], [1]], weights=[1]), "missing"),
        (speedscope(samples=[[0]], weights=[1, 1]), "more weights"),
        (speedscope(samples=[[0]], weights=[1])[:-9], "cut short"),
        (speedscope(events=events(("O", 0, 1), ("C", 1, 2))), "closes a frame"),
        (speedscope(events=events(("O", 0, 2), ("C", 0, 1))), "order of time"),
    ],
    ids=range(6),
)
def test_damaged_speedscope_file_is_refused(given, file, words):
    assert_refused(given("report", file), "speedscope", words)


PERF = """\
pool 1 7/8 [001] 25.000000:   10101010 cpu-clock:ppp:
\tffffffff81000010 do_read+0x1 ([kernel.kallsyms])
\t          1f0e09 K::f(int, char)+0xd9 (/lib/libz.so (deleted))
  z.c:12
\t            7f10 py::K.main:/srv/app.py+0x6 (/tmp/perf-7.map)

pool 1 7/8 [001] 25.500000:          1 page-faults:
\t            1234 touch+0x1 (/bin/app)

pool 1 7/8 [000] 26.000000:   10101010 cpu-clock:ppp:
\t            1234 [unknown] (/bin/app)
"""


def test_perf_script_gives_stacks_times_and_the_rate(given):
    first = "K.main (/srv/app.py);K::f(int, char) (libz.so);do_read (kernel) 1\n"
    result = given("convert", PERF, flags=["-t", "--to", 0.9])
    assert result.stdout == f"thread (8): pool 1;{first}"
    assert "1 samples of others" in result.stderr
    assert given("convert", PERF, flags=["--from", 0.9]).stdout == "app+0x1234 1\n"
    assert "2 samples in 1.0 s, cpu mode, 99 Hz" in given("report", PERF).stdout


@pytest.mark.parametrize(
    "name",
    ["job 7 25.1: step: 5562 f", "<!DOCTYPE html>", "<!-- saved from", '{"shared": {', "PERFILE2"],
)
def test_collapsed_stack_may_start_like_another_format(given, name):
    text = f"{name};g 3\n"
    assert given("convert", text).stdout == given("convert", f"# a comment\n{text}").stdout == text


def test_line_ends_and_marks_make_no_difference(given):
    samples = speedscope(samples=[[0], [0.0, 1.0]], weights=[0.01, 0.01])
    for text in (PERF, samples):
        expected = given("convert", text).stdout
        assert expected.count("\n") == 2
        for variant in ("\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r")):
            assert given("convert", variant).stdout == expected


def test_perf_script_without_call_chains_keeps_periods_as_a_value(given):
    text = (
        "     app 7 25.1:   3 cpu_core/cycles/u:   5562 free+0xd9 (/bin/app)\n"
        "     app 7 25.2: 900 cpu_atom/cycles/u:   5569 free+0xe0 (/bin/app)\n"
    )
    assert given("convert", text).stdout == "free (app) 2\n"
    assert given("convert", text, flags=["--value", "cycles"]).stdout == "free (app) 903\n"
    assert_refused(given("report", "app 7\n\t          1f0e09 free\n"), "perf script", "without -F")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"PERFILE2h" + bytes(40), "perf.data"),
        (b"FLR\0\0\2" + bytes(40), "JFR"),
        (b"memray\0\x0b" + bytes(40), "Memray"),
        (lzma.compress(b"main 1\n"), "xz"),
        (b"version: 1\ncreator: x\nevents: Ir\nfn=main\n1 20\n", "callgrind"),
        (gzip.compress(b'{"traceEvents": []}'), "Chrome trace"),
        (b'{"nodes":[{"id":1,"callFrame":{}}]}', ".cpuprofile"),
        (b'{\n "elapsed_time_sec": 1\n}', "Scalene"),
        (b'{"frame_records": []}', "pyinstrument"),
        (b'[\n {"pid": 1, "owns_gil": false}]', "dump"),
        (b'{"other": 1}', "JSON, but not"),
        (b"From: <Saved by Blink>\r\nMIME-Version: 1.0\r\n", "MHTML"),
        (speedscope(samples=[], weights=[]).encode("utf-16"), "UTF-16"),
        (b"[gc];f 1\n{g} x\n", "line 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_known_format_is_refused_by_name(given, content, name):
    assert_refused(given("report", content), name)


def test_files_that_real_writers_made_are_refused_by_name(given, tmp_path):
    for kind, name in (("flamegraph", "SVG"), ("chrometrace", "Chrome"), ("stacks", "--stats")):
        assert_refused(given("report", run("convert", RECORDING, "-f", kind).stdout), name)
    cProfile.runctx("sorted([1])", {}, {}, str(tmp_path / "calls"))
    assert_refused(run("report", tmp_path / "calls"), "cProfile")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("a.txt", "main 1\n")
    assert_refused(given("report", archive.getvalue()), "zip")
