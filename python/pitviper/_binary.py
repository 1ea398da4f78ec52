"""Finds the pitviper program, and runs it."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Dict, Iterator, List, Sequence, Union

Path = Union[str, "os.PathLike[str]"]


class Error(Exception):
    """What pitviper could not do, with the cause and a remedy."""


def _script_folders() -> Iterator[str]:
    """Where an installer may have put it, starting with the one that placed this package."""
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    if os.path.basename(site) in ("site-packages", "dist-packages"):
        yield os.path.normpath(os.path.join(site, "../../../bin"))
    yield os.path.join(site, "bin")  # pip install --target
    yield sysconfig.get_path("scripts")
    yield sysconfig.get_path("scripts", "posix_user")


def find() -> str:
    chosen = os.environ.get("PITVIPER")
    if chosen:
        path = shutil.which(chosen)
        if not path:
            raise Error(f"$PITVIPER is {chosen!r}, which is no program\nHint: correct or unset it")
        return path
    path = shutil.which("pitviper", path=os.pathsep.join([*_script_folders(), *os.get_exec_path()]))
    if not path:
        raise Error(
            "cannot find the pitviper program\n"
            "Hint: install pitviper's wheel, put the program on PATH, or name it in $PITVIPER"
        )
    return path


def environment() -> Dict[str, str]:
    """Told of sudo, pitviper would act for the user behind it rather than for this program."""
    return {name: value for name, value in os.environ.items() if name != "SUDO_UID"}


def flags(**options: object) -> List[str]:
    """True gives a bare flag; False and None give none, and a list one for each item."""
    return [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, given in options.items()
        for value in (given if isinstance(given, (list, tuple)) else [given])
        if value is not None and value is not False
    ]


def spawn(
    arguments: Sequence[str], stdin: int, stderr: int, new_session: bool = True
) -> "subprocess.Popen[bytes]":
    """The terminal's Ctrl-C and Ctrl-Z do not reach a new session."""
    program = find()
    try:
        return subprocess.Popen(
            [program, *arguments],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=environment(),
            start_new_session=new_session,
        )
    except OSError as error:
        raise Error(f"cannot run {program}: {error}") from error


def failure(status: int, stderr: bytes) -> Error:
    text = stderr.decode("utf-8", "replace").strip()
    ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    return Error(text.partition("Error: ")[2] or f"pitviper {ending}\n{text}".strip())


def run(arguments: Sequence[str], given: bytes = b"") -> bytes:
    """Its standard output, for that standard input."""
    # Writing to a pipe could kill a program that has restored SIGPIPE.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(given)
        stdin.seek(0)
        return run_on(arguments, stdin.fileno())


def run_on(arguments: Sequence[str], stdin: int) -> bytes:
    """The same, for an open file."""
    with spawn(arguments, stdin, subprocess.PIPE) as process:
        try:
            output, errors = process.communicate()
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise failure(process.returncode, errors)
    return output
