"""--label and --by-label, and the labels of an HTML report."""

import json
import xml.etree.ElementTree as ET

import pytest

from browsing import browse
from driving import assert_refused, run
from harness import weighted

HOSTILE = "GET /</script><b>;x\n\x1b[31m"


@pytest.fixture
def shop(tmp_path):
    file = weighted.Builder()
    thread = file.thread(file.process(10, "server"), 10, "main")
    tick = 0
    for labels, frames, ticks in [
        ({"request": "GET /users/{id}", "tenant": 7}, "main:1;user:5;query:9", 40),
        ({"request": "GET /users/{id}", "tenant": 17}, "main:1;user:5", 10),
        ({"request": "POST /orders", "tenant": 7}, "main:1;order:7;query:9", 30),
        ({"request": HOSTILE}, "main:1;missing:3", 5),
        ({}, "main:1;poll:2", 15),
    ]:
        file.sample(tick, (thread, frames), ticks, {}, (file.labels(labels) if labels else 0, 0))
        tick += ticks
    (tmp_path / "shop.pitviper").write_bytes(file.finish())
    return tmp_path / "shop.pitviper"


def output(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def stacks(*arguments):
    lines = output("convert", "-f", "raw", "--nolineno", *arguments).replace(" (app.py)", "")
    return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines.splitlines()}


@pytest.mark.parametrize(
    "choices, samples",
    [
        (["request=GET /users/{id}"], 50),
        (["request=^POST"], 30),
        (["request=users", "request=orders"], 80),
        (["request=users", "tenant=7"], 40),
        (["tenant=7"], 70),
        (["tenant=."], 80),
    ],
)
@pytest.mark.parametrize("form", ["pitviper", "html", "pb.gz"])
def test_label_keeps_samples_that_match_each_key(shop, form, choices, samples):
    copy = shop.with_name(f"copy.{form}")
    output("convert", shop, "-o", copy)
    assert sum(stacks(copy, *(f"--label={x}" for x in choices)).values()) == samples


def test_label_keeps_the_times_of_its_samples(shop):
    assert stacks(shop, "--label", "tenant=7", "--from", 0.3, "--to", 0.6) == {
        "main;user;query": 10,
        "main;order;query": 10,
    }
    trace = json.loads(output("convert", shop, "-f", "speedscope", "--label", "request=orders"))
    assert sum(trace["profiles"][0]["weights"]) == pytest.approx(0.3)


def test_by_label_nests_the_values_at_the_root(shop):
    assert stacks(shop, "--by-label", "tenant", "--by-label", "request", "--focus", "query") == {
        "[tenant: 7];[request: GET /users/{id}];main;user;query": 40,
        "[tenant: 7];[request: POST /orders];main;order;query": 30,
    }
    assert stacks(shop, "--by-label", "request")["[no request];main;poll"] == 15


def test_value_stays_text_in_every_output(shop):
    flags = [shop, "--by-label", "request"]
    (stack,) = (x for x in stacks(*flags) if x.endswith("missing"))
    assert len(stack.split(";")) == 3
    assert "\x1b" not in stack + output("report", *flags, "--view", "tree")
    picture = ET.fromstring(output("convert", *flags, "-f", "flamegraph"))
    assert "GET /</script><b>" in "".join(picture.itertext())
    assert "</script><b>" not in output("convert", *flags, "-f", "html")


def test_key_that_no_sample_has_is_told_with_those_that_there_are(shop):
    result = run("convert", shop, "-f", "raw", "--label", "route=users")
    assert "no sample has the label 'route'; there are: request, tenant" in result.stderr
    assert result.stdout == ""


def test_wrong_uses_are_refused_with_a_remedy(shop):
    assert_refused(run("report", shop, "--label", "users"), "KEY=PATTERN", status=2)
    result = run("record", "--label", "a=b", "-o", shop.with_name("new.pitviper"), "--", "true")
    assert_refused(result, "to 'pitviper report' or 'convert' afterwards", status=2)


def test_report_has_a_picker_that_filters_every_part(shop):
    output("convert", shop, "-o", shop.with_suffix(".html"))
    browse("chromium", "report_labels", shop.with_suffix(".html"))
