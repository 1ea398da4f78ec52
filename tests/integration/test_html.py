"""The HTML report: its figures, the source in it, and its page in a browser."""

import os
from pathlib import Path

import pytest

from browsing import browse, firefox_in_matrix
from driving import (
    NOBODY,
    await_ticks,
    each_engine,
    needs_root,
    remote_only,
    run,
    scene,
    start_recording,
)
from harness import interpreters
from harness.html_report import read_report, sources_of, stacks_of
from harness.process import PATIENCE, TARGETS, Target
from harness.stacks import count_with, parse_collapsed

SCRIPT = TARGETS / "for_report.py"


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "run.pitviper"
    with Target([interpreters.system().path, SCRIPT, "variety"]) as target:
        target.report()
        flags = ["--engine", "remote", "--mode", "wall", "--memory", "-r", 300]
        profiler = start_recording(target.pid, path, *flags)
        await_ticks(profiler, 20)
        target.nudge()
        await_ticks(profiler, 300)
        profiler.terminate()
        profiler.communicate(timeout=PATIENCE)
    return path


def test_report_is_the_default_only_without_an_output(python, tmp_path):
    with scene(python, "busy") as target:
        target.report()
        succeed("record", "-p", target.pid, "-d", 0.05, cwd=tmp_path)
        [output] = tmp_path.iterdir()
        succeed("record", "-p", target.pid, "-d", 0.05, "-o", "out.unknown", cwd=tmp_path)
    assert output.suffix == ".html"
    assert read_report(output)["run"]["rate"] == 100
    assert (tmp_path / "out.unknown").read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("copies", "flags"),
    [(1, []), (2, []), (1, ["--from", 0.05, "--to", 100]), (2, ["--thread", "first|dozer"])],
)
def test_totals_and_timeline_equal_the_raw_format(recording, copies, flags, tmp_path):
    inputs = [tmp_path / f"copy-{number}" for number in range(copies)]
    for path in inputs:
        path.write_bytes(recording.read_bytes())
    convert = ["convert", *inputs, *flags]
    succeed(*convert, "-o", tmp_path / "out.html")
    data = read_report(tmp_path / "out.html")
    expected = parse_collapsed(succeed(*convert, "-f", "raw").stdout)
    assert count_with(expected, "doze")
    assert stacks_of(data) == stacks_of(data, "cells") == expected
    end = max(data["cells"]["bin"]) * data["binSeconds"]
    assert data["run"]["seconds"] * (copies - 1) / copies < end <= data["run"]["seconds"] + 0.01


@each_engine
def test_source_comes_from_children_that_have_ended(python, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for name in ("one.py", "two.py", "unsampled.py"):
        (tmp_path / name).write_text(f"# the text of {name}\n")
    program = [python.path, SCRIPT, "parent", "one.py", "two.py"]
    succeed("record", "-i", "-s", "-r", 500, "-o", "out.html", "--", *program, cwd=tmp_path)
    sources = sources_of(read_report(tmp_path / "out.html"))
    assert sources["../one.py"] == "# the text of one.py\n"
    assert sources["../two.py"] == "# the text of two.py\n"
    assert sources[str(SCRIPT)] == SCRIPT.read_text()
    assert "unsampled.py" not in (tmp_path / "out.html").read_text()


def test_no_source_leaves_it_out(python, recording, tmp_path):
    def sources(*arguments):
        succeed(*arguments, "-o", tmp_path / "out.html")
        return sources_of(read_report(tmp_path / "out.html"))

    assert str(SCRIPT) in sources("convert", recording)
    assert not sources("convert", recording, "--no-source")
    succeed("convert", recording, "--no-source", "-o", tmp_path / "bare.pitviper")
    assert not sources("convert", tmp_path / "bare.pitviper")
    assert (tmp_path / "bare.pitviper").stat().st_size < recording.stat().st_size / 2
    with scene(python, "asleep") as target:
        target.report()
        record = ["record", "-i", "-p", target.pid, "-d", 0.1]
        assert sources(*record)
        assert not sources(*record, "--no-source")


def claim_files(command, names, output, **options):
    """The sources that a target gets into the report by naming them."""
    with Target([*command, *names], **options) as target:
        target.report()
        profiler = start_recording(target.pid, output, "-i", "-r", 500)
        await_ticks(profiler, 5)
        target.nudge()
        target.report()
        await_ticks(profiler, 10)
        profiler.terminate()
        profiler.communicate(timeout=PATIENCE)
    data = read_report(output)
    assert set(map(str, names)) <= {file["path"] for file in data["files"]}
    return {Path(path).name: text for path, text in sources_of(data).items() if Path(path) in names}


@needs_root
@remote_only
@pytest.mark.parametrize("drops_rights_later", [False, True])
def test_source_is_only_what_the_target_could_read(python, public, drops_rights_later):
    folder = public / f"claimed-{drops_rights_later}"
    (folder / "closed").mkdir(parents=True)
    modes = {"open": 0o644, "secret": 0o600, "of_our_group": 0o640, "closed/inside": 0o644}
    for name, mode in {**modes, "its_own": 0o600}.items():
        (folder / name).write_text(name)
        (folder / name).chmod(mode)
    (folder / "closed").chmod(0o700)
    os.chown(folder / "its_own", NOBODY, NOBODY)
    (folder / "link").symlink_to(folder / "secret")
    (folder / "large").write_text("#" * (2 << 20))
    (folder / "binary").write_bytes(b"a\0b")
    os.mkfifo(folder / "fifo")
    others = [
        "its_own",
        "link",
        "large",
        "binary",
        "fifo",
        "closed",
        "/dev/zero",
        "/proc/self/maps",
    ]

    user = {} if drops_rights_later else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    command = [python.path, public / SCRIPT.name, "claims", NOBODY if drops_rights_later else ""]
    names = [folder / name for name in [*modes, *others]]
    found = claim_files(command, names, folder / "out.html", **user)
    assert found == {"open": "open", "its_own": "its_own"}


@remote_only
def test_source_is_the_containers_and_links_stay_inside(python, container, tmp_path):
    for name in ("app.py", "hidden.py"):
        (tmp_path / name).write_text("outside")
    script = f"""mount -t tmpfs none {tmp_path} && cd {tmp_path} && printf inside > app.py &&
        ln -s /../..{tmp_path}/hidden.py link.py && exec "$@" """
    without_pid_namespace = [*container[:2], "--mount", "sh", "-c", script, "sh"]
    command = [*without_pid_namespace, python.path, SCRIPT, "claims", ""]
    names = [tmp_path / name for name in ("app.py", "hidden.py", "link.py")]
    assert claim_files(command, names, tmp_path / "out.html") == {"app.py": "inside"}


@firefox_in_matrix
def test_page_works_in_a_browser(browser, recording, tmp_path):
    succeed("convert", recording, "-o", tmp_path / "full.html")
    succeed("convert", recording, "--focus", "nothing has this name", "-o", tmp_path / "empty.html")
    succeed("convert", recording, "-o", tmp_path / "untimed.pb.gz")
    succeed("convert", tmp_path / "untimed.pb.gz", "-o", tmp_path / "untimed.html")
    browse(browser, "report", tmp_path)
