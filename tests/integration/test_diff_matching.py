"""What `diff` and labels take for the same file or line, and what `diff` leads with."""

import re

import pytest

from driving import run
from harness.html_report import read_report
from harness.recordings import ACTIVE, FRAME, PYTHON, Builder, signed

SOURCE, COMPLETE = 9, 17


def recording(path, stacks, sources=(), is_complete=False):
    """A frame is "function:line:path". No folder is a package, so short names are base names."""
    builder = Builder(mode="cpu", rate=1000, extra=(0, 0, 0))  # the fields of version 2
    thread = builder.thread(builder.process(7, "app"), 7, "main")
    for stack, count in stacks.items():
        for frame in stack.split(";"):
            if frame not in builder.frames:
                name, line, file = frame.split(":")
                names = map(builder.string, (name, file, file.rpartition("/")[2]))
                builder.frames[frame] = len(builder.frames)
                builder.add(FRAME, *names, 0, 0, signed(int(line)), signed(1), PYTHON, 0)
        builder.run(count, (thread, stack, ACTIVE))
    for file, text in dict(sources).items():
        builder.add(SOURCE, builder.string(file), builder.string(text))
    if is_complete:
        builder.add(COMPLETE)
    path.write_bytes(builder.finish(version=2))
    return path


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *flags, sources=((), ()), is_complete=False):
        a = recording(tmp_path / "a", before, sources[0], is_complete)
        b = recording(tmp_path / "b", after, sources[1], is_complete)
        return run("diff", a, b, "-o", tmp_path / "diff.svg", *flags)

    return compare


def rows(result, heading):
    """The change, by the text after the figures."""
    [part] = [part for part in result.stdout.split("\n\n") if re.match(f".*noise +{heading}", part)]
    found = re.findall(r"(?m)^ *\S+ +\S+ +([+-]\S+(?: points)?) +\S+(?: points)? [~ ] (.*)", part)
    return {text: change for change, text in found}


def site(root, **counts):
    """Each keyword is a folder with a views.py; `top` is the root itself."""
    folders = {name: root if name == "top" else f"{root}/{name}" for name in counts}
    return {f"main:1:{root}/app.py;get:2:{folders[n]}/views.py": c for n, c in counts.items()}


@pytest.mark.parametrize("roots", [("/ci", "/ci"), ("/old", "/work/new")])
def test_functions_of_one_name_in_two_files_are_two(diff, tmp_path, roots):
    before, after = site(roots[0], users=1000, orders=3000), site(roots[1], users=3000, orders=1000)
    result = diff(before, after, "--fail-above", 10)
    assert result.returncode == 3
    assert rows(result, "total") == {
        "get (users/views.py)": "+50.0 points",
        "get (orders/views.py)": "-50.0 points",
    }
    assert "get (users/views.py) (1000 → 3000 samples" in (tmp_path / "diff.svg").read_text()


@pytest.mark.parametrize("roots", [("/ci", "/ci"), ("/old", "/new")])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"users": 9}, {"users": 9}, []),
        ({"users": 9, "top": 5}, {"users": 9, "top": 5}, []),
        ({"users": 9}, {"orders": 9}, ["orders/views.py)  [new]", "users/views.py)  [gone]"]),
        ({"users": 9}, {"users": 9, "orders": 5}, ["orders/views.py)  [new]"]),
        (
            {"users": 9, "cart": 5},
            {"users": 9, "orders": 5},
            ["cart/views.py)  [gone]", "orders/views.py)  [new]"],
        ),
    ],
)
def test_file_is_matched_only_with_itself(diff, roots, before, after, expected):
    result = diff(site(roots[0], **before), site(roots[1], **after), "--by", "time")
    assert sorted(text.removeprefix("get (") for text in rows(result, "own")) == expected


def test_whole_paths_of_other_tools_match_across_checkouts(tmp_path):
    for name, count in (("old", 100), ("new", 300)):
        (tmp_path / name).write_text(f"f (/{name}/a/x.py:1) {count}\nf (/{name}/b/x.py:1) 100\n")
    result = run("diff", "old", "new", "--by", "time", "-o", "d.svg", cwd=tmp_path)
    assert rows(result, "own") == {"f (a/x.py)": "+200"}


