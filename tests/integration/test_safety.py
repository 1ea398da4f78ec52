"""What SECURITY.md promises, with pitviper as root and its targets as another user."""

import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import pytest

from driving import NOBODY, assert_refused, compile_c, needs_root, record, run
from harness.hardening import assert_linked_hard, readelf
from harness.process import PATIENCE, PITVIPER, ROOT, TARGETS, Target, wait_until
from hosting import UNTIL_STOPPED

AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
RECORDING = ROOT / "tests/data/version-1.pitviper"
NATIVE_FRAMES = ("--engine", "remote", "--native", "-i", "-d", 0.5, "-r", 200)


@pytest.fixture
def folder(public):
    """Root's, and open to all."""
    path = Path(tempfile.mkdtemp(dir=public))
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def spinner(public):
    return compile_c("spinner.c", public / "spinner", "-O1", "-Wl,--build-id")


@pytest.mark.parametrize("name", ["pitviper", "pitviper-push"])
def test_program_is_hardened(name):
    program = PITVIPER.with_name(name)
    assert_linked_hard(program)
    imports = readelf(program, "--dyn-syms")
    assert "__stack_chk_fail" in imports
    assert "__memcpy_chk" in imports or "__asan_init" in imports
    compilers = re.findall(r"GNU C17 .*", readelf(program, "--string-dump=.debug_str"))
    assert compilers
    for flags in compilers:
        assert "-fstack-clash-protection" in flags
        assert "-fcf-protection=full" in flags or "-mbranch-protection=standard" in flags


def split_off_symbols(spinner, folder):
    """Gives a stripped program, and the debug file beside it that it names."""
    program, symbols = folder / "stripped", folder / "stripped.debug"
    subprocess.run(["objcopy", "--only-keep-debug", spinner, symbols], check=True)
    subprocess.run(
        ["objcopy", "-S", f"--add-gnu-debuglink={symbols}", spinner, program], check=True
    )
    return program, symbols


def names_its_function(program, prefix=()):
    with Target([program], **AS_NOBODY) as target:
        target.report()
        recording = record(*NATIVE_FRAMES, "-p", target.pid, prefix=prefix)
    assert recording.stats["samples"] > 0
    return recording.count("secret_name") > 0


@needs_root
@pytest.mark.parametrize("prefix", [(), ("setpriv", "--bounding-set=-setuid,-setgid")])
def test_debug_file_is_read_only_if_the_target_could_read_it(spinner, folder, prefix):
    program, symbols = split_off_symbols(spinner, folder)
    assert names_its_function(program, prefix)
    symbols.chmod(0o640)
    assert not names_its_function(program, prefix)


@needs_root
def test_debug_file_is_not_read_through_a_link_into_a_closed_directory(spinner, folder):
    program, symbols = split_off_symbols(spinner, folder)
    (folder / "closed").mkdir(0o700)
    symbols.symlink_to(symbols.rename(folder / "closed/symbols"))
    assert not names_its_function(program)
    (folder / "closed").chmod(0o711)
    assert names_its_function(program)


@needs_root
def test_short_path_does_not_tell_what_a_closed_directory_holds(python, folder):
    for name, mode in {"open": 0o755, "closed": 0o700}.items():
        (folder / name).mkdir(mode)
        (folder / name / "__init__.py").touch()
    inner = "print(0, flush=True); input()"
    outer = f"exec(compile({inner!r}, '{folder}/closed/inner.py', 'exec'))"
    script = f'exec(compile("{outer}", "{folder}/open/outer.py", "exec"))'
    with Target([python.path, "-S", "-c", script], **AS_NOBODY) as target:
        target.report()
        shown = run("dump", "-p", target.pid).stdout
    assert "(open/outer.py:1)" in shown
    assert "(inner.py:1)" in shown


