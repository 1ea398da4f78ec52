/* The running kernel's version and sysctls, and the capabilities that pitviper has. */
#pragma once

#include <stdbool.h>

struct pv_kernel_version {
    unsigned major, minor, patch;
};

/* Parses the output of `uname -r` and `uname -v`. Debian shows the patch level only in the second.
 * A part that cannot be read is 0. */
struct pv_kernel_version pv_kernel_parse_version(const char *release, const char *version);
struct pv_kernel_version pv_kernel_version(void);

/* The number in a file under /proc/sys/kernel, or `otherwise` if it has none. */
int pv_kernel_setting(const char *name, int otherwise);

/* Whether pitviper has this effective capability (a CAP_ constant) in its own user namespace. */
bool pv_kernel_grants(unsigned capability);

/* Whether pitviper is outside the initial user namespace, where its capabilities do not count for
 * BPF or perf events. */
bool pv_kernel_in_user_namespace(void);
