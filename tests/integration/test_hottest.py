"""Every view leads with the user's own lines, and gives the same figures for them."""

import json
import re
import subprocess

import pytest

from browsing import browse
from driving import assert_refused, each_engine, every_series, run, some_series
from harness import recordings
from harness.process import PITVIPER
from harness.recordings import ACTIVE, CHARGED, SUSPENDED, signed

PYTHON, NATIVE, GIL_WAIT, LOCK, IO, SLEEP = 1, 2, 4, 5, 6, 7
BLOCKS = 6  # holds the GIL while another thread waits for it
FOLDERS = {"std": "/usr/lib/python3.12/", "site": "/usr/lib/python3.12/site-packages/"}

THREAD = "Thread._bootstrap:9:std/threading.py;Thread.run:8:std/threading.py"
POOL = f"{THREAD};_worker:81:std/concurrent/futures/thread.py"
JOB = f"{POOL};_WorkItem.run:58:std/concurrent/futures/thread.py"
WAIT = "Condition.wait:320:std/threading.py"
GET = f"Queue.get:171:std/queue.py;{WAIT}"
FORK = (
    "Popen._launch:71:std/multiprocessing/popen_fork.py;"
    "BaseProcess._bootstrap:314:std/multiprocessing/process.py"
)
LOADER = "_worker_loop:275:site/torch/worker.py"


class Scene(recordings.Builder):
    def __init__(self, mode="wall"):
        super().__init__(mode)
        facts = signed(7), 0, self.string("app"), 0, self.string("Python v3.12.1"), 0
        self.add(recordings.PROCESS, 0, *facts)
        self.process_count = 1
        self.thread(0, 7, "MainThread")

    def frame(self, text):
        """Python may also be "name:line:file", with a file that starts in one of FOLDERS."""
        if text.count(":") == 2 and text not in self.frames:
            self.frames[text] = len(self.frames)
            name, line, file = text.split(":")
            folder, _, short = file.partition("/")
            path = FOLDERS[folder] + short if folder else file
            names = self.string(name), self.string(path), self.string(short)
            self.add(recordings.FRAME, *names, 0, 0, signed(int(line)), signed(1), 0, 0)
        return super().frame(text)

    def spend(self, count, frames, category=PYTHON, state=0, thread=0):
        state |= ACTIVE if category in (PYTHON, NATIVE) else 0
        self.add(recordings.TOTAL, thread, self.stack(frames), state, category, count, 0)
        return self


@pytest.fixture
def show(tmp_path):
    def run_on(scene, *flags, command="report"):
        (tmp_path / "run.pitviper").write_bytes(scene.finish())
        result = run(command, tmp_path / "run.pitviper", *flags)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run_on


def hottest(text, heading="Hottest lines"):
    block = re.search(rf"^{heading}:\n((?: .*\n)+)", text, re.M)[1]
    return re.findall(r"^ +([\d.]+%)  (\S+ \(.*?\))", block, re.M)


def functions(text):
    """Own share, total share and caption, in the first table."""
    block = re.search(r"^ +own .*\n((?: .*\n|100.*\n)+)", text, re.M)[1]
    return re.findall(r"^ *([\d.]+%)(?: +\d+)? +([\d.]+%)(?: +\d+)?  (\S.*)$", block, re.M)


def pandas_script():
    scene = Scene("cpu")
    for row in range(13):
        apply = "main:4;apply:9:site/pandas/frame.py"
        scene.spend(3, f"{apply};f{row}:2:site/pandas/core.py")
        scene.spend(2, f"{apply};main.<locals>.<lambda>:4;get{row}:2:site/pandas/core.py")
    return scene.spend(25, "main:5;parse:20").spend(10, "main:6;loads:3:std/json.py")


