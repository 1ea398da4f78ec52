"""The exact figures of the views of requests, slow calls and stalls, on made-up recordings."""

import random

import pytest

from browsing import browse
from driving import assert_refused, run
from episodes import episodes_of, view
from harness import recordings, timed
from harness.recordings import ACTIVE
from harness.timed import (
    AS_TASK,
    CALLBACK,
    IO,
    NEW_TURN,
    ORDERS,
    POLL,
    SAME_TURN,
    SERVING,
    SLEEP,
    UNMOVED,
    WANTS_GIL,
)

REBUILD = f"{ORDERS}:14;rebuild:19"
WSGI = "<module>:20;wsgiref/handlers.py/run:2"
ONE_TURN = NEW_TURN, SAME_TURN


@pytest.fixture
def save(tmp_path):
    def write(file, *version):
        (tmp_path / "run.pitviper").write_bytes(file.finish(*version))
        return tmp_path / "run.pitviper"

    return write


def headings(name, *arguments):
    return [line for line in view(name, *arguments) if "): " in line and " of a" in line]


def among_usual_calls(act, **options):
    file = timed.Builder(**options)
    file.serve_as_usual()
    act(file)
    file.put(f"{SERVING};socket.py/accept:3", IO)
    file.serve_as_usual()
    return file


def test_slow_calls_have_their_times_and_the_chain_in_which_they_differed(save):
    file = timed.Builder()
    for ticks in 100, 104, 98:
        file.serve_as_usual()
        file.put(REBUILD, SLEEP, weight=ticks)
        file.put(f"{SERVING};socket.py/accept:3", IO, weight=300 if ticks == 104 else 5)
    assert view("slow", save(file)) == [
        "orders (app.py:10): 3 calls of about 1.0 s, where most take under 10 ms",
        "about 1.0 s  at 1.85 s in main: 1.0 s asleep",
        "about 1.0 s  at 0.40 s in main: 1.0 s asleep",
        "about 980 ms  at 6.29 s in main: 980 ms asleep",
        "handle (app.py:7) > orders (app.py:14) > rebuild (app.py:19)",
    ]


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        (lambda file: file.stay(50, REBUILD, SLEEP, (0, UNMOVED)), "orders about"),
        (lambda file: file.stay(50, REBUILD), "orders at most"),
        (lambda file: [file.put(REBUILD, IO, weight=5) for _ in range(10)], "orders at most"),
        (lambda file: file.stay(50, f"{ORDERS}:12;query:17"), "orders at most"),
        (lambda file: file.put(f"{ORDERS}:12;query:17", IO, weight=50), "query about"),
    ],
    ids=["unmoved", "computing", "separate waits", "calls in a loop", "one of those"],
)
def test_only_what_is_known_as_one_call_is_called_so(save, act, expected):
    [heading] = headings("slow", save(among_usual_calls(act)))
    name, bound = expected.split(" ", 1)
    assert heading.startswith(f"{name} (") and f": 1 call of {bound} 500 ms," in heading


def test_lost_stacks_native_frames_and_missed_ticks_do_not_end_a_call(save):
    def act(file):
        file.stay(20, REBUILD)
        file.put("[unreadable]")
        file.ticks += 9
        file.stay(20, f"start@python;{ORDERS}:14;call@python;rebuild:19;[gc]")

    [call] = episodes_of("slow", save(among_usual_calls(act)))
    assert (call.start, call.end) == (0.4, 0.9)
    assert call.facts.endswith("400 ms on a CPU, 100 ms not sampled")


def test_gaps_part_calls_in_cpu_mode_unless_both_sides_are_slow(save):
    file = timed.Builder("cpu")
    for ticks in [1] * 20 + [50] + [1] * 20 + [40, 40] + [1] * 5:
        file.ticks += 30
        file.stay(ticks, REBUILD)
    calls = episodes_of("slow", save(file))
    assert [round(x.end - x.start, 2) for x in calls] == [1.1, 0.5]
    assert calls[0].heading.startswith("rebuild (app.py:18): 2 calls of at most 1.1 s")
    assert view("slow", save(file))[-1].startswith("<module> (app.py:20) > serve (app.py:3) > ")


