"""Windows of the agent's folder, in `report`, `convert` and `diff`."""

import calendar
import gzip
import json
import os
import re
import shutil
import tarfile
import time
from collections import Counter

import pytest

from browsing import browse, firefox_in_matrix
from driving import assert_refused, needs_root, run
from harness.host import Interval
from harness.html_report import read_report, stacks_of
from harness.intervals import python_stack, stem_of, write_interval
from harness.pprof import Profile, field
from harness.process import ROOT
from harness.stacks import count_with, parse_collapsed
from hosting import RATE, burn, burner

SHOP, MAILER = ("shop.py", "web", "shop-1"), ("mailer.py",)
# 23:00 in Berlin, on the night on which its clocks go back from 03:00 to 02:00.
START = calendar.timegm((2025, 10, 25, 21, 0, 0))
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
EXTENSIONS = [".pitviper", ".pb.gz", ".html", ".col"]


def pitviper(*arguments, zone="UTC0"):
    return run(*arguments, env={**os.environ, "TZ": zone})


def succeed(*arguments, **options):
    result = pitviper(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def write_minutes(folder, minutes, start=START, **options):
    """Each has a function that is named for it."""
    return [
        write_interval(
            folder, start + 60 * n + 0.4, 60, {(SHOP, python_stack(f"m{n}")): 11}, **options
        )
        for n in minutes
    ]


def minutes_in(*arguments, **options):
    text = succeed("convert", *arguments, "-f", "raw", **options).stdout
    found = re.findall(r";m(\d+) \(.*\) (\d+)$", text, re.M)
    assert {count for _, count in found} == {"11"}
    return sorted(int(minute) for minute, _ in found)


def stacks(*arguments):
    return parse_collapsed(succeed("convert", *arguments, "-f", "raw").stdout)


def span(first, end):
    return list(range(first, end))


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    write_minutes(folder, range(360))
    return folder


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], span(0, 360)),
        (["--since", "2025-10-25 23:50", "--until", "00:10"], span(50, 70)),
        (["--since", "23:50", "--until", "2025-10-26 00:10"], span(50, 70)),
        (["--until", "2025-10-26", "--since", "2025-10-25T21:58:30Z"], [58, 59]),
        (["--since", "2025-10-26 01:30", "--until", "03:30"], span(150, 330)),
        (["--since", "2025-10-26 02:50", "--until", "02:10"], span(230, 250)),
        (["--since", "2025-10-26 02:50 +01:00", "--until", "3am"], span(290, 300)),
        (["--since", f"@{START + 70}", "--until", f"@{START + 80}"], [1]),
        (["--from", 60, "--to", 180], [1, 2]),
        (["--since", "2025-10-26 04:00 +02:00", "--from", 3500], [358, 359]),
    ],
)
def test_window_has_the_intervals_that_it_touches(night, flags, expected):
    assert minutes_in(night, *flags, zone=BERLIN) == expected


def test_range_that_is_printed_gives_the_same_intervals_again(night):
    flags = "--since", "2025-10-26 02:50:30", "--until", "02:09:30"
    text = succeed("report", night, *flags, zone=BERLIN).stdout
    since, until = "2025-10-26 02:50:00 +02:00", "02:10:00 +01:00"
    assert f"220 samples in 1200.0 s, cpu mode, 11 Hz, bpf engine, on node1\n{since} to" in text
    assert f" to {until}, 20 intervals\n" in text
    assert "100.0%    0.02  shop.py in shop-1/web\n" in text
    assert minutes_in(night, "--since", since, "--until", until) == span(230, 250)


def test_ages_and_times_of_day_count_back_from_now(tmp_path):
    # Each end is half an hour from an interval's, so the test's own time makes no difference.
    now = int(time.time())
    for n in range(5):
        counts = {(SHOP, python_stack(f"m{n}")): 11}
        write_interval(tmp_path, now - 3600 * (5 - n), 3600, counts)
    assert minutes_in(tmp_path, "--since", "90m") == [3, 4]
    assert minutes_in(tmp_path, "--since", "3h30m", "--until", "5400s") == [1, 2, 3]
    in_nepal = time.strftime("%H:%M", time.gmtime(now - 9000 + 5 * 3600 + 45 * 60))
    assert minutes_in(tmp_path, "--until", in_nepal, zone="NPT-5:45") == [0, 1, 2]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--since 60", 2, ["--since", "90s"]),
        ("--since 5m --until 10m", 2, ["--since is not before --until"]),
        ("--since 1h --since 2h", 2, ["once"]),
        ("--from 14:03", 2, ["give --since"]),
        ("--since 5m", 1, ["no interval is in", "2025-10-25 21:01:00 to 2025-10-26 03:00:00 UTC"]),
        ("--from 21600", 1, ["no interval is in"]),
    ],
)
def test_window_that_cannot_be_served_is_refused(night, flags, status, words):
    assert_refused(pitviper("report", night, *flags.split()), *words, status=status)


