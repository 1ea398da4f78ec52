"""pprof files, held against Go's own tool."""

import json
import re
import subprocess

from consumers import go_functions, go_pprof, needs_go, needs_protoc, protoc_fields
from driving import run, scene, some_series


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