@pytest.mark.parametrize("duty", [0.1, 0.35, 0.5, 0.7])
def test_cpu_mode_tells_one_long_call_from_many_that_follow_closely(save, duty):
    file, chance = timed.Builder("cpu"), random.Random(1)
    for tick in range(3000):
        if 1500 <= tick < 1600 or chance.random() < duty:
            file.ticks = tick
            file.put(REBUILD)
    calls = episodes_of("slow", save(file))
    assert len(calls) == 1 or (duty > 0.5 and not calls)
    for call in calls:
        assert call.bound == "at most" and call.start <= 15 < 15.95 < call.end
        assert call.end - call.start < 1 + 2 * duty


def test_main_loop_that_only_gaps_interrupt_is_no_slow_call(save):
    file = timed.Builder("cpu")
    for ticks in [1] * 20 + [50] + [1] * 20:
        file.ticks += 30
        file.stay(ticks, SERVING)
    assert headings("slow", save(file)) == []


def test_runs_that_chance_explains_are_no_slow_calls(save):
    file, chance = timed.Builder(), random.Random(1)
    for _ in range(6000):
        file.put(REBUILD if chance.random() < 0.6 else f"{SERVING};handle:9")
    assert headings("slow", save(file)) == []


def test_call_that_the_recording_cuts_off_has_a_lower_bound(save):
    path = save(among_usual_calls(lambda file: file.put(REBUILD, IO, weight=100)))
    assert ": 1 call of at least 600 ms," in headings("slow", path, "--to", 1)[0]
    assert ": 1 call of at least 400 ms," in headings("slow", path, "--from", 1)[0]


def test_format_1_has_slow_calls(save):
    file = recordings.Builder()
    thread = file.thread(file.process(10, "shop"), 10, "main")
    for ticks in [1] * 20 + [100] + [1] * 20:
        file.run(ticks, (thread, "main:2;orders:7;work:9", ACTIVE))
        file.run(1, (thread, "main:3", 0))
    assert headings("slow", save(file, 1)) == [
        "orders (app.py:1): 1 call of at most 1.0 s, where most take under 10 ms"
    ]


def test_serial_numbers_tell_calls_apart_and_together(save):
    file = timed.Builder()
    source = "def run():\n    self.result = application(environ, start)\n"
    file.add(
        timed.SOURCE_RECORD, *map(file.string, ["/usr/lib/python3.12/wsgiref/handlers.py", source])
    )
    route = file.labels({"request": "GET /orders"})
    stack = f"{WSGI};handle:7*;orders:14;rebuild:19"
    file.put(SERVING, IO, weight=9)
    for serial in range(1, 100):
        file.stay(60 if serial == 50 else 1, stack, request=(route, serial))
    file.put(SERVING, IO, weight=9)
    assert headings("slow", save(file)) == [
        "rebuild (app.py:18): 1 call of about 600 ms, where most take under 10 ms"
    ]


@pytest.mark.parametrize(
    ("line", "has_source", "expected"),
    [
        (14, True, "query (app.py:16): 1 call of about"),
        (12, True, "orders (app.py:10): 1 call of about"),
        (15, True, "orders (app.py:10): 1 call of about"),
        (14, False, "handle (app.py:4): 1 call of about"),
    ],
    ids=["plain call", "loop", "map", "no source"],
)
def test_source_tells_how_far_one_callback_is_one_call(save, line, has_source, expected):
    file = timed.Builder(has_source=has_source)
    stack = f"{CALLBACK};handle:7*;orders:{line};query:17{'*' * (line == 15)}"
    for ticks in [1] * 30 + [50] + [1] * 30:
        file.stay(ticks, stack, turns=ONE_TURN)
    [heading] = headings("slow", save(file))
    assert heading.startswith(expected)