def test_hour_of_a_week_opens_no_other_file(tmp_path):
    """Any other would be named as damaged."""
    hour = span(5000, 5060)
    for n in set(range(7 * 24 * 60)) - set(hour):
        (tmp_path / f"{stem_of(START + 60 * n + 60)}.col").touch()
    write_minutes(tmp_path, hour)
    flags = "--since", f"@{START + 60 * hour[0]}", "--until", f"@{START + 60 * hour[-1] + 60}"
    assert minutes_in(tmp_path, *flags) == hour
    assert succeed("report", tmp_path, *flags).stderr == ""
    longer = succeed("report", tmp_path, *flags[:3], f"@{START + 60 * hour[-1] + 61}")
    assert longer.stderr.count("it is empty") == 1


def test_interval_counts_once_however_it_is_reached(tmp_path):
    folder, backup = tmp_path / "profiles", tmp_path / "backup"
    first, _, last = write_minutes(folder, range(3))
    succeed("convert", last, "-o", last.with_suffix(".pitviper"))
    succeed("convert", last, "-o", last.with_suffix(".svg"))
    (folder / "last_profile.col").symlink_to(last.name)
    shutil.copytree(folder, backup)
    (tmp_path / "saved").hardlink_to(first)
    for inputs in (
        [folder, f"{folder}/.", last, folder / "last_profile.col"],
        [folder, backup, tmp_path / "saved"],
        sorted(folder.iterdir()),
    ):
        assert minutes_in(*inputs) == [0, 1, 2]
    assert minutes_in(*folder.glob("*.col"), "--from", 60) == [1, 2]


def test_hosts_are_lined_up_by_the_clock(tmp_path):
    write_minutes(tmp_path / "a", range(4))
    write_interval(tmp_path / "b", START + 90, 60, {(MAILER, python_stack("send")): 660})
    text = succeed("report", tmp_path / "a", tmp_path / "b").stdout
    assert "704 samples in 240.0 s, cpu mode, 11 Hz" in text
    assert " 0.25  mailer.py\n" in text


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("damage", ["cut", "empty", "zeros", "pipe"])
def test_damaged_file_is_named_and_the_rest_are_used(tmp_path, extension, damage):
    paths = write_minutes(tmp_path, range(3))
    path = paths[1].with_suffix(extension)
    if path != paths[1]:
        succeed("convert", paths[1], "-o", path)
    whole = path.read_bytes()
    path.unlink()
    if damage == "pipe":
        os.mkfifo(path)
    else:
        # A page's data is near its start.
        end = whole.index(b'"totals"') if extension == ".html" else len(whole) // 2
        path.write_bytes({"cut": whole[:end], "empty": b"", "zeros": bytes(99)}[damage])
    result = succeed("report", tmp_path)
    assert f"cannot read '{path}': " in result.stderr
    is_lost = path == paths[1]
    assert minutes_in(tmp_path) == ([0, 2] if is_lost else [0, 1, 2])
    assert ("1 gap of 60 s, 1 unreadable interval left out" in result.stdout) == is_lost


def test_col_file_that_has_lost_whole_lines_is_damaged(tmp_path):
    [path] = write_minutes(tmp_path, [0])
    path.write_text(path.read_text().splitlines()[0])
    result = pitviper("report", tmp_path)
    assert "it has 0 samples of 11" in result.stderr
    assert_refused(result, "no interval could be read")


def test_folder_as_people_keep_it_gives_the_same(tmp_path):
    zipped, renamed, windows, _ = write_minutes(tmp_path, range(4))
    zipped.with_suffix(".col.gz").write_bytes(gzip.compress(zipped.read_bytes()))
    zipped.unlink()
    renamed.rename(tmp_path / renamed.name.replace(":", "_"))
    windows.write_bytes(b"\xef\xbb\xbf" + windows.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "notes.txt").write_text("main 5\n")
    write_interval(tmp_path, START + 240.4, 60, {})
    result = succeed("report", tmp_path)
    assert ("44 samples in 300.0 s" in result.stdout, result.stderr) == (True, "")

    header = {"containers": [], "metadata": {"hostname": "node1"}}
    for n in range(30):
        (tmp_path / f"{stem_of(START - n)}.col").write_text(f"# {json.dumps(header)}\n0;;sh;f 1\n")
    assert minutes_in(tmp_path) == [0, 1, 2, 3]
    first, more = succeed("report", tmp_path).stderr.splitlines()
    assert "does not tell when" in first
    assert "29 more files" in more


