"""Weights, values, labels and linked stacks pass through every filter, sum and format."""

import collections
import http.server
import json
import os
import re
import subprocess
import threading
import time
import zlib

import pytest

from consumers import go_pprof, needs_go
from driving import assert_refused, run
from harness import pprof, recordings, weighted
from harness.process import PITVIPER, ROOT
from harness.weighted import MIB, shop
from receivers import PYTHON, needs_decoders

CART = (("attempt", 0), ("request", "GET /cart"), ("state", "</b>"))
WAKER = (20, "refresher", "main;refresh;unlock")
TIMER = (None, None, "[timer]")
SHOP = {
    ("main;serve", CART, WAKER): {"samples": 200, "wait": 2_004_000_000},
    ("main;serve", (), TIMER): {"samples": 50, "wait": 500_000_000},
    ("main;load", CART, None): {"samples": 1, "memory_growth": 2 * MIB},
    ("main;refresh", (), None): {"samples": 1},
    ("main;keep", (), None): {"memory_growth": 6 * MIB},
}


@pytest.fixture
def save(tmp_path):
    def write(made):
        path = tmp_path / f"input{len(list(tmp_path.iterdir()))}"
        path.write_bytes(made.encode() if isinstance(made, pprof.Profile) else made.finish())
        return path

    return write


