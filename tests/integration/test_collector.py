"""--gc"""

from driving import dump, each_engine, every_series, functions, record, some_series
from harness.process import TARGETS, Target
from harness.stacks import names


def garbage(python, *arguments):
    return Target([python.path, TARGETS / "garbage.py", *arguments])


def record_scene(python, scene, *flags):
    with garbage(python, *scene.split()) as target:
        target.report()
        return record("-p", target.pid, "--gc", "-r", 500, "-d", 0.2, *flags)


def triggers(recording):
    found = {
        names(stack)[names(stack).index("[gc]") - 1]
        for stack in recording.stacks
        if "[gc]" in names(stack)
    }
    return {name.split(".")[0] for name in found}


def beneath_gc(stack):
    """The last parts of the names, from the trigger on."""
    found = [name.split(".")[-1] for name in stack]
    return found[found.index("trigger") :]


@some_series("3.6", "3.8", "3.12", "3.14t")
def test_collection_is_on_its_own_thread_only(python):
    recording = record_scene(python, "beside_a_collector", "--engine", "remote", "--idle")
    assert triggers(recording) == {"collecting"}
    assert recording.count("[gc]") > recording.ticks / 10
    assert recording.count("bystander")


@some_series("3.9", "3.15")
@each_engine
def test_automatic_collection_is_under_the_line_that_allocated(python):
    """From 3.12 it starts a little later, which may be just after that line."""
    recording = record_scene(python, "automatic")
    stacks = [names(stack) for stack in recording.stacks.elements()]
    right = sum("allocating" in stack and stack[-1] == "[gc]" for stack in stacks)
    assert right > 0.75 * recording.count("[gc]")


@every_series()
def test_finalizers_and_callbacks_run_beneath_the_collection(python):
    kinds = ["__del__", "on_death", *(["on_phase"] if python.version[0] > 2 else [])]
    for kind in kinds:
        with garbage(python, "inside", kind) as target:
            target.report()
            threads = dump(target.pid, "--gc")
        collector = functions(threads.pop(target.pid))[::-1]
        assert beneath_gc(collector)[:4] == ["trigger", "[gc]", kind, "stuck"]
        assert not any("[gc]" in functions(thread) for thread in threads.values())


@some_series("2.7", "3.14t", "3.15")
@each_engine
def test_thread_that_runs_during_a_callback_is_not_collecting(python):
    recording = record_scene(python, "inside on_death", "--idle")
    assert recording.count("bystander")
    assert recording.count("[gc]") == recording.count("stuck") > 0
    for stack in map(names, recording.stacks):
        if "stuck" in stack:
            assert beneath_gc(stack)[:3] == ["trigger", "[gc]", "on_death"]


@some_series("3.9")
@each_engine
def test_native_frames_of_a_collection_lie_beneath_its_marker(python):
    recording = record_scene(python, "beside_a_collector", "--native-all")
    assert triggers(recording) == {"collecting"}
    assert any("[gc]" in names(stack)[:-1] for stack in recording.stacks)


def test_nothing_is_marked_without_a_collection_or_the_flag(python):
    recording = record_scene(python, "finalizing_without_a_collection")
    assert recording.count("stuck")
    assert not recording.count("[gc]")
    with garbage(python, "beside_a_collector") as target:
        target.report()
        assert not record("-p", target.pid, "-d", 0.1).count("[gc]")
