"""pprof files, held against Go's own tool."""

import collections
import gzip
import json
import random
import re
import subprocess

import pytest

from consumers import go_functions, go_pprof, needs_go, needs_protoc, protoc_fields
from driving import assert_refused, run, scene, scene_command, some_series
from harness.pprof import Profile, field
from harness.process import TARGETS
from harness.stacks import names, parse_collapsed


def record_pprof(target, folder, *flags):
    output, stats = folder / "out.pb.gz", folder / "stats"
    flags = ("-d", 0.2, "-r", 200, "--idle", "-o", output, "--stats", stats, *flags)
    result = run("record", "-p", target.pid, *flags)
    assert result.returncode == 0, result.stderr
    return output, json.loads(stats.read_text())["samples"]


@needs_go
@some_series("3.12")
def test_go_reads_counts_times_labels_and_build_ids(python, tmp_path):
    with scene(python, "busy") as target:
        target.report()
        output, samples = record_pprof(target, tmp_path, "--native-all", "--native")
    functions = go_functions(output)
    assert sum(own for own, _ in functions.values()) == samples
    assert functions["<module>"][1] >= functions["spin"][1] > samples / 2
    assert go_functions(output, f"-tagfocus=thread_id={target.pid}") == functions

    raw = go_pprof("-raw", output)
    assert "samples/count wall/nanoseconds" in raw
    values = [tuple(map(int, row)) for row in re.findall(r"^ +(\d+) +(\d+): ", raw, re.M)]
    assert values and all(time == count * 5_000_000 for count, time in values)
    assert f"pid:[{target.pid}]" in raw and "state:[active+gil]" in raw
    libc, build_id = re.search(r"(/\S+/libc\.so\.6) (\w+)", raw).groups()
    assert f"Build ID: {build_id}\n" in subprocess.check_output(["readelf", "-n", libc], text=True)


@needs_protoc
@some_series("3.12")
def test_strings_are_utf8_whatever_the_names(python, tmp_path):
    with scene(python, "odd_names") as target:
        target.report()
        output, _ = record_pprof(target, tmp_path)
    fields = protoc_fields(output)
    assert r"\\xff" in fields and r"\377" not in fields


def raw_of(path, *flags):
    result = run("convert", path, "-f", "raw", *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "input"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@some_series("3.12")
def test_own_file_keeps_kinds_threads_processes_and_counters(python, tmp_path):
    recording, converted = tmp_path / "run.pitviper", tmp_path / "run.pb.gz"
    below_a_shell = ["sh", "-c", '"$@"; true', "sh", *scene_command(python, "busy", 0.2)]
    run("record", "-o", recording, "-r", 300, "-s", "-n", "-i", "--", *below_a_shell)
    run("convert", recording, "-o", converted)
    for flags in ["-t -s", "-F --full-filenames", "--hide-native --mode gil", "--stats -"]:
        assert raw_of(converted, *flags.split()) == raw_of(recording, *flags.split()) != ""


@needs_go
def test_profiles_of_go_programs_read_as_go_reads_them(tmp_path):
    subprocess.run(["go", "run", TARGETS / "profiled.go"], cwd=tmp_path, check=True)
    for name, value in (("cpu.pprof", "samples"), ("heap.pprof", "alloc_objects")):
        path = tmp_path / name
        own, total = collections.Counter(), collections.Counter()
        for stack, count in parse_collapsed(raw_of(path, "--value", value)).items():
            own[names(stack)[-1]] += count
            total.update(dict.fromkeys(names(stack), count))
        functions = go_functions(path, "-symbolize=none")
        assert total["main.work"] > 0
        for function in filter(lambda function: "+0x" not in function, total):
            assert (own[function], total[function]) == functions[function]
        assert sum(own.values()) == sum(count for count, _ in functions.values())
    assert "inuse_space" in run("convert", tmp_path / "heap.pprof", "-f", "raw").stderr


def foreign_profile(*types, values, period=None):
    profile = Profile(*types, period=period)
    profile.sample([90, 7, 2], values, {"thread name": "worker", "thread id": "12"})
    profile.sample([7, 2], values, packed=False)
    profile.mapping(5, "/lib/libm.so.6", start=0x7000, offset=0x200)
    profile.function(1, "main", "app.py")
    profile.function(40, "outer", "m.c")
    profile.function(3, "inner", "m.h")
    profile.location(2, (1, 10))
    profile.location(7, (3, 30), (40, 20), mapping=5)
    profile.location(90, mapping=5, address=0x7034)
    return profile


def test_inlined_unnamed_and_unpacked_parts_are_read(save):
    path = save(foreign_profile("samples/count", values=[2]))
    assert raw_of(path, "-t").splitlines() == [
        "thread (0);main (app.py:10);outer (m.c:20);inner (m.h:30) 2",
        "thread (12): worker;main (app.py:10);outer (m.c:20);inner (m.h:30);libm.so.6+0x234 2",
    ]
    assert raw_of(path, "--hide-native") == "main (app.py:10) 4\n"


@pytest.mark.parametrize(
    ("types", "values", "period", "count"),
    [
        (["cpu/nanoseconds", "samples/count"], [10**9, 3], ("cpu/nanoseconds", 10**7), 3),
        (["cpu/microseconds"], [49_000], ("cpu/nanoseconds", 10**7), 5),
        (["space/bytes"], [4096], None, 4096),
    ],
)
def test_count_is_found_among_the_values(save, types, values, period, count):
    path = save(foreign_profile(*types, values=values, period=period))
    assert raw_of(path, "--hide-native") == f"main (app.py:10) {2 * count}\n"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda profile: profile.sample([3], [1]), "lacks location 3"),
        (lambda profile: profile.sample([2], [1, 2]), "2 values, not 1"),
        (lambda profile: profile.sample([2], [-1]), "negative"),
        (lambda profile: profile.location(7), "two locations have the id 7"),
        (lambda profile: (profile.location(3, (9, 1)), profile.sample([3], [1])), "function 9"),
    ],
)
def test_damage_is_named(save, spoil, words):
    profile = foreign_profile("samples/count", values=[1])
    spoil(profile)
    assert_refused(run("convert", save(profile), "-f", "raw"), words)


def test_small_file_cannot_ask_for_endless_work(save):
    deep = foreign_profile("samples/count", values=[1])
    deep.sample([2] * 100_001, [1])
    assert "100000 frames" in run("convert", save(deep), "-f", "raw").stderr

    wordy = Profile("samples/count")
    wordy.function(1, "x" * 2**20, "app.py")
    wordy.location(1, *((1, line) for line in range(200)))
    wordy.sample([1], [1])
    assert "32 times its size" in run("convert", save(wordy), "-f", "raw").stderr


def test_no_damage_crashes_the_reader(save):
    whole = foreign_profile("samples/count", values=[1]).encode() + field(13, 1)
    chance = random.Random(1)
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        result = run("convert", save(bytes(damaged)), "-f", "raw")
        is_refused = result.returncode == 1 and "Error: cannot read" in result.stderr
        assert (result.returncode == 0 or is_refused) and "Sanitizer" not in result.stderr
    assert_refused(run("convert", save(whole[:-9]), "-f", "raw"), "cut short")
    assert "cut short" in run("convert", save(gzip.compress(whole)[:-9]), "-f", "raw").stderr
