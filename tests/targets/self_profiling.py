"""Programs that use the Python package on themselves. Usage: self_profiling.py SCENE [ARGUMENTS]"""

import glob
import json
import os
import signal
import sys
import tempfile
import threading
import time

import pitviper

FAST = {"rate": 1000, "mode": "wall"}


def report(value):
    print(json.dumps(value), flush=True)


def burn():
    end = time.process_time() + 0.05
    while time.process_time() < end:
        pass


def inside():
    burn()


def outside():
    burn()


def names(result):
    return sorted({function.name for function in result.functions})


def refusal(action):
    try:
        action()
    except (pitviper.Error, TypeError) as error:
        return str(error)


def span(output, engine):
    done = threading.Event()
    threading.Thread(target=done.wait, name="bystander").start()
    outside()
    with pitviper.profile(output, engine=engine, **FAST) as run:
        began = time.monotonic()
        inside()
        time.sleep(0.05)
        ended = time.monotonic()
    outside()
    done.set()
    facts = {key: value for key, value in vars(run.result).items() if key[0] != "_"}
    stacks = [stack._asdict() for stack in run.result.stacks]
    report(dict(facts, stacks=stacks, span=ended - began, pid=os.getpid()))


def kinship():
    with pitviper.profile():
        with open(f"/proc/self/task/{os.getpid()}/children") as children:
            pid = int(children.read())
        profiler = {"pid": pid, "session": os.getsid(pid), "group": os.getpgid(pid)}
    report([os.getsid(0), os.getpgid(0), profiler])


def decorated():
    import asyncio

    run = pitviper.profile(**FAST)

    @run
    def recursive(depth):
        return recursive(depth - 1) + 1 if depth else inside() or 0

    @run
    async def coroutine():
        await asyncio.sleep(0)
        inside()
        return "awaited"

    @run
    def failing():
        inside()
        raise KeyError

    report([recursive(3), recursive.__name__, names(run.result)])
    report([asyncio.run(coroutine()), names(run.result)])
    try:
        failing()
    except KeyError:
        report(names(run.result))


def nested():
    with pitviper.profile(**FAST) as outer:
        with pitviper.profile(**FAST) as inner:
            inside()
        threads = pitviper.dump()
        outside()
    report([names(outer.result), names(inner.result), threads[0].frames[-1].name])


def forking():
    """Children end in each way that could stop a profile, and one profiles itself."""
    pitviper.start(**FAST)
    for ending in (lambda: sys.exit(pitviper.stop()), sys.exit, profile_child):
        child = os.fork()
        if not child:
            ending()
        assert os.waitpid(child, 0)[1] == 0
    inside()
    report(names(pitviper.stop()))


def profile_child():
    pitviper.start(**FAST)
    outside()
    sys.exit(0 if "outside" in names(pitviper.stop()) else 1)


def only_child():
    with open(f"/proc/self/task/{os.getpid()}/children") as children:
        return int(children.read())


def pids(result):
    return {stack.pid for stack in result.stacks}


def is_recorded(pid):
    [path] = glob.glob(f"{tempfile.gettempdir()}/pitviper-{os.getpid()}.*")
    return os.path.getsize(path) and pid in pids(pitviper.load(path))


def with_a_child():
    with pitviper.profile(subprocesses=True, mode="wall") as run:
        profiler = only_child()
        child = os.fork()
        if not child:
            signal.pause()
        while not is_recorded(child):
            time.sleep(0.1)
    os.kill(child, signal.SIGKILL)
    report({"child": child in pids(run.result), "profiler": profiler in pids(run.result)})


def unfinished(output):
    """Leaves a child behind, and never stops its profile."""
    pitviper.start(output, engine="remote", **FAST)
    profiler = only_child()
    if not os.fork():
        signal.pause()
    inside()
    os.chdir("/")
    try:
        report(profiler)
        while True:  # Python would miss a signal that came just before one long wait
            time.sleep(0.01)
    except KeyboardInterrupt:
        outside()


def refused():
    def generator():
        yield

    report(refusal(lambda: pitviper.start(rate=0)))
    report(refusal(lambda: pitviper.start("out.xyz")))
    report(refusal(lambda: pitviper.start("missing/out.html")))
    report(refusal(lambda: pitviper.start(".")))
    report(refusal(pitviper.stop))
    report(refusal(lambda: pitviper.dump(2**22 + 1)))
    report(refusal(lambda: pitviper.load(sys.executable)))
    report(refusal(lambda: pitviper.profile(inside)))
    report(refusal(lambda: pitviper.profile()(generator)))
    pitviper.start()
    report(refusal(pitviper.start))
    pitviper.stop()
    os.environ["PITVIPER"] = "/missing"
    report(refusal(pitviper.start))


def under_yama():
    """A plain dump fails before the profile and after it."""
    dump = [os.environ["PITVIPER"], "dump", "--pid", str(os.getpid())]
    report(os.spawnv(os.P_WAIT, dump[0], dump))
    with_a_child()
    report(os.spawnv(os.P_WAIT, dump[0], dump))
    sys.stdin.readline()
    report(refusal(pitviper.start))


globals()[sys.argv[1]](*sys.argv[2:])
