"""`dump --merge` joins dumps, however they were gathered."""

import gzip
import itertools
import json
import textwrap

import pytest

from driving import assert_refused, await_sleep, run
from harness import interpreters
from harness.process import TARGETS, Target
from test_limits import run_capped
from test_py_spy import REAL, needs_real

PYTHON = interpreters.system().path
RANKS, LATE = 5, 2


@pytest.fixture(scope="module")
def pids():
    with Target([PYTHON, TARGETS / "job.py", "launch", RANKS, LATE]) as target:
        pairs = target.report()
        await_sleep(*itertools.chain(*pairs))
        yield [pid for pid, _ in pairs]


@pytest.fixture(scope="module")
def dumps(pids):
    """Of each rank with its child."""
    return [run("dump", "--json", "-s", "-ll", "-p", pid).stdout for pid in pids]


def merge(*arguments, **options):
    return run("dump", "--group", "--merge", *arguments, **options)


@pytest.fixture(scope="module")
def merged(dumps):
    result = merge(input="".join(dumps))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def save(folder, texts):
    paths = [folder / f"{number}.json" for number in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return paths


def titles(text):
    return [group.splitlines()[0] for group in text.split("\n\n")]


def made_up(rank, *names, **keys):
    frames = [{"name": name, "filename": "/job/train.py", "line": 7} for name in names]
    thread = {"host": f"node{rank}", "rank": rank, "pid": 1, "os_thread_id": 1, "frames": frames}
    return json.dumps([thread | keys])


def test_odd_rank_is_named_and_comes_last(merged):
    assert titles(merged)[:3] == [
        "5 threads in ranks 0-4, such as:",
        "4 threads in ranks 0-1,3-4, such as:",
        "1 thread in rank 2:",
    ]
    *_, odd, findings = merged.split("\n\n")
    assert "Trainer.load_batch (job.py:" in odd and "            news: [" in odd
    assert findings == "Ranks found: 5, up to number 4\nOdd: rank 2\n"


def test_missing_ranks_are_named(dumps):
    result = merge("-", input=dumps[4] + dumps[2] + dumps[1])
    assert result.returncode == 0
    assert result.stdout.endswith("\nMissing: ranks 0,3\nOdd: rank 2\n")


def by_line(label, width=10**6):
    def gather(dumps):
        streams = [
            [
                f"{label(rank)}{line[start : start + width]}\n"
                for line in text.splitlines()
                for start in range(0, len(line), width)
            ]
            for rank, text in enumerate(dumps)
        ]
        return "".join(map("".join, itertools.zip_longest(*streams, fillvalue="")))

    return gather


def by_block(dumps):
    """Open MPI labels the start of each line, and of each block that it has read."""
    blocks = [
        textwrap.indent(text[start : start + 37], f"[1,{rank}]<stdout>:", lambda _: True)
        for start in range(0, max(map(len, dumps)), 37)
        for rank, text in enumerate(dumps)
    ]
    return "".join(blocks)


def compact(dumps):
    return [json.dumps(json.loads(text), separators=(",", ":")) for text in dumps]


GATHERINGS = {
    "pdsh": by_line(lambda rank: f"node{rank}.example: "),
    "srun": by_line(lambda rank: f"{rank * 4:2}: "),
    "srun, long lines": lambda dumps: by_line(lambda rank: f"{rank}: ", 1024)(compact(dumps)),
    "open mpi": by_block,
    "brackets": by_line(lambda rank: f"[pod/job-{rank}/main] "),
    "reversed": lambda dumps: "".join(reversed(dumps)),
    "one line": lambda dumps: "".join(compact(dumps)),
    "windows": lambda dumps: "".join("\ufeff" + text.replace("\n", "\r\n") for text in dumps),
    "jq -S -s": lambda dumps: json.dumps(list(map(json.loads, dumps)), indent=2, sort_keys=True),
}


@pytest.mark.parametrize("gather", GATHERINGS.values(), ids=GATHERINGS)
def test_way_of_gathering_changes_nothing(dumps, merged, gather):
    result = merge(input=gather(dumps))
    assert (result.returncode, result.stderr, result.stdout) == (0, "", merged)


@pytest.mark.parametrize("label", ["", "node1: ", "[1,0]<stdout>:"])
def test_line_may_be_of_any_length(label):
    line = "".join(made_up(rank, "x" * 2000) for rank in range(9000))
    size = 4096 if "stdout" in label else len(line)
    result = merge(input="".join(label + line[i : i + size] for i in range(0, len(line), size)))
    assert (result.stderr, titles(result.stdout)[0]) == (
        "",
        "9000 threads in ranks 0-8999, such as:",
    )


def test_files_may_be_gzipped_and_options_may_follow_them(dumps, merged, tmp_path):
    paths = save(tmp_path, [gzip.compress(dumps[0].encode()), *dumps[1:], "[]\n"])
    assert run("dump", "--merge", *paths, "--group").stdout == merged


def test_other_output_is_skipped_and_counted(dumps, merged):
    noisy = [text.replace(",\n", ",\n12 epochs done\n", 2) for text in dumps]
    result = merge(input='step "one [\n' + '[{"loss": 0.5}]\n'.join(noisy))
    assert (result.returncode, result.stdout) == (0, merged)
    assert 'skipped 15 other lines in standard input, such as: step "one [' in result.stderr


def test_json_of_a_merge_can_be_merged_again(dumps, merged):
    halves = [merge("--json", input="".join(part)) for part in (dumps[:2], dumps[2:])]
    assert "Missing: ranks 0-1" in halves[1].stderr
    members = [[x["rank"] for x in group["group"]] for group in json.loads(halves[1].stdout)]
    assert members == [[2, 3, 4], [3, 4], [2]]
    assert merge(input=halves[0].stdout + halves[1].stdout).stdout == merged


def test_without_groups_each_thread_is_as_it_was(dumps):
    result = run("dump", "--merge", "--json", input="".join(dumps))
    assert json.loads(result.stdout) == [thread for text in dumps for thread in json.loads(text)]


def test_tasks_and_native_frames_are_kept():
    code = (
        "import asyncio\nasync def main():\n"
        "  asyncio.get_running_loop().call_later(0.001, lambda: (print(1, flush=True), input()))\n"
        "  await asyncio.gather(asyncio.sleep(999), asyncio.sleep(999))\nasyncio.run(main())"
    )
    with Target([PYTHON, "-c", code]) as target:
        target.report()
        await_sleep(target.pid)
        flags = ("--tasks", "--native", "--nonblocking", "-p", target.pid)
        text, threads = (run("dump", *flags, *form).stdout for form in ([], ["--json"]))
    assert "        Task " in text and "[blocked in read" in text
    assert run("dump", "--merge", input=threads).stdout.split("\n\n")[1] == text.split("\n\n")[1]


@needs_real
def test_dumps_of_py_spy_join_ours_and_are_known_by_their_files(pids, tmp_path):
    theirs = [run("dump", "-j", "--nonblocking", "-p", pid, program=REAL).stdout for pid in pids]
    paths = save(tmp_path, theirs)
    assert titles(merge(*paths).stdout) == [
        f"4 threads in every process but {pids[LATE]} from {paths[LATE]}, such as:",
        f"1 thread in process {pids[LATE]} from {paths[LATE]}:",
    ]
    result = merge("-", paths[1], input=run("dump", "--json", "-p", pids[0]).stdout)
    assert titles(result.stdout)[0] == (
        f"2 threads in rank 0 and in process {pids[1]} from {paths[1]}, such as:"
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "is damaged or cut short"),
        (lambda text: text[len(text) // 2 :], "is damaged or cut short"),
        (lambda text: text[:4], "is damaged or cut short"),
        (lambda _: '[{"pid', "is damaged or cut short"),
        (lambda text: text.replace('"line":', '"line"', 1), "is damaged or cut short"),
        (lambda text: text.replace('"pid"', '"id"', 1), "is damaged or cut short"),
        (lambda text: gzip.compress(text.encode())[:-30], "gzip data is cut short"),
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda _: "", "it is empty"),
        (lambda _: "Process 1: python\nPython v3.12.1 (/bin/python)\n", "with --json"),
        (lambda _: '{"profiles": []}', "holds no dump"),
    ],
)
def test_damaged_file_is_named_and_the_rest_are_shown(dumps, tmp_path, spoil, cause):
    paths = save(tmp_path, [dumps[0], spoil(dumps[1]), *dumps[2:]])
    result = merge(*paths, tmp_path / "absent")
    assert_refused(result, str(paths[1]), cause, "absent")
    assert result.stdout.endswith("\nMissing: rank 1\nOdd: rank 2\n")