def output(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def totals(*arguments):
    """The amounts that are not 0, by stack, labels and link."""
    data = json.loads(output("convert", "-f", "stacks", *arguments))

    def path(stack):
        row = data["stacks"][stack]
        return [*path(row["caller"]), data["frames"][row["frame"]]["name"]] if row else []

    found = collections.defaultdict(collections.Counter)
    for total in data["totals"]:
        labels = sorted((e["key"], e["value"]) for e in data["label_sets"][total.get("labels", 0)])
        if link := total.get("link"):
            thread = {} if link["thread"] is None else data["threads"][link["thread"]]
            link = thread.get("pid"), thread.get("name"), ";".join(path(link["stack"]))
        amounts = dict(zip((t["name"] for t in data["value_types"]), total.get("values", [])))
        key = ";".join(path(total["stack"])), tuple(labels), link
        found[key] += collections.Counter(samples=total["samples"], **amounts)
    return found


@pytest.mark.parametrize("name", ["a.pitviper", "a.pb.gz"])
def test_everything_comes_back_from_a_file_and_adds_up(save, tmp_path, name):
    original = save(shop())
    assert totals(original) == SHOP
    output("convert", original, "-o", tmp_path / name)
    assert totals(tmp_path / name) == SHOP
    doubled = {key: {n: 2 * amount for n, amount in row.items()} for key, row in SHOP.items()}
    assert totals(original, tmp_path / name) == doubled


def test_sum_matches_values_by_name_and_says_which_some_inputs_lack(save, tmp_path):
    other = weighted.Builder()
    place = other.thread(other.process(1, "x"), 1, "t"), "main:1;keep:30"
    other.sample(0, place, 0, {"objects/count": 3, "memory_growth/bytes": MIB})
    result = run("convert", save(other), save(shop()), "-o", tmp_path / "sum.pitviper")
    assert re.findall(r"not every input has the value '(\w+)'", result.stderr) == [
        "objects",
        "wait",
    ]
    kept = {"objects": 3, "memory_growth": 7 * MIB}
    assert totals(tmp_path / "sum.pitviper") == {**SHOP, ("main;keep", (), None): kept}


@pytest.mark.parametrize("name", ["a.pitviper", "a.pb.gz"])
def test_filters_keep_a_link_to_what_they_leave_out_and_rewrite_its_stack(save, tmp_path, name):
    flags = "--process", "server", "--ignore", "refresh|load", "--hide-native"
    output("convert", save(shop()), *flags, "-o", tmp_path / name)
    assert totals(tmp_path / name) == {
        ("main;serve", CART, (20, "refresher", "main;refresh")): SHOP["main;serve", CART, WAKER],
        ("main;serve", (), TIMER): SHOP["main;serve", (), TIMER],
    }


def test_range_of_time_takes_its_part_of_a_long_sample(save):
    path = save(shop())
    assert totals(path, "--from", "1.5", "--to", "2.1") == {
        ("main;serve", CART, WAKER): {"samples": 50, "wait": 501_000_000},
        ("main;serve", (), TIMER): {"samples": 10, "wait": 100_000_000},
    }
    before, after = totals(path, "--to", "0.333"), totals(path, "--from", "0.333")
    assert {key: before[key] + after[key] for key in SHOP} == SHOP


def test_long_sample_lasts_its_weight_on_every_timeline(save):
    path = save(shop())
    server = json.loads(output("convert", path, "-f", "speedscope"))["profiles"][0]
    assert (server["unit"], server["weights"]) == ("seconds", [2, 0.5, 0.01])
    events = json.loads(output("convert", path, "-f", "chrometrace"))
    assert [(e["ph"], e["ts"]) for e in events if e["name"] == "serve"] == [
        ("B", 0),
        ("E", 2_500_000),
    ]
    assert not [event for event in events if event["name"] == "keep"]
    data = report_data(path)
    for cells, amount in (data["cells"], 1), (data["values"][0]["cells"], 10_020_000):
        wait = [(b, n) for total, b, n in zip(*cells.values()) if total == 0]
        assert wait == [(tick, amount) for tick in range(200)]


def report_data(*arguments):
    page = output("convert", "-f", "html", *arguments)
    return json.loads(re.search(r'application/json">(.*?)</script>', page, re.S)[1])


def test_value_is_chosen_in_every_format(save, tmp_path):
    chosen = save(shop()), "--value", "memory_growth"
    assert output("convert", *chosen, "--nolineno", "-f", "raw").splitlines() == [
        f"main (app.py);keep (app.py) {6 * MIB}",
        f"main (app.py);load (app.py) {2 * MIB}",
    ]
    graph = output("convert", *chosen, "-f", "flamegraph")
    assert "memory_growth: 8.0 MiB" in graph
    assert "keep (app.py:30) (6.0 MiB, 75.00%)" in graph
    profiles = json.loads(output("convert", *chosen, "-f", "speedscope"))["profiles"]
    assert [(p["unit"], p["weights"]) for p in profiles] == [
        ("bytes", [2 * MIB]),
        ("bytes", [6 * MIB]),
    ]
    events = json.loads(output("convert", *chosen, "-f", "chrometrace"))
    assert [e["ts"] for e in events if e["name"] == "keep"] == [0, 6 * MIB]
    assert [v["name"] for v in report_data(*chosen)["values"] if v["isShown"]] == ["memory_growth"]

    # These keep all values, and remember the choice.
    for name in "a.pitviper", "a.pb.gz":
        output("convert", *chosen, "-o", tmp_path / name)
        assert totals(tmp_path / name) == SHOP
        assert "Showing memory_growth: 8.0 MiB" in output("report", tmp_path / name)
        assert "Showing" not in output("report", tmp_path / name, "--value", "samples")


@pytest.mark.parametrize("view", ["flat", "tree", "callers", "lines"])
@pytest.mark.parametrize(
    ("value", "row"),
    [
        ("memory_growth", r"75\.0% +6\.0 MiB .*keep"),
        ("wait", r"100\.0% +2\.50 s .*serve"),
        ("wall", r"99\.2% +2\.50 s .*serve"),
    ],
)
def test_report_shows_a_value_in_its_unit(save, view, value, row):
    assert re.search(row, output("report", save(shop()), "--view", view, "--value", value))


def test_diff_compares_a_value_and_can_fail_on_it(save, tmp_path):
    flags = "--value", "memory_growth", "--by", "amount", "-o", tmp_path / "d.svg", "--fail-above"
    sides = save(shop()), save(shop(kept=10 * MIB))
    result = run("diff", *sides, *flags, "49")
    assert result.returncode == 3
    assert "memory_growth: 8.0 MiB to 12.0 MiB, +50.0%." in result.stdout
    assert re.search(r"6\.0 MiB +10\.0 MiB +\+4\.0 MiB +keep", result.stdout)
    assert "(6.0 MiB → 10.0 MiB, +4.0 MiB)" in (tmp_path / "d.svg").read_text()
    assert run("diff", *sides, *flags, "51").returncode == 0


def test_profile_of_values_alone_needs_no_samples(save, tmp_path):
    heap = weighted.Builder(rate=1)
    heap.total((heap.thread(heap.process(1, "x"), 0, ""), "[cache]"), 0, {"size/bytes": 4096})
    output("convert", save(heap), "--value", "size", "-o", tmp_path / "heap.pitviper")
    assert output("convert", tmp_path / "heap.pitviper", "-f", "raw") == "[cache] 4096\n"
    result = run("diff", tmp_path / "heap.pitviper", save(shop()), "-o", tmp_path / "d.svg")
    assert_refused(result, "shows size (bytes)", "--value")


@pytest.mark.parametrize("command", ["report", "convert -f raw", "diff -o - FILE"])
def test_unknown_value_is_refused_with_those_that_the_file_has(save, command):
    path = save(shop())
    result = run(*(path if w == "FILE" else w for w in command.split()), path, "--value", "bytes")
    names = "samples (count), wall (nanoseconds), wait (nanoseconds), memory_growth (bytes)"
    assert_refused(result, "no value is named 'bytes'", names)


def test_name_and_unit_of_a_value_stay_text(save):
    name = "<svg>\x1b[2J"
    file = weighted.Builder()
    file.sample(0, (file.thread(file.process(1, "x"), 1, ""), "f:1"), 1, {f"{name}/{name}": 5})
    path = save(file)
    for arguments in ["report"], ["convert", "-f", "flamegraph"], ["diff", path, "-o", "-"]:
        result = run(*arguments, path, "--value", name)
        assert result.returncode == 0
        assert "\x1b" not in result.stdout + result.stderr
        assert arguments == ["report"] or "<svg>" not in result.stdout
    assert "\x1b" not in run("report", path, "--value", "other").stderr


def test_growth_of_version_1_is_a_value():
    kibibytes = sum(2**32 - 1 - i for i in range(0, 64, 7))
    for name in "version-1.pitviper", "version-1-totals.pitviper":
        rows = totals(ROOT / "tests/data" / name).values()
        assert sum(rows, collections.Counter()) == {
            "samples": 64,
            "memory_growth": kibibytes * 1024,
        }


def foreign(*types, period=None):
    profile = pprof.Profile(*types, period=period)
    profile.function(1, "main", "app.py")
    profile.location(1, (1, 10))
    return profile


def test_another_tools_pprof_keeps_its_sample_types_and_labels(save):
    heap = foreign("alloc_objects/count", "alloc_space/bytes", "inuse_space/bytes")
    heap.sample([1], [2, 96, 0], {"state": "running", "span name": "a", "thread id": "7"})
    heap.sample([1], [0, 0, 32])
    assert totals(save(heap)) == {
        ("main", (("span name", "a"), ("state", "running")), None): {
            "alloc_objects": 2,
            "alloc_space": 96,
        },
        ("main", (), None): {"inuse_space": 32},
    }


def test_time_that_is_not_the_count_times_the_period_is_kept_exactly(save):
    profile = foreign("samples/count", "cpu/nanoseconds", period=("cpu/nanoseconds", 10**7))
    profile.sample([1], [2, 2 * 10**7])
    raw = "--value", "cpu", "-f", "raw"
    assert output("convert", save(profile), *raw) == "main (app.py:10) 20000000\n"
    profile.sample([1], [1, 5])
    assert output("convert", save(profile), *raw) == "main (app.py:10) 20000005\n"


def test_values_and_labels_past_the_limits_are_cut_with_a_note(save):
    profile = foreign("samples/count", *(f"v{n}/bytes" for n in range(33)))
    profile.sample([1], [1] * 34, {f"k{n:02}": "é" * 600 for n in range(33)})
    notes = run("convert", save(profile), "-f", "raw").stderr
    assert "more than 32 types of value" in notes
    assert "more than 32 labels" in notes
    (((_, labels, _), amounts),) = totals(save(profile)).items()
    assert labels == tuple((f"k{n:02}", "é" * 510 + "...") for n in range(32))
    assert len(amounts) == 1 + 32


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.sample(0, (0, "f:1"), 1, {f"v{n}/count": 1 for n in range(5)}),
        lambda file: file.sample(0, (0, "f:1"), 1, {}, (9, 0)),
        lambda file: file.sample(0, (0, "f:1"), 1, {}, (0, 9)),
        lambda file: file.sample(0, (0, "f:1"), 2**32, {}),
        lambda file: file.link(9, "f:1"),
        lambda file: file.labels({f"k{n}": n for n in range(33)}),
        lambda file: [file.value_type(f"v{n}/count") for n in range(31)],
        lambda file: file.add(recordings.TOTAL, 0, 1, 0, 0, 1, 1, 0, 5, 0, 0),
    ],
)
def test_recording_that_breaks_the_rules_is_refused(save, spoil):
    file = shop()
    spoil(file)
    assert_refused(run("convert", save(file), "-f", "raw"), "is not valid")


