"""`diff`, on exact inputs and on recordings of known shares."""

import re
from xml.etree import ElementTree

import pytest

from browsing import browse, firefox_in_matrix
from driving import assert_refused, assert_share, run, scene

SVG = "{http://www.w3.org/2000/svg}"
ROW = re.compile(r" *(\S+) +(\S+) +([+-]\S+(?: points)?) +(\S+(?: points)?) ([~ ]) (.*)")

PROGRAM = """
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def parse(): burn({parse})
def render(): burn({render})
for _ in range(10): parse(); render()
"""


@pytest.fixture
def diff(tmp_path):
    """Takes each profile as a path, or as the counts of its stacks."""

    def as_path(name, profile):
        if not isinstance(profile, dict):
            return profile
        (tmp_path / name).write_text("".join(f"{stack} {n}\n" for stack, n in profile.items()))
        return name

    def compare(before, after, *flags):
        paths = as_path("a.txt", before), as_path("b.txt", after)
        return run("diff", *paths, "-o", "diff.svg", *flags, cwd=tmp_path)

    return compare


def table(result, scope):
    """A, B, the change and the mark of noise, by function, in their order."""
    (part,) = [p for p in result.stdout.split("\n\n") if re.match(rf".* noise +{scope} ", p)]
    rows = filter(None, map(ROW.fullmatch, part.splitlines()))
    return {row[6]: (row[1], row[2], row[3], row[5].strip()) for row in rows}


def boxes(svg):
    """The title's counts, the width and the colour, by label."""
    found = {}
    for group in ElementTree.fromstring(svg).iterfind(f"{SVG}g/{SVG}g"):
        label, counts = group.find(f"{SVG}title").text.rsplit(" (", 1)
        rect = group.find(f"{SVG}rect")
        found[label] = counts[:-1], float(rect.get("width")), bytes.fromhex(rect.get("fill")[1:])
    return found


def test_changes_are_normalised_ranked_and_marked(diff, tmp_path):
    before = {"main;slower": 2000, "main;old": 3000, "main;steady": 4990, "main;rare": 10}
    after = {"main;slower": 8000, "main;fresh": 2000, "main;steady": 9976, "main;rare": 24}
    result = diff(before, after)
    assert result.returncode == 0, result.stderr
    assert list(table(result, "own").items())[:3] == [
        ("old  [gone]", ("30.0%", "0.0%", "-30.0 points", "")),
        ("slower", ("20.0%", "40.0%", "+20.0 points", "")),
        ("fresh  [new]", ("0.0%", "10.0%", "+10.0 points", "")),
    ]
    assert table(result, "own")["rare"][3] == "~"
    assert "main" not in table(result, "total")

    graph = boxes((tmp_path / "diff.svg").read_bytes())
    assert graph["old"][0] == "3000 → 0 samples, gone -30.0 points"
    assert graph["old"][1] / graph["all"][1] == pytest.approx(0.15, abs=0.002)
    assert graph["steady"][0].endswith("within noise")
    warmth = {label: colour[0] - colour[2] for label, (_, _, colour) in graph.items()}
    assert warmth["old"] < -100 < warmth["steady"] == warmth["all"] < 100 < warmth["slower"]


def test_lines_that_moved_are_no_change_unless_lines_are_compared(diff):
    before, after = {"f (app.py:10)": 500}, {"f (app.py:14)": 500}
    assert table(diff(before, after), "own") == {}
    assert set(table(diff(before, after, "--lines"), "own")) == {
        "f (app.py:10)  [gone]",
        "f (app.py:14)  [new]",
    }