def test_dump_that_is_cut_short_costs_no_other_in_its_stream(dumps):
    after_key = dumps[1].index('"frames": ') + len('"frames": ')
    for end in (after_key, after_key + 12, after_key - 3, len(dumps[1]) - 3, 6, 12):
        result = merge(input="".join([dumps[0], dumps[1][:end], *dumps[2:]]))
        assert_refused(result, "dump 2 in standard input")
        assert result.stdout.endswith("\nMissing: rank 1\nOdd: rank 2\n")


def test_halves_of_two_dumps_are_not_taken_for_one(dumps):
    a, b = (dumps[rank].partition('"frames"') for rank in (1, LATE))
    result = merge(input="".join([dumps[0], a[0], b[0], *a[1:], *b[1:]]))
    assert_refused(result, "may be mixed", "--tag-output")
    assert "Ranks found: 1," in result.stdout


def test_process_that_was_dumped_twice_counts_once(dumps, merged):
    result = merge(input="".join([*dumps, dumps[LATE]]))
    assert (result.stdout, "left out 2 later dumps" in result.stderr) == (merged, True)


@pytest.mark.parametrize(
    ("parts", "last_line"),
    [
        ([made_up(0, "a"), made_up(1, "b")], "The main threads differ, but no stack is rarer"),
        ([made_up(0, "a"), made_up(0, "a", pid=2, os_thread_id=2)], "In more than one process: "),
        ([made_up(0, "a"), made_up(2**31 - 1, "a")], f"Missing: ranks 1-{2**31 - 2}"),
        ([made_up(0, "A.run"), made_up(1, "B.run"), made_up(2, "run")], "Odd: rank 1"),
        (
            [made_up(rank, "wrapper") for rank in range(3)]
            + [
                made_up(rank, name, pid=pid, os_thread_id=pid, inherits_rank=True)
                for pid, (rank, name) in enumerate(zip([0, 0, 1, 2], "xaab"), 2)
            ],
            "Odd: rank 2",
        ),
    ],
)
def test_findings(parts, last_line):
    assert merge(input="".join(parts)).stdout.splitlines()[-1].startswith(last_line)