def test_line_includes_its_libraries_and_its_lambda(show):
    text = show(pandas_script())
    lines = [("65.0%", "main (app.py:4)"), ("25.0%", "parse (app.py:20)")]
    assert hottest(text) == [*lines, ("10.0%", "main (app.py:6)")]
    assert text.index("Hottest") < text.index("Time:") < text.index("function")
    svg = show(pandas_script(), "-f", "flamegraph", command="convert")
    assert "Hottest lines: 65.0% main (app.py:4) · 25.0% parse (app.py:20)" in svg


def test_lambda_that_is_called_from_elsewhere_shares_its_line(show):
    scene = Scene().spend(6, "main:9;<lambda>:4").spend(3, "main:4").spend(1, "main:9")
    assert hottest(show(scene)) == [("90.0%", "<lambda> (app.py:4)"), ("10.0%", "main (app.py:9)")]


def test_view_of_lines_is_ranked_by_the_hottest(show):
    text = show(pandas_script(), "--view=lines", "--limit=all")
    assert re.findall(r"  (\S+) \(/srv/app.py:1\)", text) == ["main", "parse"]
    assert "main (" in functions(text)[0][2]


def installed_program(launcher="<module>:8:/usr/local/bin/shop"):
    root = f"{launcher};main:3:site/shop/cli.py"
    scene = Scene("cpu").spend(6, f"{root};total:7:site/shop/cart.py;sum:2:site/shopping/money.py")
    return scene.spend(4, f"{root};loads:3:std/json.py")


@pytest.mark.parametrize(
    "launcher",
    ["<module>:8:/usr/local/bin/shop", "<module>:22:/srv/manage.py;main:18:/srv/manage.py"],
)
def test_installed_program_is_not_charged_to_its_launcher(show, launcher):
    text = show(installed_program(launcher))
    assert hottest(text) == [
        ("60.0%", "sum (shopping/money.py:2)"),
        ("40.0%", "main (shop/cli.py:3)"),
    ]
    assert "name it with --my-code" in text


@pytest.mark.parametrize("packages", [["shop"], ["other", "shop.cart"], ["shop/cart,other"]])
def test_installed_package_can_be_named_as_mine(show, packages):
    text = show(installed_program(), *(f"--my-code={package}" for package in packages))
    assert hottest(text)[0] == ("60.0%", "total (shop/cart.py:7)") and "--my-code" not in text


def test_name_that_fits_no_package_is_told(show):
    assert "that --my-code sho names" in show(installed_program(), "--my-code=sho")
    assert_refused(run("report", "--my-code=/srv/shop", "any"), "as it is imported", status=2)


@pytest.mark.parametrize("name", ["kept.pitviper", "kept.html"])
def test_file_remembers_my_code(show, tmp_path, name):
    show(installed_program(), "--my-code=shop", "-o", tmp_path / name, command="convert")
    assert hottest(run("report", tmp_path / name).stdout)[0][1] == "total (shop/cart.py:7)"


@pytest.mark.parametrize(
    ("frames", "category"),
    [
        (POOL, LOCK),
        (f"clone3@libc.so.6;{POOL};sem_wait@libc.so.6", LOCK),
        (f"{THREAD};consume:30;{GET}", LOCK),
        (f"{THREAD};run:5:site/tqdm/monitor.py;{WAIT}", LOCK),
        (f"main:2;{FORK};{LOADER};Queue.get:9:std/multiprocessing/queues.py", IO),
        ("[native thread: openblas]", LOCK),
        ("Arbiter.run:2:site/gunicorn/arbiter.py;Arbiter.sleep:3:site/gunicorn/arbiter.py", IO),
        ("init_process:2:site/gunicorn/workers/base.py;wait:3:site/gunicorn/workers/sync.py", IO),
    ],
)
def test_wait_for_work_is_set_apart(show, frames, category):
    scene = Scene().spend(100, "main:3").spend(400, frames, category)
    text = show(scene)
    assert hottest(text) == [("100.0%", "main (app.py:3)")] and "Time: 100% Python." in text
    assert functions(text) == [("100.0%", "100.0%", "main (app.py:1)")]
    assert "Left out as idle: 400 samples" in text
    svg = show(scene, "-f", "flamegraph", command="convert")
    assert 'your code <tspan class="share">100%' in svg and "all (500 samples" in svg
    assert re.search(r"Idle threads:\n.*\n100.0% +400 ", text)