def stalling(mode="wall"):
    file = timed.Builder(mode)
    file.put(POLL, IO, NEW_TURN, 50)
    file.stay(100, f"{CALLBACK};query:17*", turns=(NEW_TURN, NEW_TURN))
    file.stay(20, f"{CALLBACK};handle:7*;orders:14;rebuild:19", turns=ONE_TURN)
    file.put(f"{CALLBACK};query:17*;socket.py/readinto:7", IO, NEW_TURN, 30)
    file.put(f"{CALLBACK};handle:9*", WANTS_GIL, NEW_TURN, 7)
    file.put(POLL, IO, NEW_TURN, 50)
    return file


def test_stalls_have_the_line_that_held_the_loop_and_how(save):
    assert view("stalls", save(stalling())) == [
        "Each time that one callback, task or greenlet held an event loop for more than 100 ms.",
        "query (app.py:17): 1 stall of about 300 ms",
        "about 300 ms  at 1.70 s in main, in a blocking call: 300 ms on I/O",
        "query (app.py:17) > readinto (socket.py:7)",
        "rebuild (app.py:19): 1 stall of about 200 ms",
        "about 200 ms  at 1.50 s in main, computing: 200 ms on a CPU",
        "handle (app.py:7) > orders (app.py:14) > rebuild (app.py:19)",
    ]


def test_threshold_can_be_chosen_and_a_page_can_only_raise_it(save, tmp_path):
    path, page = save(stalling()), tmp_path / "run.html"
    assert run("convert", path, "-o", page, "--stall-threshold", "50ms").returncode == 0
    for file in path, page:
        counts = [len(headings("stalls", file, "--stall-threshold", n)) for n in (50, 100, 250)]
        assert counts == [3, 2, 1]
    assert view("stalls", page, "--stall-threshold", 20)[0].endswith("more than 50 ms.")
    assert_refused(run("report", path, "--stall-threshold", "0.1"), "--stall-threshold", status=2)


def test_cpu_mode_says_only_what_it_knows_of_a_blocking_call(save):
    file = timed.Builder("cpu")
    for turn in NEW_TURN, NEW_TURN, SAME_TURN, NEW_TURN:
        file.ticks += 30
        file.put(f"{CALLBACK};query:17*", turn=turn)
    lines = view("stalls", save(file))
    assert "most blocking calls are missing" in lines[1]
    assert lines[2:4] == [
        "Near query (app.py:17): 1 stall of at least 320 ms",
        "at least 320 ms  at 0.61 s in main, mostly off the CPU: "
        "20 ms on a CPU, 300 ms not sampled",
    ]


def test_without_turns_only_a_single_wait_is_a_stall(save):
    file = timed.Builder()
    file.stay(50, f"{CALLBACK};rebuild:19*")
    file.put(f"{CALLBACK};query:17*", IO, weight=30)
    path = save(file)
    assert "Nothing in this profile tells one callback from the next" in view("stalls", path)[1]
    assert headings("stalls", path) == ["query (app.py:17): 1 stall of at least 300 ms"]


def test_dropping_samples_does_not_join_two_callbacks(save, tmp_path):
    file = timed.Builder()
    for _ in range(30):
        file.put(f"{CALLBACK};rebuild:19*", turn=NEW_TURN)
        file.put(f"{CALLBACK};query:17*", turn=SAME_TURN)
    run("convert", save(file), "--focus", "query", "-o", tmp_path / "less.pitviper")
    assert view("stalls", tmp_path / "less.pitviper")[0].startswith("No callback")


def test_routes_have_their_time_their_lines_and_their_slowest_requests(save):
    assert view("requests", save(timed.eventful()))[1:] == [
        "GET /orders: 300 ms on I/O, 200 ms on a CPU",
        "300 ms  rebuild (app.py:19), on I/O",
        "100 ms  query (app.py:17), on a CPU",
        "100 ms  rebuild (app.py:19), on a CPU",
        "Its slowest requests:",
        "at least 400 ms  at 1.00 s in main, trace ab12: 300 ms on I/O, 100 ms on a CPU",
        "300 ms  rebuild (app.py:19), on I/O",
        "100 ms  rebuild (app.py:19), on a CPU",
        "GET /<b>\\x1b: 100 ms on a CPU",
        "100 ms  query (app.py:17), on a CPU",
    ]