@needs_go
def test_go_reads_the_values_labels_and_linked_stacks(save, tmp_path):
    output("convert", save(shop()), "--value", "wait", "-o", tmp_path / "a.pb.gz")
    raw = go_pprof("-raw", tmp_path / "a.pb.gz")
    assert "samples/count wall/nanoseconds wait/nanoseconds[dflt] memory_growth/bytes" in raw
    assert re.search(r"200 +2000000000 +2004000000 +0:", raw)
    assert "request:[GET /cart]" in raw
    assert "linked_stack:[main (app.py:1);refresh (app.py:15);unlock (libc.so)]" in raw


def pushed(kind, path):
    """The one request's body, and what pitviper-push said."""
    bodies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url, program = f"http://127.0.0.1:{server.server_port}", PITVIPER.with_name("pitviper-push")
        result = run(f"--{kind}", url, path, program=program, env={**os.environ, "no_proxy": "*"})
    assert result.returncode == 0, result.stderr
    (body,) = bodies
    return body, result.stderr


def test_pyroscope_gets_all_values_and_the_labels_that_make_few_series(save, tmp_path):
    file = shop(started=time.time_ns())
    for n in range(201):
        tags = file.labels({"user": n, "trace.id": "ab", "host": "db", "a.b": "1", "a b": "2"}), 0
        file.sample(300 + n, (0, "main:1;query:9"), 1, {}, tags)
    body, notes = pushed("pyroscope", save(file))
    assert "not sent the label 'user', the label 'trace.id', linked stacks" in notes
    message = zlib.decompressobj(wbits=31).decompress(body[body.index(b"\x1f\x8b\x08") :])
    (tmp_path / "sent").write_bytes(message)
    cart = (("attempt", "0"), *CART[1:])
    assert totals(tmp_path / "sent") == {
        **{(stack, cart if labels else (), None): row for (stack, labels, _), row in SHOP.items()},
        ("main;query", (("a_b", "1,2"), ("label_host", "db")), None): {"samples": 201},
    }


