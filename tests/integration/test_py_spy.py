"""Under the name py-spy: beside the real one, and as its callers run it."""

import json
import os
import re
import signal
import subprocess
from datetime import datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest

from driving import await_sleep, functions, needs_root, run, scene, scene_command
from harness import interpreters
from harness.process import TARGETS, Target, wait_until
from harness.stacks import count_with, parse_collapsed
from refusals import as_nobody

PYTHON = interpreters.system()
PROGRAM = [PYTHON.path, TARGETS / "for_py_spy.py"]
REAL = interpreters.CACHE / "peers/py-spy/bin/py-spy"
FRAME = r".+ \(.+\)"

needs_real = pytest.mark.skipif(not REAL.exists(), reason="needs tools/install-matrix py-spy")


@pytest.fixture(scope="session")
def link(public):
    (public / "py-spy").symlink_to("pitviper")
    return public / "py-spy"


@pytest.fixture
def spy(link, sleepers):
    def succeed(*arguments, program=link, **options):
        # A thread that was paused is active until it has gone back to sleep.
        await_sleep(*sleepers)
        result = run(*arguments, program=program, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return succeed


@pytest.fixture(scope="module")
def sleepers():
    """The Python threads of a process and its child. The process's first one is first."""
    with Target([*PROGRAM, "still", "child"]) as target:
        yield [target.pid, *(target.report() for _ in range(4))]


@pytest.fixture
def still(sleepers):
    await_sleep(*sleepers)
    return sleepers[0]


def totals(output):
    return tuple(map(int, re.search(r"'\. Samples: (\d+) Errors: (\d+)\n", output).groups()))


def raw_shape(text):
    return {line.rsplit(" ", 1)[0] for line in text.splitlines()}


def flamegraph_shape(text):
    titles = ElementTree.fromstring(text).iterfind(".//{*}g/{*}title")
    return {re.fullmatch(r"(.*) \([\d,]+ samples?, [\d.]+%\)", title.text)[1] for title in titles}


def speedscope_shape(text):
    file = json.loads(text)
    frames = file["shared"]["frames"]
    return sorted(file), {
        (*sorted(profile), profile["name"], profile["unit"], profile["weights"][0]): {
            json.dumps([frames[index] for index in sample], sort_keys=True)
            for sample in profile["samples"]
        }
        for profile in file["profiles"]
    }


def chrometrace_shape(text):
    return {json.dumps({**event, "ts": 0, "tid": 0}, sort_keys=True) for event in json.loads(text)}


@needs_real
@pytest.mark.parametrize(
    ("name", "shape", "flags"),
    [
        ("raw", raw_shape, ""),
        ("raw", raw_shape, "-t -s --nolineno"),
        ("RAW", raw_shape, "-F --full-filenames --nonblocking"),
        ("flamegraph", flamegraph_shape, "-t"),
        ("speedscope", speedscope_shape, "-s -t"),
        ("chrometrace", chrometrace_shape, ""),
    ],
)
def test_record_writes_and_says_what_py_spy_does(spy, link, still, tmp_path, name, shape, flags):
    arguments = ["record", "-p", still, "-f", name, "-o", tmp_path / "out", "-i", *flags.split()]
    seen = []
    # The real one takes only whole seconds.
    for program, seconds in (link, 0.2), (REAL, 1):
        output = spy(*arguments, "-r", 50, "-d", seconds, program=program)
        lines = re.sub(r"\d[\d.]*", "N", output).splitlines()
        said = [line for line in lines if not re.search("Visit|You can use|behind in", line)]
        seen.append((said, shape((tmp_path / "out").read_text())))
    assert seen[0] == seen[1]
    assert "nested" in str(seen[0])


@needs_real
@pytest.mark.parametrize("flags", ["", "-s", "--full-filenames --nonblocking", "-l"])
def test_dump_prints_what_py_spy_does(spy, link, still, flags):
    def dump(program):
        text = spy("dump", "--pid", hex(still), *flags.split(), program=program)
        # The rule is as wide as py-spy's terminal, and most values are spelled otherwise.
        text = re.sub(r"(?m)^-+$|^ {12}(?!count|label).*\n", "", text).replace("'", '"')
        return re.sub(r"(?m)^ +(Arguments|Locals):\n(?! {12})", "", text)

    ours = dump(link)
    assert ours == dump(REAL)
    assert "    wait (" in ours


@needs_real
def test_json_dump_has_py_spy_s_keys_and_values(spy, link, still):
    def without_entries(pairs):
        return {key: type(value) if key.startswith("is_") else value for key, value in pairs}

    ours, theirs = (
        json.loads(spy("d", f"--pid={still}", "-j", program=p), object_pairs_hook=without_entries)
        for p in (link, REAL)
    )
    assert ours == theirs
    assert [functions(thread)[:2] for thread in ours] == [["wait", "nested"], ["wait", "still"]]


@needs_real
@pytest.mark.parametrize(
    "words",
    ["", "-V", "dump", "dump -x", "record -p 1 -f no", "convert", "dump -p 4194304", "c bash"],
)
def test_exit_status_is_py_spy_s(link, words):
    ours, theirs = (run(*words.split(), program=program) for program in (link, REAL))
    assert ours.returncode == theirs.returncode
    if ours.returncode == 1:
        assert ours.stderr.splitlines()[0] == theirs.stderr.splitlines()[0]


def test_version_is_py_spy_s_and_owns_up(link):
    result = run("--version", program=link)
    assert result.stdout == "py-spy 0.4.2\n"
    assert run("--version").stdout.strip() in result.stderr


def test_completions_are_for_py_spy_s_name_and_commands(spy):
    script = spy("c", "bash") + "COMP_CWORD=1; _py-spy py-spy d; echo ${COMPREPLY[@]}; complete -p"
    assert spy("-c", script, program="bash") == "dump\ncomplete -o filenames -F _py-spy py-spy\n"


def test_top_shows_plain_names(spy, still):
    table = spy("t", "-p", still, "-i", "-d", 0.2, "--delay", 0.1)
    assert "nested (" in table
    assert "Shop" not in table
    assert "[native thread" not in table


def test_native_frames_all_have_a_place(spy, still):
    """Monarch's flags, and Ray's."""
    for flag, count in ("--native", 2), ("--native-all", 3):
        threads = json.loads(spy("dump", "--pid", still, "--json", "--threads", flag))
        assert [len(thread) for thread in threads] == [8] * count
        frames = [frame for thread in threads for frame in thread["frames"]]
        assert all(frame["short_filename"] for frame in frames)
        assert any("libc.so" in (frame["module"] or "") for frame in frames)
    for line in spy("dump", "-p", still, "--native").splitlines()[3:]:
        assert re.fullmatch(rf'Thread \d+ \(idle\): "\w+"|    {FRAME}', line)


def test_format_is_a_flame_graph_whatever_the_name_and_an_open_file_gets_it(spy, still, tmp_path):
    with (tmp_path / "profile.json").open("w+") as held:
        spy("record", "-o", held.name, "-p", still, "-d", "0.1", "-i")
        assert "all" in flamegraph_shape(held.read())


@pytest.mark.parametrize(("zone", "hours"), [("UTC0", 0), ("XYZ-5:30", 5.5)])
def test_launch_names_its_file_by_rfc_3339_and_succeeds_anyway(spy, tmp_path, zone, hours):
    command = scene_command(PYTHON, "chatter", 3)
    options = {"cwd": tmp_path, "input": "hi\n", "env": {**os.environ, "TZ": zone}}
    output = spy("r", "-f", "chrometrace", "--", *command, **options)
    (file,) = tmp_path.iterdir()
    when = re.fullmatch(PYTHON.path.name + r"-(.{10}T.{8}(Z|\+05:30))\.json", file.name)[1]
    assert datetime.fromisoformat(when.replace("Z", "+00:00")).utcoffset() == timedelta(hours=hours)
    assert "out:hi\n" in output
    assert f"process exited\npy-spy> Wrote chrome trace to '{file.name}'. Samples: " in output


def test_gil_needs_idle_for_a_holder_that_sleeps_and_no_wait_is_marked(spy, tmp_path):
    def sample(*flags):
        spy("record", "-p", target.pid, "-f", "raw", "-o", tmp_path / "out", "-d", 0.2, *flags)
        return parse_collapsed((tmp_path / "out").read_text())

    with Target([*PROGRAM, "hog"]) as target:
        target.report()
        await_sleep(target.pid)
        assert not sample("-g")
        assert {stack[-1].name for stack in sample("-g", "-i")} == {"hog"}
        stacks = sample("-i")
    assert len(stacks) == 2
    assert all(frame.line for stack in stacks for frame in stack)


def test_lost_stack_is_an_error_in_record_and_marked_in_dump(spy, link, tmp_path):
    with scene(PYTHON, "deep", 70000) as target:
        await_sleep(target.report()["tid"])
        wait_until(lambda: "    nap (" in spy("dump", "-p", target.pid), "both threads sleep")
        flags = ["-p", target.pid, "-i", "-d", 0.2, "-f", "raw", "-o", tmp_path / "out"]
        result = run("record", *flags, program=link)
        assert spy("dump", "-p", target.pid).endswith("    [truncated] (?)\n")
    stacks = parse_collapsed((tmp_path / "out").read_text())
    assert count_with(stacks, "nap") == sum(stacks.values()) > 0
    assert totals(result.stdout) == (sum(stacks.values()),) * 2
    assert "too deep" in result.stderr


def test_gprofiler_s_command_gives_what_it_parses(spy, tmp_path):
    flags = ["-r", 50, "-d", 0.5, "--nonblocking", "--format", "raw", "-F", "--full-filenames"]
    with scene(PYTHON, "busy") as target:
        target.report()
        output = spy("record", *flags, "--output", tmp_path / "a.col", "-p", target.pid, "--gil")
    stacks = parse_collapsed((tmp_path / "a.col").read_text())
    assert totals(output)[0] == sum(stacks.values()) >= count_with(stacks, "spin") > 0
    assert all(re.fullmatch(r"/.*\.py", f.file) and f.line for stack in stacks for f in stack)


@pytest.mark.parametrize("flags", ["", "--native", "--subprocesses --nonblocking", "-s -n"])
def test_program_dumps_itself_through_a_shell(link, flags):
    """As SGLang and PyTorch do."""
    command = f"py-spy dump --pid $PPID {flags} 2>&1"
    path = f"{link.parent}:{os.environ['PATH']}"
    with Target([*PROGRAM, "call", command], env={"PATH": path}) as target:
        status, output, _ = target.report()
    assert status == 0
    assert re.findall(r"(?m)^Process (\d+)", output) == [str(target.pid)]
    assert "    call (for_py_spy.py:" in output
    assert all(re.fullmatch(rf"Thread .*|    {FRAME}", line) for line in output.splitlines()[3:])


def holds_interrupts(pid):
    blocked = re.search(r"SigBlk:\t(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(blocked, 16) >> (signal.SIGINT - 1) & 1


@pytest.mark.parametrize("is_early", [True, False])
def test_interrupt_gives_a_whole_file_however_soon(link, still, tmp_path, is_early):
    """dask-pyspy's command."""
    command = [link, "record", "--pid", str(still), "--output", tmp_path / "out"]
    command += ["--format", "speedscope", "--rate", "100", "--subprocesses", "--idle"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as profiler:
        if is_early:
            wait_until(lambda: holds_interrupts(profiler.pid), "it has started")
        else:
            assert profiler.stdout.readline().startswith("py-spy> Sampling process 100 times")
        profiler.send_signal(signal.SIGINT)
        output = profiler.stdout.read()
    assert profiler.returncode == 0
    assert "Control-C pressed" in output
    profiles = json.loads((tmp_path / "out").read_text())["profiles"]
    assert sum(len(profile["samples"]) for profile in profiles) == totals(output)[0]


@needs_root
@pytest.mark.parametrize("words", [["dump"], ["record", "-d", "5.0", "-o", os.devnull]])
def test_refusal_has_the_word_that_ray_looks_for(link, public, still, words):
    result = run(*words, "-p", still, **{**as_nobody(public), "program": link})
    assert (result.returncode, result.stdout) == (1, "")
    assert "permission" in result.stderr
    assert "Check that the process is running" not in result.stderr
