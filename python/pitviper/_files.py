"""Creates, reads and removes a file without following another user's link on the way to it.

The program may run as root where others can write too. The rule is the one that the pitviper
program has for its output, in src/format/io/safe_path.c. Paths are absolute. Calls raise
OSError, or Error for a planted link.
"""

import contextlib
import errno
import os
import stat
from typing import Iterator, Tuple

from ._binary import Error

_MOST_LINKS = 40  # the kernel's own limit
_O_PATH: int = getattr(os, "O_PATH", 0o10000000)  # builds for an old libc lack the name


def _is_trusted(user: int) -> bool:
    """In a user namespace, the host's root has another number."""
    return user in (0, os.geteuid(), os.stat("/").st_uid)


def _is_planted(link: os.stat_result, directory: os.stat_result) -> bool:
    """A hard link to a symbolic link keeps that one's owner."""
    is_shared = not _is_trusted(directory.st_uid) or bool(directory.st_mode & 0o022)
    return not _is_trusted(link.st_uid) or (link.st_nlink > 1 and is_shared)


def _open(opened: contextlib.ExitStack, directory: int, name: str, flags: int) -> int:
    descriptor = os.open(name, _O_PATH | flags, dir_fd=directory)
    opened.callback(os.close, descriptor)
    return descriptor


@contextlib.contextmanager
def _parent(path: str) -> Iterator[Tuple[int, str]]:
    """Gives a descriptor for its directory, and its name in that."""
    folder, base = os.path.split(path)
    names, links = ["/", *folder.split("/")], 0
    directory = -1  # which the first name, being absolute, does not need
    with contextlib.ExitStack() as opened:
        while names:
            name, flags = names.pop(0) or ".", os.O_DIRECTORY | os.O_NOFOLLOW
            # What is checked is what was opened, so nothing can be swapped in between.
            found = _open(opened, directory, name, os.O_NOFOLLOW)
            if stat.S_ISLNK(os.fstat(found).st_mode):
                if _is_planted(os.fstat(found), os.fstat(directory)):
                    raise Error(
                        f"will not use {folder}: another user may have planted '{name}'\n"
                        "Hint: if it is a link that you trust, give the path that it leads to"
                    )
                links += 1
                if links > _MOST_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                # Links in /proc do not lead where they say, so only the kernel can follow them.
                if os.fstat(directory).st_dev != os.lstat("/proc/self").st_dev:
                    target = os.readlink("", dir_fd=found)
                    names[:0] = ["/" if target.startswith("/") else ".", *target.split("/")]
                    continue
                flags = os.O_DIRECTORY
            directory = _open(opened, directory, name, flags)
        yield directory, base


def create(path: str) -> None:
    """It is new, empty and for its owner only."""
    with _parent(path) as (directory, name):
        os.close(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory))


@contextlib.contextmanager
def reading(path: str) -> Iterator[int]:
    """Gives a descriptor. Should the file have become a FIFO, that is not waited for."""
    with _parent(path) as (directory, name):
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=directory)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def remove(path: str) -> None:
    with _parent(path) as (directory, name):
        os.unlink(name, dir_fd=directory)
