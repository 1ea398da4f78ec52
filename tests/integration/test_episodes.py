"""The views of requests, slow calls and stalls, against what real programs log."""

from importlib.util import find_spec

import pytest

from driving import bpf_only, each_engine, every_series, remote_only
from episodes import assert_finds_stalls, episodes_of, only, record_scene, view

needs_loops = pytest.mark.skipif(
    not (find_spec("gevent") and find_spec("uvloop")), reason="needs gevent and uvloop"
)


@each_engine
@every_series(since=(3, 8))
def test_page_has_the_stalls_of_asyncio_and_none_for_a_busy_loop(python, tmp_path):
    assert_finds_stalls(python, "asyncio", tmp_path / "run.html")


@remote_only
def test_cpu_mode_has_the_stalls_that_compute(python, tmp_path):
    assert_finds_stalls(python, "asyncio", tmp_path / "run.pitviper", "cpu")


@needs_loops
@bpf_only
def test_uvloop_stalls_though_it_has_no_frames(python, tmp_path):
    assert_finds_stalls(python, "uvloop", tmp_path / "run.pitviper")


@needs_loops
@remote_only
def test_greenlets_stall_the_hub(python, tmp_path):
    assert_finds_stalls(python, "gevent", tmp_path / "run.pitviper")


@each_engine
def test_slow_call_is_found_and_many_short_ones_are_not_one(python, tmp_path):
    page = tmp_path / "run.html"
    log, summary = record_scene(python, "shop", page, "--mode", "wall", "-r", 250)
    calls = episodes_of("slow", page)
    start, end = only(log, "block")
    [stale] = [call for call in calls if call.start < (start + end) / 2 < call.end]
    assert stale.heading.startswith("orders (episodic.py:"), stale
    for call in calls:
        name = call.heading.split()[0]
        if name in ("orders", "price") and call.bound != "at most":
            assert any(each == name and call.is_true_of(a, b) for each, a, b in log), call
    assert "stalled" not in summary


@remote_only
def test_slowest_request_of_a_route_is_the_one_that_was_logged(python, tmp_path):
    page = tmp_path / "run.html"
    log, _ = record_scene(python, "web", page, "--mode", "wall", "--requests")
    start, end = only(log, "block")
    [slow] = [each for each in episodes_of("requests", page) if each.start < end - 0.2 < each.end]
    assert slow.heading.startswith("GET /orders: ")
    assert " in server: " in slow.facts and " asleep" in slow.facts
    assert slow.bound == "about" or slow.lies_within(start, end)
    lines = view("requests", page)
    assert any(line.startswith("GET /cart: ") and "asleep" not in line for line in lines)
    assert any("block (episodic.py:" in line and line.endswith(", asleep") for line in lines)