DECODE_OTLP = """
import gzip, json, sys
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as otlp

request = otlp.ExportProfilesServiceRequest.FromString(gzip.decompress(sys.stdin.buffer.read()))
strings = request.dictionary.string_table
attributes = [
    (strings[each.key_strindex], getattr(each.value, each.value.WhichOneof("value")))
    for each in request.dictionary.attribute_table[1:]
]
links = request.dictionary.link_table
json.dump({
    f"{strings[p.sample_type.type_strindex]}/{strings[p.sample_type.unit_strindex]}": {
        s.values[0]: dict(attributes[i - 1] for i in s.attribute_indices) | (
            {"link": f"{links[s.link_index].trace_id.hex()} {links[s.link_index].span_id.hex()}"}
            if s.link_index else {}
        )
        for s in p.samples if s.values[0]
    }
    for p in request.resource_profiles[0].scope_profiles[0].profiles
}, sys.stdout)
"""


@needs_decoders
def test_otlp_gets_a_profile_for_each_value_with_labels_and_links_as_attributes(save):
    body, notes = pushed("otlp", save(shop(started=time.time_ns())))
    found = json.loads(subprocess.check_output([PYTHON, "-c", DECODE_OTLP], input=body))
    waker = "main (app.py:1);refresh (app.py:15);unlock (libc.so)"
    assert notes == ""
    assert list(found) == ["samples/count", "wait/nanoseconds", "memory_growth/bytes"]
    assert found["memory_growth/bytes"] == {str(2 * MIB): dict(CART), str(6 * MIB): {}}
    assert found["wait/nanoseconds"] == {
        "2004000000": {**dict(CART), "pitviper.linked_stack": waker},
        "500000000": {"pitviper.linked_stack": "[timer]"},
    }


@needs_decoders
def test_otlp_gets_a_trace_as_a_link_and_never_as_an_attribute(save):
    file = weighted.Builder(started=time.time_ns())
    place = file.thread(file.process(10, "server", process_name="shop"), 10, "main"), "main:1"
    trace, span = "0af7" * 8, "b7ad" * 4
    both = file.labels({"request": "GET /", "trace_id": trace, "span_id": span})
    file.sample(0, place, 3, {}, (both, 0))
    file.sample(3, place, 2, {}, (file.labels({"trace_id": "not one"}), 0))
    body, _ = pushed("otlp", save(file))
    found = json.loads(subprocess.check_output([PYTHON, "-c", DECODE_OTLP], input=body))
    assert found["samples/count"] == {
        "3": {"request": "GET /", "link": f"{trace} {span}"},
        "2": {"trace_id": "not one"},
    }
