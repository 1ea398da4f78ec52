"""Real libraries, and files that come, go, or are damaged."""

import shutil
import subprocess

import pytest

from driving import BRIEFLY, await_sleep, compile_c, dump, each_engine, functions, record
from harness.process import SLOWNESS, TARGETS, Target
from harness.stacks import names
from sandwiches import FFI_CALL, LAYERS, assert_whole, layers_in, line_of, root_first, sandwich

SHARED = ["-g", "-shared", "-fPIC"]


@each_engine
def test_numpy_and_its_workers_unwind_to_their_roots(python):
    with Target(
        [python.path, TARGETS / "numerics.py"], env={"OPENBLAS_NUM_THREADS": "2"}
    ) as target:
        target.report()
        recording = record("-n", "-p", target.pid, "-d", 3, "-r", 500)
    assert recording.bad_stacks <= recording.stats["samples"] / 100
    stacks = [names(stack) for stack in recording.stacks]
    in_blas = [stack for stack in stacks if any("gemm" in name for name in stack)]
    assert any("compute" in stack for stack in in_blas)
    assert any("start_thread" in stack for stack in in_blas)
    # Python calls SciPy's C code, which calls Python, which calls NumPy's.
    assert any("minimize" in stack and "rosen" in stack[:-1] for stack in stacks)


def test_cython_frames_have_pyx_names_and_lines(python, tmp_path):
    source = shutil.copy(TARGETS / "layers.pyx", tmp_path)
    subprocess.run(["cython3", "-3", source], check=True, capture_output=True)
    flags = [*SHARED, "-w", f"-I{python.include}"]
    compile_c(tmp_path / "layers.c", tmp_path / "layers.so", *flags)
    code = """if True:
        import layers
        def python_inner():
            print(1, flush=True)
            layers.cython_inner()
        layers.Layer().cython_outer(python_inner)"""
    with Target([python.path, "-c", code], cwd=tmp_path) as target:
        target.report()
        await_sleep(target.pid)
        thread = dump(target.pid, "-n")[target.pid]
    assert_whole(
        thread, ["<module>", "Layer.cython_outer", "python_inner", "cython_inner", "cython_deepest"]
    )
    places = {frame["name"]: (frame["short_filename"], frame["line"]) for frame in thread["frames"]}
    assert places["Layer.cython_outer"] == ("layers.pyx", line_of("layers.pyx", "the call back"))
    assert places["cython_deepest"] == ("layers.pyx", line_of("layers.pyx", "the sleep"))
    assert not [name for name in functions(thread) if "pyx" in name.lower()]


def test_cpp_frames_are_demangled(python, tmp_path):
    library = compile_c("layers.cpp", tmp_path / "liblayers.so", *SHARED, compiler="g++")
    with sandwich(python, library, "sleep") as target:
        await_sleep(target.report()["tid"])
        thread = dump(target.pid, "-n")[target.pid]
    assert_whole(thread, [*LAYERS[:2], "shop::Cart<int>::visit", *LAYERS[2:]])


@pytest.mark.parametrize("compiler", ["cc", "musl-gcc"])
@each_engine
def test_program_without_python_is_profiled(compiler, tmp_path, engine):
    with Target([compile_c("no_python.c", tmp_path / "app", compiler=compiler)]) as target:
        target.report()
        await_sleep(target.pid)
        recording = record("-n", "-p", target.pid, "-d", 0.2 * SLOWNESS, "--idle")
        assert len(dump(target.pid, "-n")) == 2
    assert recording.count("[native thread: app]") == recording.stats["samples"]
    assert abs(recording.stats["samples"] - 2 * recording.ticks) <= recording.slack
    assert recording.count("main") == recording.ticks
    # eBPF has no registers of a thread that waits for a CPU.
    waiting = recording.stats["losses"]["not_unwound"] if engine == "bpf" else 0
    spinning = recording.stats["samples"] - recording.ticks - waiting
    assert recording.count("spinning_leaf") >= max(spinning - 1, 1)
    assert recording.bad_stacks == waiting


@each_engine
def test_address_without_a_symbol_is_library_and_offset(python, tmp_path):
    library = compile_c("sandwich.c", tmp_path / "libsandwich.so", *SHARED)
    symbols = subprocess.check_output(["nm", library], text=True).splitlines()
    [start] = [int(line.split()[0], 16) for line in symbols if line.endswith(" handler")]
    subprocess.run(["strip", library], check=True)
    with sandwich(python, library, "handler") as target:
        target.report()
        recording = record("-n", "-p", target.pid, *BRIEFLY)
    [(stack, _)] = recording.stacks.most_common(1)
    assert stack[-1] == (f"libsandwich.so+{start:#x}", "", 0)
    assert layers_in(names(stack)) == LAYERS


@each_engine
def test_library_is_named_by_what_was_mapped_at_the_time(python, tmp_path, engine):
    library = compile_c("sandwich.c", tmp_path / "lib", *SHARED)
    for name in ("first", "second"):
        compile_c("sandwich.c", f"{library}.{name}", *SHARED, f"-DC_INNER={name}")
    with sandwich(python, library, "return", "swapping") as target:
        target.report()
        recording = record("-n", "-p", target.pid, "-d", 1, "-r", 2000)
    pairs = {
        tuple(layers_in(names(stack), ["use_first", "use_second", "first", "second"]))
        for stack in recording.stacks
    }
    named = {pair for pair in pairs if len(pair) > 1}
    true_pairs = {("use_first", "first"), ("use_second", "second")}
    assert {pair[0] for pair in pairs if pair} >= {"use_first", "use_second"}
    # With eBPF, a stack that waits longer than its library lives is cut short.
    assert named <= true_pairs if engine == "bpf" else named == true_pairs


@pytest.mark.parametrize("damage", ["truncated", "overwritten"])
def test_damaged_file_costs_only_its_own_names(python, damage, tmp_path):
    """All that lies past what the loader needs is lost: symbols, DWARF and section headers."""
    library = compile_c("sandwich.c", tmp_path / "libsandwich.so", *SHARED)
    whole = library.read_bytes()
    kept = whole.index(b"GCC: (")
    library.write_bytes(
        whole[:kept] + (b"\xff" * (len(whole) - kept) if damage != "truncated" else b"")
    )
    with sandwich(python, library, "sleep") as target:
        await_sleep(target.report()["tid"])
        found = root_first(dump(target.pid, "-n")[target.pid])
    wanted = ["python_outer", *FFI_CALL, "python_inner", "python_leaf", *FFI_CALL, "pause"]
    assert layers_in(found, [*wanted, "[unwind failed]"]) == wanted
    assert "c_inlined" not in found


@pytest.fixture(scope="module")
def huge_library(tmp_path_factory):
    source = tmp_path_factory.mktemp("huge") / "bulk.s"
    functions_ = (f".type f{i},@function\nf{i}: ret\n.size f{i},1\n" for i in range(100_000))
    padding = '.section .padding,""\n.skip 300000000\n.section .note.GNU-stack,""\n'
    source.write_text("".join(functions_) + padding)
    library = compile_c("sandwich.c", source.with_name("libhuge.so"), *SHARED, source)
    yield library
    library.unlink()


@each_engine
def test_huge_library_is_named_though_the_recording_ends_first(python, huge_library):
    with sandwich(python, huge_library, "spin") as target:
        target.report()
        recording = record("-n", "-p", target.pid, "-d", 0.05, "-r", 1000)
    assert recording.count("c_inner") >= recording.busy_ticks / 2
    assert recording.stats["samples"] == recording.busy_ticks > 0
