"""Installs what `make dist` wrote outside the checkout, and uses it. Run by `make test-dist`."""

import configparser
import email
import os
import re
import shutil
import subprocess
import zipfile

import pytest

from driving import (
    NOBODY,
    each_engine,
    needs_root,
    record,
    run,
    scene,
    scene_command,
    some_series,
)
from harness.hardening import assert_linked_hard
from harness.interpreters import CACHE
from harness.process import PITVIPER
from tmux import Terminal

CPU = os.uname().machine
# What was cross-built lies a folder further down.
DIST = (PITVIPER.parents[1] if PITVIPER.parent.name == CPU else PITVIPER.parent) / "dist"
VERSION = run("--version").stdout.split()[1]
STATIC = DIST / f"pitviper-{VERSION}-linux-{CPU}"
SDIST = DIST / f"pitviper-{VERSION}.tar.gz"
(WHEEL,) = DIST.glob(f"pitviper-{VERSION}-py3-none-*manylinux*musllinux*_{CPU}.whl")
DEBS = [*DIST.glob(f"pitviper_{VERSION}_*.deb"), DIST / f"pitviper-py-spy_{VERSION}_all.deb"]

# Compiling and lintian take longer than any other test may.
SLOW_STEP_LIMIT = 900

USES_THE_PACKAGE = """
import pitviper, time
def spin():
    end = time.process_time() + 0.2
    while time.process_time() < end: pass
with pitviper.profile("profile.txt", format="raw", rate=500):
    spin()
"""


@pytest.fixture(autouse=True)
def time_limit():
    """Each command has its own."""


def succeed(*command, **options):
    words = [str(word) for word in command]
    result = subprocess.run(
        words, capture_output=True, text=True, timeout=SLOW_STEP_LIMIT, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_profiles(program, python, folder):
    assert succeed(program, "--version") == f"pitviper {VERSION}\n"
    command = scene_command(python, "busy", 0.3)
    assert record("-r", 500, "--", *command, program=program, cwd=folder).count("spin") > 0


def assert_wheel_works(wheel, python, folder):
    """The environment is not activated, so the package must find its program by itself."""
    venv = folder / "venv"
    succeed(python.path, "-m", "venv", venv)
    succeed(venv / "bin/pip", "install", "--no-index", "--disable-pip-version-check", wheel)
    assert_profiles(venv / "bin/pitviper", python, folder)
    succeed(venv / "bin/python", "-c", USES_THE_PACKAGE, cwd=folder, env={"PATH": "/nonexistent"})
    assert "spin (" in (folder / "profile.txt").read_text()
    return venv


def declarations(path):
    with zipfile.ZipFile(path) as wheel:
        info = f"pitviper-{VERSION}.dist-info"
        fields = email.message_from_bytes(wheel.read(f"{info}/METADATA"))
        entry_points = configparser.ConfigParser()
        entry_points.read_string(wheel.read(f"{info}/entry_points.txt").decode())
        return {
            "files": sorted(wheel.namelist()),
            "plugins": dict(entry_points["pytest11"]),
            **{
                name: fields.get_all(name)
                for name in ("Name", "Version", "Summary", "Requires-Python", "Requires-Dist")
            },
        }


# First, as it takes the longest.
def test_pip_builds_the_same_wheel_from_the_sdist(python, tmp_path):
    builder = CACHE / "builders/bin/python"
    if not builder.exists():
        pytest.skip("needs scikit-build-core: tools/install-matrix builders")
    environment = os.environ | {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count()), "MAKEFLAGS": ""}
    flags = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--wheel-dir", tmp_path]
    succeed(builder, "-m", "pip", "wheel", *flags, SDIST, env=environment)
    (wheel,) = tmp_path.glob("*.whl")
    assert declarations(wheel) == declarations(WHEEL)
    assert_wheel_works(wheel, python, tmp_path)


@some_series("3.6", "3.14")
def test_wheel_holds_the_static_program_and_the_package(python, tmp_path):
    venv = assert_wheel_works(WHEEL, python, tmp_path)
    assert (venv / "bin/pitviper").read_bytes() == STATIC.read_bytes()


def test_every_file_has_its_checksum():
    checked = succeed("sha256sum", "--check", "SHA256SUMS", cwd=DIST).replace(": OK", "").split()
    assert {*checked, "SHA256SUMS"} == set(os.listdir(DIST))


each_cpu = pytest.mark.parametrize("cpu", sorted({CPU, "aarch64"}))


@each_cpu
def test_wheel_has_the_program_for_its_cpu(cpu):
    program = (DIST / f"pitviper-{VERSION}-linux-{cpu}").read_bytes()
    assert program[18] == {"x86_64": 62, "aarch64": 183}[cpu]  # e_machine
    (path,) = DIST.glob(f"*_{cpu}.whl")
    with zipfile.ZipFile(path) as wheel:
        assert wheel.read(f"pitviper-{VERSION}.data/scripts/pitviper") == program
    assert declarations(path) == declarations(WHEEL)


