"""`report`, `convert` and `diff` read HTML reports."""

import json
import re
import subprocess

import pytest

from driving import assert_refused, run
from harness.html_report import read_report, sources_of
from harness.process import ROOT
from harness.recordings import ACTIVE, Builder

DATA = ROOT / "tests/data"
RECORDING = DATA / "version-2.pitviper"


def output(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def page_of(recording, path, *flags):
    output("convert", recording, "-o", path, *flags)
    return path


@pytest.fixture
def page(tmp_path):
    return page_of(RECORDING, tmp_path / "page.html")


def with_data(page, change):
    data = read_report(page)
    change(data)
    text = json.dumps(data, indent=1).replace("<", "\\u003c")
    page.write_text(re.sub(r'(?s)(?<=json">).*?(?=</script>)', lambda _: text, page.read_text()))
    return page


@pytest.mark.parametrize("written_with", [[], ["--full-filenames", "-t"]])
def test_page_gives_what_its_recording_gives(tmp_path, written_with):
    page = page_of(RECORDING, tmp_path / "page.html", *written_with)
    for command, *flags in (
        ["report"],
        ["report", "--view", "lines"],
        ["report", "--view", "tree", "-t", "-s", "--limit", "all"],
        ["report", "--value", "memory_growth"],
        ["report", "--mode", "cpu", "--hide-native"],
        ["convert", "-f", "raw", "-t", "-s"],
        ["convert", "-f", "raw", "--full-filenames", "-F", "--no-attribution"],
        ["convert", "-f", "flamegraph"],
    ):
        assert output(command, page, *flags) == output(command, RECORDING, *flags)


def test_page_is_no_change_from_its_recording(page):
    result = run("diff", RECORDING, page, "--fail-above", 0, "-o", "/dev/null")
    assert "nothing rose" in result.stdout and "No function has changed" in result.stdout


def test_timeline_and_ancestors_are_kept(tmp_path):
    builder = Builder()
    worker = builder.process(9, "worker", parent=builder.process(8, "shell"))
    thread = builder.thread(worker, 9, "main")
    builder.run(100, (thread, "main:1;early:2", ACTIVE))
    builder.run(200, (thread, "main:1;late@/lib/libz.so", ACTIVE))
    (tmp_path / "run.pitviper").write_bytes(builder.finish())
    page = page_of(tmp_path / "run.pitviper", tmp_path / "page.html")
    again = page_of(page, tmp_path / "again.html")
    assert read_report(again) == read_report(page)
    root = 'process 8:"shell";process 9:"worker";main (app.py:1)'
    assert output("convert", again, "-f", "raw", "-s", "--from", 0.7, "--to", 1.5) == (
        f"{root};early (app.py:2) 30\n{root};late (libz.so) 50\n"
    )
    assert "steps of 0.01 s" in run("report", page, "--from", 0.705).stderr
    assert "no times" in run("convert", page, "-f", "chrometrace").stderr


def test_no_source_leaves_none_in_the_page(page, tmp_path):
    sources = sources_of(read_report(page))
    assert any(sources.values())
    for given in (RECORDING, page):
        bare = page_of(given, tmp_path / "bare.html", "--no-source")
        expected = read_report(page)
        for file in expected["files"]:
            file.pop("text", None)
        assert read_report(bare)["files"] == expected["files"]
        assert not sources_of(read_report(page_of(bare, tmp_path / "again.html")))


def test_page_of_the_first_release_gives_what_its_recording_gives():
    for flags in ([], ["--value", "memory_growth"], ["--hide-native"], ["--view", "lines"]):
        page, recording = (
            output("report", DATA / f"version-1.{kind}", *flags) for kind in ("html", "pitviper")
        )
        assert page == recording != ""


def test_members_that_are_not_known_are_skipped(page):
    def extend(data):
        for part in (data, data["run"], data["totals"], *data["functions"], *data["threads"]):
            part["later"] = {"name": [1, "]}"]}

    assert output("report", with_data(page, extend)) == output("report", RECORDING)


def test_page_that_a_browser_serialised_is_read(page, tmp_path):
    flags = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/browser", "--dump-dom"]
    try:
        saved = subprocess.run(["chromium", *flags, page.as_uri()], capture_output=True, check=True)
    except FileNotFoundError:
        pytest.skip("needs chromium")
    assert saved.stdout != page.read_bytes()
    page.write_bytes(saved.stdout)
    assert output("report", page) == output("report", RECORDING)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data.update(version=99), "newer pitviper"),
        (lambda data: data["totals"]["count"].pop(), "counts"),
        (lambda data: data.pop("totals"), "counts"),
        (lambda data: data["stacks"]["depth"].append(5000), "stacks"),
        (lambda data: data["processes"][0].update(parent=data["processes"][0]["id"]), "processes"),
    ],
)
def test_damaged_data_is_refused(page, change, words):
    assert_refused(run("report", with_data(page, change)), words)


def test_page_without_its_data_says_so(page):
    whole = page.read_bytes()
    start = whole.index(b'<script id="profile"')
    for text, words in (
        (whole[:start], "without its data"),
        (whole[: start + 500], "cut short"),
        (b"<!DOCTYPE html>\n<html></html>\n", "not a report of pitviper's"),
    ):
        page.write_bytes(text)
        assert_refused(run("report", page), words)