def test_interleaved_requests_last_from_their_first_sample_to_their_last(save):
    file = timed.Builder()
    path, route = (file.labels({"request": name}) for name in ("GET /7", "GET /{id}"))
    file.put(POLL, IO, weight=10)
    for tick in range(30):
        for serial in (1, 2, 2) if tick < 10 else (2, 2):
            is_running = serial == 1 or tick == 0
            labels = route if tick else path
            kind = timed.RUNNING if is_running else AS_TASK
            file.put(f"{CALLBACK};query:17*", kind, request=(labels, serial))
            file.ticks -= 1
            if serial == 2 and is_running:
                break
        file.ticks += 1
    file.put(POLL, IO, weight=10)
    requests = episodes_of("requests", save(file))
    assert [(x.heading.split(":")[0], x.bound, x.facts) for x in requests] == [
        ("GET /{id}", "about", " in main: 290 ms suspended, 10 ms on a CPU"),
        ("GET /{id}", "about", " in main: 100 ms on a CPU"),
    ]


@pytest.mark.parametrize("name", ["requests", "slow", "stalls"])
def test_page_filters_and_merges_give_what_the_recording_gives(save, tmp_path, name):
    path, page, twice = save(timed.eventful()), tmp_path / "run.html", tmp_path / "two.pitviper"
    run("convert", path, "-o", page)
    paths, pages = (path, tmp_path / "copy.pitviper"), (page, tmp_path / "copy.html")
    for original, copy in paths, pages:
        copy.write_bytes(original.read_bytes())
    run("convert", *paths, "-o", twice)
    assert view(name, page) == view(name, path)
    assert view(name, *pages) == view(name, *paths) == view(name, twice)
    assert [each.start for each in episodes_of(name, twice)] == [1, 3]
    for flags, is_kept in [
        (["--label", "request=orders", "--thread", "main", "--focus", "rebuild"], True),
        (["--from", 0.5, "--to", 1.5], True),
        (["--label", "request=<b>"], False),
        (["--ignore", "rebuild"], False),
        (["--to", 0.9], False),
    ]:
        for file in path, page:
            assert any("400 ms  at" in line for line in view(name, file, *flags)) == is_kept, flags


def test_views_say_what_a_profile_lacks(save, tmp_path):
    path = save(among_usual_calls(lambda _: None))
    assert view("requests", path) == [
        "No sample is known to be of a request. Record with --requests."
    ]
    assert view("slow", path)[0].startswith("No call was seen")
    assert view("stalls", path)[0].startswith("No event loop")
    run("convert", path, "-o", tmp_path / "run.pb.gz")
    assert "needs the times of samples" in view("slow", tmp_path / "run.pb.gz")[-1]


def test_long_run_keeps_the_worst_and_counts_the_rest(save):
    file = timed.Builder()
    route = file.labels({"request": "GET /orders"})
    for serial in range(1, 20001):
        ticks = 900 if serial == 77 else 20 if serial % 4 == 0 else 1
        file.put(f"{CALLBACK};query:17*", IO, NEW_TURN, ticks, (route, serial))
    path = save(file)
    for name in "requests", "slow", "stalls":
        found = episodes_of(name, path)
        assert len(found) == 500 and round(max(x.end - x.start for x in found)) == 9
        assert any(x.startswith("Left out for want of room: 4501 ") for x in view(name, path))


def test_click_selects_the_range_and_the_thread(save, tmp_path):
    file = timed.eventful()
    file.main, file.ticks = file.thread(0, 11, "other"), 0
    file.put("rebuild:19", IO, weight=200)
    run("convert", save(file), "-o", tmp_path / "run.html")
    browse("chromium", "report_episodes", tmp_path / "run.html")