@each_cpu
def test_notices_cover_what_is_linked_in(cpu):
    notices = (DIST / ("NOTICES.txt" if cpu == CPU else f"NOTICES-{cpu}.txt")).read_text()
    sources = set(re.findall(r"^==== (\S+) ", notices, re.MULTILINE))
    assert sources >= {"glibc", "elfutils", "libbpf", "libiberty", "ncurses", "jansson", "zlib"}
    assert "minizip" in sources
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices


@each_cpu
def test_static_program_is_small_and_hardened(cpu):
    program = DIST / f"pitviper-{VERSION}-linux-{cpu}"
    assert program.stat().st_size < 6_000_000
    assert_linked_hard(program)


@pytest.fixture
def jail(tmp_path):
    """A root directory with nothing in it but the static program, and a place for /proc."""
    root = tmp_path / "jail"
    (root / "proc").mkdir(parents=True)
    shutil.copy(STATIC, root / "pitviper")
    return root


def inside(root, with_sys=False):
    enter = [shutil.which("unshare"), "--mount", f"--root={root}", "--mount-proc"]
    if not with_sys:
        return enter
    (root / "sys").mkdir()
    bind = 'mount --rbind /sys "$0/sys" && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", bind, root, *enter]


@needs_root
@each_engine
def test_static_program_records_from_an_empty_chroot(python, engine, jail):
    with scene(python, "busy") as target:
        target.report()
        flags = ["--native", "-r", 500, "-d", 0.5, "-p", target.pid, "-o", "/out.txt"]
        prefix = inside(jail, with_sys=engine == "bpf")
        result = run("record", *flags, program="/pitviper", prefix=prefix)
    assert result.returncode == 0, result.stderr
    assert re.search(r"__libc_start_main \(libc.*;spin \(", (jail / "out.txt").read_text())


@needs_root
def test_static_top_draws_without_terminfo_or_locales(python, jail, tmp_path):
    with scene(python, "busy") as target, Terminal(tmp_path) as terminal:
        target.report()
        terminal.enter(*inside(jail), "/pitviper", "top", "-p", target.pid)
        terminal.await_text("%Own", "spin (")
        assert terminal.ask("alternate_on") == "1"
        terminal.press("q")
        terminal.assert_status(0)


@needs_root
def test_static_program_reads_accounts_from_files_whatever_nsswitch_says(jail):
    (jail / "etc").mkdir()
    (jail / "etc/nsswitch.conf").write_text("passwd: sss\ngroup: sss\n")
    (jail / "etc/passwd").write_text(f"root:x:0:0::/:\nuser:x:{NOBODY}:70::/home/user:\n")
    (jail / "etc/group").write_text("own:x:70:user\nours:x:71:root,user\ntheirs:x:72:users\n")
    source = 'int main(void) { int g[9], n = getgroups(9, g); while (n) printf("%d ", g[--n]); '
    source += 'printf("%d %d %s\\n", getuid(), getgid(), getenv("HOME")); }'
    headers = [f"-include{name}.h" for name in ("stdio", "stdlib", "unistd")]
    succeed("cc", "-static", *headers, "-xc", "-", "-o", jail / "identify", input=source)
    environment = os.environ | {"SUDO_UID": str(NOBODY)}
    environment.pop("SUDO_GID", None)
    words = ["record", "-o", "/out.txt", "--", "/identify"]
    result = run(*words, program="/pitviper", prefix=inside(jail), env=environment)
    assert result.stdout.startswith(f"71 70 {NOBODY} 70 /home/user\n"), result.stderr


@needs_root
def test_debs_install_with_the_agent_disabled(python, tmp_path):
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    # What this system has installed meets the dependencies.
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    succeed("dpkg", f"--root={root}", f"--log={os.devnull}", "--install", *DEBS)

    assert_profiles(root / "usr/bin/pitviper", python, tmp_path)
    assert succeed(root / "usr/bin/pitviper-push", "-V") == f"pitviper-push {VERSION}\n"
    assert (root / "usr/bin/py-spy").resolve() == root / "usr/bin/pitviper"
    for path in [
        "man/man1/pitviper.1.gz",
        "man/man1/pitviper-push.1.gz",
        "bash-completion/completions/pitviper",
        "zsh/vendor-completions/_pitviper",
        "fish/vendor_completions.d/pitviper.fish",
    ]:
        assert (root / "usr/share" / path).stat().st_size > 0
    unit = root / "lib/systemd/system/pitviper.service"
    assert "\nExecStart=/usr/bin/pitviper agent" in unit.read_text()
    assert list(root.rglob("*.wants")) == []
    assert "postinst" not in succeed("dpkg-deb", "--info", DEBS[0])


def test_lintian_finds_no_error():
    succeed("lintian", "--fail-on", "error", *DEBS)