@pytest.mark.parametrize(
    ("frames", "category"),
    [
        (f"{THREAD};transfer:30", LOCK),
        (f"{THREAD};transfer:30;{WAIT}", LOCK),
        (f"{THREAD};poll:30", SLEEP),
        (f"{THREAD};serve:30;ask:31;{GET}", LOCK),
        (f"{THREAD};transfer:3:site/bank/core.py", LOCK),
        (f"{THREAD};produce:3:site/bank/core.py;Queue.put:9:std/queue.py;{WAIT}", LOCK),
        (f"{JOB};fetch:30;readinto:7:std/socket.py", IO),
        (f"{JOB};connect:3:site/urllib3/pool.py;{GET}", LOCK),
        (JOB, SLEEP),
        (POOL, GIL_WAIT),
        (f"main:9;{GET}", LOCK),
        ("[native thread: reader]", IO),
    ],
)
def test_other_waits_are_not_idle(show, frames, category):
    text = show(Scene().spend(100, "main:3").spend(400, frames, category))
    assert "idle" not in text.lower() and "Time: 20% Python, 80% " in text


def test_deadlock_on_queues_is_not_hidden(show):
    scene = Scene().spend(5, "main:3").spend(100, "main:9;Thread.join:7:std/threading.py", LOCK)
    text = show(scene.spend(195, f"{THREAD};ping:30;{GET}", LOCK).spend(400, POOL, LOCK))
    assert hottest(text)[0] == ("65.0%", "ping (app.py:30)") and "idle: 400 samples" in text


def test_idle_threads_are_shown_if_there_is_nothing_else(show):
    text = show(Scene().spend(100, "main:3").spend(400, POOL, LOCK), "--focus=_worker")
    assert hottest(text)[0][0] == "100.0%" and "idle" not in text.lower()


def trainer():
    scene = Scene().spend(7, "train:16;_next_data:9:site/torch/loader.py", IO).spend(32, "train:17")
    worker = scene.thread(scene.process(8, "app", parent=0), 8, "MainThread")
    return scene.spend(61, f"train:16;{FORK};{LOADER};decode:5:site/PIL/Image.py", thread=worker)


def test_forked_worker_is_not_charged_to_its_parent_s_line(show):
    text = show(trainer(), "--lines", "--limit=all")
    assert hottest(text) == [
        ("61.0%", "decode (PIL/Image.py:5)"),
        ("32.0%", "train (app.py:17)"),
        ("7.0%", "train (app.py:16)"),
    ]
    assert ("0.0%", "7.0%", "train (app.py:16)") in functions(text)
    assert "\n39 samples" in show(trainer(), "--focus=train")
    svg = show(trainer(), "-f", "flamegraph", command="convert")
    assert "[forked] (61 samples" in svg and "train (app.py:16) (7 samples" in svg
    assert "[forked]" not in show(trainer(), "-f", "raw", command="convert")


BARE_FORK = """\
import os; from os import fork
def work():
    end = sum(os.times()[:2]) + 0.25
    while sum(os.times()[:2]) < end: sum(range(9999))
def spawn(job):
    if not os.fork():
        job()
        os._exit(0)
def twice():
    if not fork():
        work()
        os._exit(0)
    os.wait()
def main():
    spawn(work); spawn(twice)
    os.wait(); os.wait()
    work()
main()
"""