@pytest.mark.parametrize(
    ("before", "after", "flags", "status", "words"),
    [
        ({"f": 2000, "g": 8000}, {"f": 3000, "g": 7000}, [], 3, "Failed"),
        ({"f": 2000, "g": 8000}, {"f": 2400, "g": 7600}, [], 0, "nothing rose"),
        ({"f": 20, "g": 80}, {"f": 30, "g": 70}, [], 0, "noise could explain the excess"),
        ({"f": 5000}, {"wrapper;f": 5000}, [], 0, "nothing rose"),
        ({"f": 5000, "g": 5000}, {"f": 7500, "g": 7500}, [], 0, "use --by time"),
        ({"f": 5000, "g": 5000}, {"f": 7500, "g": 7500}, ["--by", "time"], 3, "the whole program"),
        ({"f": 5000, "g": 5000}, {"f": 5000, "g": 1000}, ["--by", "time"], 0, "nothing rose"),
        ({"f": 2000, "g": 8000}, {"f": 3000, "g": 7000}, ["--ignore", "g"], 0, "nothing rose"),
    ],
)
def test_limit_fails_only_on_a_rise_beyond_noise(diff, before, after, flags, status, words):
    result = diff(before, after, "--fail-above", 5, *flags)
    assert result.returncode == status, result.stderr
    assert words in result.stdout


def test_hostile_names_stay_text(diff, tmp_path):
    result = diff({"f": 900}, {"f": 100, "</script>]]>\x1b[2J&\u86c7": 800})
    shown = "</script>]]>\\x1b[2J&\u86c7"
    assert f"{shown}  [new]" in table(result, "own")
    assert shown in boxes((tmp_path / "diff.svg").read_bytes())


@firefox_in_matrix
def test_graph_can_be_zoomed_and_searched_in_a_browser(browser, diff, tmp_path):
    diff({"main;old (a.py:1)": 300, "main;f": 700}, {"main;f": 500, "main;<b>new": 4000})
    browse(browser, "flamegraph", tmp_path / "diff.svg", "old")


def test_graph_has_a_default_name_or_can_be_piped(diff, tmp_path):
    piped = diff({"f": 1}, {"g": 1}, "-o", "-")
    assert set(boxes(piped.stdout.encode())) == {"all", "f", "g"}
    assert "own share" in piped.stderr
    assert run("diff", "a.txt", "b.txt", cwd=tmp_path).returncode == 0
    assert len(list(tmp_path.glob("diff-*.svg"))) == 1
    for _ in range(2):
        run("diff", "a.txt", "b.txt", cwd=tmp_path)
    assert len(list(tmp_path.glob("diff-*.svg"))) == 3


def test_recordings_of_different_rates_and_lines_show_the_true_change(python, diff, tmp_path):
    versions = {"a": ("", 0.01, 0.03, 4000), "b": ("\n" * 5, 0.03, 0.01, 2000)}
    for name, (padding, parse, render, rate) in versions.items():
        (tmp_path / "app.py").write_text(padding + PROGRAM.format(parse=parse, render=render))
        flags = ["-r", rate, "-o", f"{name}.pitviper", "--", python.path, "app.py"]
        assert run("record", *flags, cwd=tmp_path).returncode == 0
    result = diff("a.pitviper", "b.pitviper", "--fail-above", 1, "--focus", "burn", "--by", "share")
    assert result.returncode == 3, result.stdout
    before, after, _, mark = table(result, "total")["parse (app.py)"]
    assert mark == ""
    # The remote engine also counts waiting for a CPU, which comes in slices rather than samples.
    slices = 200
    assert_share(float(before[:-1]) / 100 * slices, slices, 0.25)
    assert_share(float(after[:-1]) / 100 * slices, slices, 0.75)


def test_what_cannot_be_compared_is_an_error_and_no_verdict(python, diff, tmp_path):
    with scene(python, "asleep") as target:
        target.report()
        for mode in ("wall", "gil"):
            flags = ["--engine", "remote", "--mode", mode, "-d", 0.3, "-p", target.pid]
            assert run("record", *flags, "-o", tmp_path / f"{mode}.pitviper").returncode == 0
    assert_refused(diff("wall.pitviper", "wall.pitviper", "--focus", "none such"), "no samples")
    assert_refused(diff("wall.pitviper", "gil.pitviper", "--fail-above", 0), "gil mode")
    assert_refused(diff("wall.pitviper", {"f": 1}, "--by", "time"), "rate")
    assert diff("wall.pitviper", {"f": 1}).returncode == 0
    assert_refused(run("diff", "a.txt"), "two files", status=2)
    for flags in (["--fail-above", "nan"], ["--fail-above", "-1"], ["-o", "diff.html"]):
        assert_refused(diff({"f": 1}, {"f": 1}, *flags), status=2)