def test_sparse_program_that_claims_many_sections_takes_little_memory(spinner, folder):
    program = Path(shutil.copy(spinner, folder))
    sections, table = 10_000_000, 8 << 20
    with program.open("r+b") as file:
        # A count of 0 says that the real one is the size of the first section.
        os.pwrite(file.fileno(), struct.pack("Q", table), 40)
        os.pwrite(file.fileno(), struct.pack("H", 0), 60)
        os.pwrite(file.fileno(), struct.pack("Q", sections), table + 32)
        file.truncate(table + 64 * sections)
    # A child's peak starts at its parent's, so the parent is a small one.
    measure = """import os, resource, sys
os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    with Target([program]) as target:
        target.report()
        result = run("-c", measure, PITVIPER, "dump", "-p", target.pid, program=sys.executable)
    assert "is not a Python program" in result.stderr
    assert int(result.stdout) < 500_000


@needs_root
def test_agent_goes_on_while_a_file_system_hangs(python, host, spinner, folder, tmp_path):
    files = host.start(sys.executable, TARGETS / "stalling_files.py", folder, spinner)
    files.report()
    host.start(folder / "spinner").report()
    files.nudge()
    files.report()
    spin = f"print(0, flush=True); exec(compile('while 1: pass', '{folder}/a/b.py', 'exec'))"
    host.start(python.path, "-S", "-c", spin).report()
    agent = host.start_agent(tmp_path, "-c", "-d", 1, "-f", 100, "--no-flamegraph")
    wait_until(
        lambda: agent.count("spinner") and agent.lines(lambda x: "b.py:1" in "".join(x.frames)),
        "both programs are in a profile",
    )
    # LeakSanitizer would wait at the end for the threads that were left behind.
    files.nudge()
    files.report()
    agent.stop()
    assert "a file system does not answer" in agent.log


@needs_root
def test_program_on_a_distant_file_system_is_named(host, spinner, folder, tmp_path):
    host.start(sys.executable, TARGETS / "stalling_files.py", folder, spinner).report()
    target = host.start(folder / "spinner")
    target.report()
    recording = record(*NATIVE_FRAMES, "-p", target.find().host_pid, prefix=host.entrance)
    assert recording.count("secret_name") > 0


def test_idle_and_endless_requests_do_not_shut_out_a_scraper(host, tmp_path):
    agent = host.start_agent(tmp_path, *UNTIL_STOPPED, "--listen", 0)
    address = ("127.0.0.1", int(re.search(r"on port (\d+)", agent.log)[1]))
    idle = [socket.create_connection(address, PATIENCE) for _ in range(20)]
    with socket.create_connection(address, PATIENCE) as endless:
        endless.sendall(b"x" * 8192)
        assert endless.recv(1) == b""
    assert idle[0].recv(1) == b""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open("http://{}:{}/metrics".format(*address), timeout=PATIENCE) as answer:
        assert b"pitviper_" in answer.read()
    for connection in idle:
        connection.close()
    agent.stop()


def plant_link(path, destination, user=NOBODY):
    path.symlink_to(destination)
    os.lchown(path, user, user)


@pytest.fixture
def victim(folder):
    (folder / "closed").mkdir(0o700)
    (folder / "shared").mkdir()
    (folder / "shared").chmod(0o1777)
    path = folder / "closed/victim.txt"
    path.write_text("precious")
    yield path
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    assert path.read_text() == "precious"


@needs_root
@pytest.mark.parametrize("invoker", ["0", str(NOBODY)])
def test_output_is_not_written_through_a_planted_link(folder, victim, invoker):
    shared = folder / "shared"
    plant_link(shared / "file.txt", victim)
    plant_link(shared / "dangling.txt", victim.with_name("new.txt"))
    plant_link(shared / "folder", victim.parent)
    (shared / "ours.txt").symlink_to("file.txt")
    for path in ("file.txt", "dangling.txt", "folder/victim.txt", "folder/new.txt", "ours.txt"):
        result = run("convert", RECORDING, "-o", shared / path, env={"SUDO_UID": invoker})
        assert_refused(result, "may have planted")


@needs_root
def test_link_of_the_sudo_user_is_followed_into_that_user_s_directory(folder):
    (folder / "home").mkdir()
    os.chown(folder / "home", NOBODY, NOBODY)
    plant_link(folder / "link", "home")
    words = ("convert", RECORDING, "-o", folder / "link/out.txt")
    assert_refused(run(*words), "may have planted 'link'")
    assert run(*words, env={"SUDO_UID": str(NOBODY)}).returncode == 0
    assert (folder / "home/out.txt").stat().st_size > 0


@needs_root
@pytest.mark.parametrize("make", [os.mkfifo, Path.touch])
def test_output_does_not_go_to_another_user_s_fifo_or_file(folder, victim, make):
    path = folder / "shared/out.txt"
    make(path)
    os.chown(path, NOBODY, NOBODY)
    assert_refused(run("convert", RECORDING, "-o", path), "may have planted")


def test_hard_link_is_replaced_even_where_py_spy_would_overwrite(python, folder, victim):
    output = folder / "shared/out.txt"
    output.hardlink_to(victim)
    (folder / "py-spy").symlink_to(PITVIPER)
    with Target([python.path, "-S", "-c", "print(0, flush=True); input()"]) as target:
        target.report()
        words = ("record", "-f", "raw", "-d", 0.05, "-i", "-o", output, "-p", target.pid)
        assert run(*words, program=folder / "py-spy").returncode == 0
    assert output.stat().st_ino != victim.stat().st_ino


@needs_root
@pytest.mark.parametrize("flags", [("-o",), ("--otlp", "http://127.0.0.1:9", "--spool")])
def test_agent_makes_no_directory_through_a_planted_link(host, folder, victim, flags):
    plant_link(folder / "shared/link", victim.parent)
    result = host.run(PITVIPER, "agent", "-d", 1, *flags, folder / "shared/link/new", check=False)
    assert_refused(result, "may have planted 'link'")