def test_every_output_tells_the_files_apart(tmp_path):
    path = recording(tmp_path / "run", site("/srv", users=30, orders=10))
    for command in (["report"], ["convert", "-f", "raw"], ["convert", "-f", "flamegraph"]):
        text = run(*command, path).stdout
        assert "(users/views.py" in text and "(orders/views.py" in text and "(app.py" in text
    run("convert", path, "-o", tmp_path / "page.html")
    places = {function["place"] for function in read_report(tmp_path / "page.html")["functions"]}
    assert places == {"app.py", "users/views.py", "orders/views.py"}


FASTER = {"f:1:/a.py": 4000, "g:2:/a.py": 4000}, {"f:1:/a.py": 4000, "g:2:/a.py": 1000}


def test_runs_to_their_end_lead_with_time(diff, tmp_path):
    result = diff(*FASTER, is_complete=True)
    assert rows(result, "own time") == {"g (a.py)": "-3.000s"}
    assert "f (a.py) (4000 → 4000 samples, +0.000s" in (tmp_path / "diff.svg").read_text()
    for flags in (["--by", "share"], ["--from", 0.001]):
        assert rows(diff(*FASTER, *flags, is_complete=True), "own share")
    assert rows(diff(*FASTER), "own share")["f (a.py)"] == "+30.0 points"


def test_limit_is_on_shares_unless_told_otherwise(diff):
    result = diff(*FASTER, "--fail-above", 5, is_complete=True)
    assert result.returncode == 3
    assert "more than 5 points" in result.stdout and "add --by time" in result.stdout
    assert diff(*FASTER, "--fail-above", 5, "--by", "time", is_complete=True).returncode == 0


def test_only_a_program_that_ended_by_itself_ran_to_its_end(python, tmp_path):
    def measure(name):
        result = run("diff", name, name, "-o", "d.svg", cwd=tmp_path)
        return re.search(r"noise +own (\w+)", result.stdout)[1]

    for name, seconds, flags in (("ended", 0.3, []), ("cut", 60, ["-d", 0.3])):
        program = [python.path, "-c", f"import time; time.sleep({seconds})"]
        flags = [*flags, "--mode", "wall", "-o", f"{name}.pitviper"]
        run("record", *flags, "--", *program, cwd=tmp_path)
    assert (measure("ended.pitviper"), measure("cut.pitviper")) == ("time", "share")
    for name in ("ended.html", "ended.pb.gz"):
        run("convert", "ended.pitviper", "-o", name, cwd=tmp_path)
        assert measure(name) == "time"


def test_hottest_lines_are_matched_by_their_text(diff):
    library = "dumps:9:/usr/lib/python3.12/json/encoder.py"
    before = {"f:1:/old/a.py": 1000, f"f:2:/old/a.py;{library}": 1000, "f:3:/old/a.py": 500}
    after = {"f:2:/new/a.py": 1000, f"f:3:/new/a.py;{library}": 3000, "f:4:/new/a.py": 400}
    sources = (
        {"/old/a.py": "  load()\n  save('\x1b')\n  old()\n"},
        {"/new/a.py": "# moved\n    load()\n    save('\x1b')\n    new()\n"},
    )
    result = diff(before, after, "--by", "time", sources=sources)
    assert result.stdout.index("hottest lines") < result.stdout.index("own time")
    assert list(rows(result, "hottest lines").items()) == [
        ("f (a.py:3)  save('\\x1b')", "+2.000s"),
        ("f (a.py:3)  [gone]  old()", "-0.500s"),
        ("f (a.py:4)  [new]  new()", "+0.400s"),
    ]
    result = diff(before, after, sources=(sources[0], ()))
    assert "hottest lines" not in result.stdout and "without both sides' source" in result.stdout


def test_weights_are_judged_without_noise_and_that_is_said(tmp_path):
    (tmp_path / "a").write_text("f 3131313107\ng 2121212100\n")
    (tmp_path / "b").write_text("f 2131313107\ng 3121212100\n")
    result = run("diff", "a", "b", "-o", "d.svg", "--fail-above", 5, cwd=tmp_path)
    assert result.returncode == 3
    assert "weights and not the number of samples" in result.stdout
    assert "judged without a noise figure" in result.stdout