def test_deadlocks_come_first_and_stay_within_their_hosts():
    def cycle(rank):
        waits = {tid: {"what": "Lock", "pid": 1, "os_thread_id": 3 - tid} for tid in (1, 2)}
        keys = [{"os_thread_id": x, "waits_for": waits[x], "deadlocked": True} for x in waits]
        return json.dumps([json.loads(made_up(rank, "take", **x))[0] for x in keys])

    dumps = cycle(1) + made_up(2, "barrier") + cycle(0)
    for text in (dumps, merge("--json", input=dumps).stdout):
        *deadlocks, _, _, _ = merge(input=text).stdout.split("\n\n")
        assert len(deadlocks) == 2
        for rank, deadlock in enumerate(deadlocks):
            assert deadlock.startswith("Deadlock:\n")
            assert deadlock.count(f" of process 1 (rank {rank}) on node{rank}, at take") == 2


def test_names_cannot_steer_the_terminal():
    text = merge(input=made_up(0, "\x1b[2J", host="\x1b]0;x\n")).stdout
    assert "\x1b" not in text and "on \\x1b]0;x\\x0a" in text


def test_many_ranks_that_all_differ_take_little_time_and_memory(tmp_path):
    task = {"id": 1, "name": "t", "frames": []}
    parts = [made_up(rank, f"f{rank}", tasks=[task] * 3) for rank in range(30_000)]
    hostile = ["[" * 10**6, '[{"pid":' * 10**5, "[1,0]<stdout>:" + "]<std" * 10**5]
    result = run_capped("dump", "--group", "--merge", *save(tmp_path, ["".join(parts), *hostile]))
    assert result.stdout.count("1 thread in rank ") == len(parts)
    assert result.stderr.count("Error: ") < 30


@pytest.mark.parametrize("flags", [["-p", 1], ["--native"], ["--core", "x"]])
def test_merge_takes_no_dump_itself(flags):
    assert_refused(merge("x.json", *flags), "--merge contradicts", status=2)