def stacks_in_tree(text):
    path, found = [], set()
    for indent, name in re.findall(r"% +\d+ +[\d.]+% +\d+  ( *)(\S+)", text):
        path[len(indent) // 2 :] = [name]
        found.add(";".join(path))
    return found


@each_engine
@every_series()
def test_child_of_a_bare_fork_is_not_charged_to_its_parent_s_lines(python, tmp_path):
    (tmp_path / "app.py").write_text(BARE_FORK)
    run("record", "-s", "-o", "run.pitviper", "--", python.path, "app.py", cwd=tmp_path)
    run("convert", "run.pitviper", "-o", "run.html", cwd=tmp_path)
    for name in ("run.pitviper", "run.html"):
        stacks = stacks_in_tree(
            run("report", name, "--view=tree", "--limit=all", cwd=tmp_path).stdout
        )
        assert {stack for stack in stacks if stack.endswith("work")} == {
            "<module>;main;work",
            "[forked];spawn;work",
            "[forked];twice;work",
        }
    raw = run("convert", "run.pitviper", "-f", "raw", cwd=tmp_path).stdout
    assert "main (app.py:15);spawn (app.py:7);work" in raw and "[forked]" not in raw


def test_holders_of_the_gil_that_read_alike_are_one_row(show):
    inner = ";".join(f"a_function_with_a_long_name_{i}:3" for i in range(4))
    scene = Scene().spend(40, f"{THREAD};consume:30", GIL_WAIT)
    scene.spend(30, f"main:2;{inner}", state=BLOCKS).spend(10, f"main:3;{inner}", state=BLOCKS)
    rows = re.search(r"another thread waited:\n((?: .*\n)+)", show(scene))[1]
    assert re.findall(r"[\d.]+%", rows) == ["100.0%"]


def test_diff_leaves_idle_threads_out(tmp_path):
    for name, work, idle in ("a", 6000, 6000), ("b", 4500, 36000):
        scene = Scene().spend(work, "main:3").spend(idle, POOL, LOCK)
        (tmp_path / name).write_bytes(scene.finish())
    for measure in "share", "time":
        flags = "--by", measure, "--fail-above", 5, "-o", "d.svg"
        result = run("diff", "a", "b", *flags, cwd=tmp_path)
        assert result.returncode == 0 and "_worker" not in result.stdout
        assert "6000 more samples of A, and 36000 of B" in result.stdout
        assert "60.00s to 45.00s, -25.0%" in result.stdout
    graph = (tmp_path / "d.svg").read_text()
    assert "without idle threads" in graph and "_worker" not in graph


def test_idle_threads_are_found_in_a_file_without_a_mode(show, tmp_path):
    scene = Scene().spend(1, "main:3").spend(1, "main:4").spend(4, POOL, LOCK)
    (tmp_path / "run.pitviper").write_bytes(scene.finish())
    run("convert", "run.pitviper", "-o", "run.json", cwd=tmp_path)
    text = run("report", "run.json", cwd=tmp_path).stdout
    assert hottest(text)[0][0] == "50.0%" and "Left out as idle: 4 samples" in text


def test_stacks_without_native_frames_join_the_tree(show):
    scene = Scene("cpu").spend(50, "_start@python;main:2;sorted@python;key:7;hash@python")
    scene.spend(30, "main:2;key:8").spend(5, "main:2;key:8;[unwind failed];memcpy@libc.so.6")
    scene.spend(15, "main:3;other:9")
    text = show(scene, "--view=tree")
    rows = re.findall(r"% +(\d+) +[\d.]+% +(\d+)  ( *\S+)", text)
    assert [(int(own), int(total), name) for own, total, name in rows] == [
        (0, 100, "_start"),
        (0, 100, "  main"),
        (0, 85, "    sorted"),
        (30, 85, "      key"),
        (50, 50, "        hash"),
        (0, 5, "        [unwind"),
        (5, 5, "          memcpy"),
        (15, 15, "    other"),
    ]
    note = "inferred from other samples for 50 that lacked them"
    assert note in text and note in show(scene, "-f", "flamegraph", command="convert")
    assert note in show(scene, "-f", "html", command="convert")
    assert "\nmain (app.py:2);key (app.py:8) 30" in show(scene, "-f", "raw", command="convert")


def test_page_has_the_figures_of_the_terminal(show, tmp_path):
    scene = trainer().spend(400, POOL, LOCK).spend(45, "main:4;main.<locals>.<genexpr>:4")
    scene.spend(15, "main:4").spend(40, "solve:8;[worker: libblas.so]", NATIVE, CHARGED)
    scene.spend(300, "[task];fetch:40;sleep:9:std/asyncio/tasks.py", 0, SUSPENDED)
    tagged = scene.process(9, "java", process_name="java", application="shop.jar")
    scene.spend(50, "serve:50", SLEEP, thread=scene.thread(tagged, 9, "main"))
    text = show(scene)
    assert 'process 9:"shop.jar"' in show(scene, "--view=tree", "-s")

    def tab(table, lines):
        return {
            "lines": [share + re.sub(r" \(|\)", "", line) for share, line in lines[:3]],
            "functions": [
                [share.replace("100.0", "100") for share in shares if share != "0.0%"]
                + [caption.split(" ")[0]]
                for *shares, caption in functions(table)[:6]
            ],
        }

    waited = [("100%", line) for _, line in hottest(text, "Lines at which tasks waited")]
    expected = {
        "tabs": {
            "Time": tab(text, hottest(text)),
            "Suspended tasks": tab(text.split("Suspended tasks:")[1], waited),
            "Idle threads": tab(text.split("Idle threads:")[1], []),
        },
        "split": ["Python61.2%", "Native16.0%", "I/O2.8%", "Sleep20.0%"],
        "idle": re.search(r"Left out as idle: \d+ samples", text)[0],
        "process": "9 shop.jar",
    }
    assert "Time: 61% Python, 16% native, 3% I/O, 20% sleep." in text
    (tmp_path / "expected.json").write_text(json.dumps(expected))
    show(scene, "-o", tmp_path / "run.html", command="convert")
    browse("chromium", "report_figures", tmp_path / "run.html", tmp_path / "expected.json")


PROGRAM = """\
import concurrent.futures, fractions, multiprocessing, time
def load():
    while time.process_time() < 0.3: sum(fractions.Fraction(1, n) for n in range(1, 200))
child = multiprocessing.get_context("fork").Process(target=load)
child.start()
pool = concurrent.futures.ThreadPoolExecutor(2)
list(pool.map(time.sleep, [0.001] * 2))
child.join()
"""


@some_series("3.12")
def test_summary_has_the_figures_of_its_report(python, tmp_path):
    (tmp_path / "app.py").write_text(PROGRAM)
    for output in ("run.pitviper", "run.html"):
        flags = "-si", "-r", 300, "-o", output
        summary = run("record", *flags, "--", python.path, "app.py", cwd=tmp_path).stderr
        report = run("report", output, "--limit=all", cwd=tmp_path).stdout
        assert sorted(s for s, _ in hottest(summary)) == sorted(s for s, _ in hottest(report))
        assert set(functions(summary)) <= set(functions(report)) and functions(summary)
        for start in ("Time: .*", r"Left out as idle: \d+"):
            assert re.search(start, summary)[0] == re.search(start, report)[0]
        assert {"load (app.py:3)", "<module> (app.py:8)"} <= {line for _, line in hottest(summary)}
        assert "[forked]" in report


@some_series("3.12")
def test_top_lists_the_hottest_lines(python, tmp_path):
    (tmp_path / "app.py").write_text(PROGRAM)
    command = [PITVIPER, "top", "--hottest", "-si", "--delay=60", "--", python.path, "app.py"]
    text = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert re.search(r"Hottest line \(without \d+ idle samples\)", text)
    assert text.count("(app.py:3)") == 1 and "Fraction" not in text