def test_change_of_rate_is_refused_with_the_windows_that_work(tmp_path):
    write_minutes(tmp_path, range(2))
    write_minutes(tmp_path, range(3, 5), rate=99)
    result = pitviper("report", tmp_path, zone=BERLIN)
    assert_refused(result, "11 Hz to 99 Hz")
    until, since = re.findall("'(.*?)'", result.stderr)
    assert minutes_in(tmp_path, "--until", until) == [0, 1]
    assert minutes_in(tmp_path, "--since", since) == [3, 4]


def test_recording_takes_a_window_too():
    path = ROOT / "tests/data/version-2.pitviper"
    text = succeed("report", path).stdout
    assert succeed("report", path, "--since", "1971-01-01").stdout == text
    assert_refused(pitviper("report", path, "--until", "1971-01-01"), "it was sampled from")


@pytest.fixture
def deploy(tmp_path):
    """It falls in the minute from 21:10."""
    for n in range(16):
        counts = {"parse": 330, "query": 330 if n < 10 else 990, **({"boot": 9} if n == 10 else {})}
        by_source = {(SHOP, python_stack(name)): count for name, count in counts.items()}
        write_interval(tmp_path / "profiles", START + 60 * n, 60, by_source)
    return tmp_path / "profiles"


@pytest.mark.parametrize(
    ("flags", "before"),
    [
        ("--since 2025-10-25T21:10:30 --until 21:15:30", "21:05:00 to 21:10:00 UTC, 5 intervals"),
        ("--since 21:02 --since 2025-10-25T21:10:30", "21:02:00 to 21:10:00 UTC, 8 intervals"),
        ("--until 21:10:30 --since 2025-10-25T21:10:30", "21:00:00 to 21:10:00 UTC, 10 intervals"),
        ("--since 21:01 --until 21:03 --since 2025-10-25T21:11", "21:01:00 to 21:03:00 UTC, 2 int"),
    ],
)
def test_diff_compares_two_windows_as_if_they_were_equally_long(deploy, flags, before):
    text = succeed("diff", deploy, *flags.split(), "--by", "time", "-o", os.devnull).stdout
    assert f"A  {deploy}, 2025-10-25 {before}" in text
    assert f"B  {deploy}, 2025-10-25 21:11:00 to 21:16:00 UTC, 5 intervals:" in text
    assert ", +100.0%.\n" in text
    assert re.findall(r"\ds +(\w+) \(/srv", text) == ["query", "query"]
    assert "boot" not in text


def test_diff_needs_two_windows_that_are_apart(deploy):
    def diff(flags):
        return pitviper("diff", deploy, *flags.split(), "-o", os.devnull)

    assert_refused(diff(""), "give --since", status=2)
    assert_refused(diff("--since 3h --until 1h --since 2h"), "overlap", status=2)
    assert_refused(diff("--since 2025-10-25T21:10:30 --until 21:10:40"), "other window")


@pytest.fixture
def day(tmp_path):
    """The agent did not run from 21:40 to 22:00."""
    for n in (*range(40), *range(60, 100)):
        counts = {(SHOP, python_stack("serve")): 1320 if n < 60 else 330}
        counts |= {(MAILER, python_stack("send")): 165} if n >= 80 else {}
        write_interval(tmp_path / "profiles", START + 60 * n, 60, counts)
    succeed("convert", tmp_path / "profiles", "-o", tmp_path / "day.html")
    return tmp_path / "day.html"


def test_page_keeps_its_gaps_when_it_is_read_again(day):
    folder, again = day.with_name("profiles"), day.with_name("again.html")
    data = read_report(day)
    assert stacks_of(data) == stacks_of(data, "cells")
    assert data["coverage"]["bin"] == [*range(40), *range(60, 100)]
    for flags in [], ["--since", "2025-10-25 21:30", "--until", "22:30"], ["--from", 4200]:
        text = succeed("report", folder, *flags).stdout
        succeed("convert", day, *flags, "-o", again)
        assert succeed("report", day, *flags).stdout == succeed("report", again).stdout == text
        data = read_report(again)
        assert set(data["cells"]["bin"]) == set(data["coverage"]["bin"])


