/* Resolves an untrusted path without leaving a directory.
 *
 * openat2() would do this, but systemd's RestrictSUIDSGID, which DynamicUser implies, makes it
 * fail, as do older kernels and seccomp profiles. So the path is walked one name at a time. The
 * kernel is never asked to follow a link or "..", and so no rename during the walk can lead it
 * outside. */
#pragma once

#include <stdbool.h>

/* Returns an O_PATH descriptor, whose opening has no effect on any kind of file; or -1.
 *
 * For an absolute path, `start` is the root: absolute links begin there, and ".." stops there. A
 * relative path fails if either would take it above `start`. Links in /proc and /sys are refused,
 * and so is what fs.protected_symlinks or a `nosymfollow` mount would refuse. Without
 * `follows_last`, a link at the path's end is itself the result. */
int pv_lookup(int start, const char *path, bool follows_last);
