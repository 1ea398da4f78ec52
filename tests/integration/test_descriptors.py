"""pitviper with few file descriptors, or without the standard ones."""

import json
import os
import resource

import pytest

from driving import assert_refused, each_engine, record, run, scene
from harness.process import Target
from harness.stacks import names, parse_collapsed
from launches import launched

CROWD = 80


def limited(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


def sampled_children(recording):
    return {names(stack)[1] for stack in recording.stacks if "in_crowd" in names(stack)}


@pytest.fixture
def crowd(python):
    with Target(launched(python, "crowd", CROWD)) as target:
        yield target.report()["pid"]


@each_engine
def test_soft_limit_is_raised_first_and_the_program_keeps_its_own(python, crowd):
    recording = record("-s", "-i", "-d", 0.3, "-p", crowd, **limited(12, 1024))
    assert len(sampled_children(recording)) == CROWD
    assert recording.stats["losses"]["no_descriptor"] == 0
    code = "import resource as r, time; time.sleep(0.1); print(r.getrlimit(r.RLIMIT_NOFILE))"
    result = record("--", python.path, "-c", code, **limited(12, 1024)).result
    assert result.stdout == "(12, 1024)\n"


@each_engine
def test_processes_past_the_hard_limit_are_counted_and_the_rest_are_whole(crowd):
    recording = record("-s", "-i", "-d", 0.6, "-p", crowd, **limited(64, 64))
    left_out = recording.stats["losses"]["no_descriptor"]
    assert 0 < left_out == CROWD - len(sampled_children(recording)) < CROWD
    assert recording.count("in_crowd") > (CROWD - left_out) * (recording.ticks - 3)
    assert recording.bad_stacks == left_out
    assert "out of file descriptors" in recording.result.stderr
    assert "ulimit -n" in recording.result.stderr


def test_dump_says_how_many_it_left_out(crowd):
    result = run("dump", "-s", "-j", "-p", crowd, **limited(40, 40))
    shown = len(json.loads(result.stdout)) - 1
    assert_refused(result, f"left out {CROWD - shown} processes", "out of file descriptors")


def test_any_limit_gives_a_profile_or_the_true_cause(python, tmp_path):
    outcomes = set()
    with scene(python, "asleep") as target:
        target.report()
        for limit in range(6, 34):
            flags = ["-i", "-d", 0.03, "-p", target.pid, "-o", tmp_path / "out.txt"]
            result = run("record", *flags, **limited(limit, limit))
            outcomes.add(result.returncode)
            if result.returncode:
                assert_refused(result, "ulimit -n")
            else:
                assert "asleep" in (tmp_path / "out.txt").read_text(), (limit, result.stderr)
    assert outcomes == {0, 1}


def closing(*numbers):
    return {"preexec_fn": lambda: [os.close(number) for number in numbers]}


@pytest.mark.parametrize("numbers", [(2,), (1, 2), (0, 1, 2)], ids=str)
def test_closed_standard_descriptors_put_no_text_into_the_output(python, numbers, tmp_path):
    output, seen = tmp_path / "out.txt", tmp_path / "seen"
    output.write_text("")
    code = f"""if True:
        import os, time
        time.sleep(0.1)
        closed = tuple(n for n in range(3) if not os.path.exists(f"/proc/self/fd/{{n}}"))
        open({str(seen)!r}, "w").write(str(closed))"""
    flags = ["-v", "-i", "-o", output, "--stats", tmp_path / "stats", "--announce-start"]
    assert run("record", *flags, "--", python.path, "-c", code, **closing(*numbers)).returncode == 0
    samples = json.loads((tmp_path / "stats").read_text())["samples"]
    assert sum(parse_collapsed(output.read_text()).values()) == samples > 0
    assert seen.read_text() == str(numbers)


def test_closed_standard_output_is_an_error_for_what_is_to_go_there(python):
    with scene(python, "asleep") as target:
        target.report()
        for words in (["dump"], ["record", "-o", "-"]):
            result = run(*words, "-p", target.pid, **closing(1))
            assert result.returncode == 1 and "standard output" in result.stderr