@firefox_in_matrix
def test_timeline_shows_applications_and_gaps_by_the_clock(browser, day, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    browse(browser, "report_folder", day)


def check_formats_agree(folder, function):
    """With fewer and fewer of each interval's files. Gives the count of samples in the function."""
    lines = sum((Interval(path).lines for path in folder.glob("profile_*.col")), Counter())
    expected = sum(count for line, count in lines.items() if line.has(function))
    for extension in EXTENSIONS:
        found = stacks(folder)
        assert (sum(found.values()), count_with(found, function)) == (lines.total(), expected)
        paths = sorted(folder.glob(f"profile_*{extension}"))
        if extension != ".col":
            paths[0].unlink()
            result = succeed("report", folder)
            assert result.stderr == ""
            assert len(re.findall(rf"\d  {function} \(", result.stdout)) == 1
            for path in paths[1:]:
                path.unlink()
    return expected


def test_folder_of_the_first_release_opens_whole(tmp_path):
    """Two runs on two containers, of which the first had every --format."""
    with tarfile.open(ROOT / "tests/data/agent-folder-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / "profiles"
    text = succeed("report", folder).stdout
    assert "152 samples in 3.3 s, cpu mode, 99 Hz, bpf engine, on node1\n" in text
    assert "2026-12-31 05:16:20 to 05:16:24 UTC, 5 intervals, 1 gap of 0.45 s\nLost: 6 " in text
    assert "75.0%    0.35  burner.py in prod/shop-1/web\n" in text
    assert len(re.findall(r"%  __libc_start_call_main", text)) == 1
    assert check_formats_agree(folder, "spin") == 146
    assert sum(stacks(folder, "--process", "mailer-1").values()) == 38


@needs_root
def test_agents_own_folder_gives_each_sample_once(host, tmp_path, python):
    folder = tmp_path / "profiles"
    workers = [host.start(*burner(python, "worker", "on_request", "x")) for _ in range(2)]
    for worker in workers:
        worker.report()
        worker.find()
    agent = host.start_agent(folder, "-c", "-d", 1, "-f", RATE, "--format", "pprof,recording")
    while not list(folder.glob("profile_*.col")):
        for worker in workers:
            burn(worker, 0.1)
    burn(workers[0], 0.1)
    agent.stop()

    def owners(*flags):
        return {stack[0].name for stack in stacks(folder, "--focus", "^spin$", *flags)}

    assert owners() == owners("--process", workers[1].host_pid) == {"burner.py"}
    assert owners("-s") == {f'process {each.host_pid}:"burner.py"' for each in workers}
    assert stacks(folder, "--since", "1h") == stacks(folder)
    assert "pitviper record --mode wall" in succeed("report", folder, "--view", "stalls").stdout
    assert check_formats_agree(folder, "spin") > 0


def test_labels_choose_samples_and_traces_are_kept_only_for_programs(tmp_path):
    for n in range(3):
        profile = Profile("samples/count", "cpu/nanoseconds", period=("cpu/nanoseconds", 10**7))
        profile.function(1, "serve", "/srv/app.py", 1)
        profile.location(1, (1, 2))
        profile.sample([1], [4, 4 * 10**7], {})
        if n:
            profile.sample([1], [n, n * 10**7], {"request": "GET /a", "trace_id": f"trace-{n}"})
        times = field(9, (START + 60 * n) * 10**9) + field(10, 60 * 10**9)
        path = tmp_path / f"{stem_of(START + 60 * n + 60)}.pb.gz"
        path.write_bytes(gzip.compress(profile.encode() + times))
    for label, count in ("request=/a", 3), ("trace_id=trace-2", 2):
        result = succeed("report", tmp_path, "--label", label)
        assert (result.stdout.split()[0], result.stderr) == (str(count), "")
    notes = succeed("report", tmp_path, "--label", "route=a").stderr
    assert notes.count("no sample has the label 'route'; there are: request, trace_id") == 1
    assert "GET /a: 30 ms" in succeed("report", tmp_path, "--view", "requests").stdout
    assert "trace-2" in succeed("convert", tmp_path, "-f", "stacks").stdout
    assert "trace-2" not in succeed("convert", tmp_path, "-f", "html").stdout
