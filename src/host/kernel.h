/* What the running kernel is, how it is set, and what it lets this process do. */
#pragma once

#include <stdbool.h>

struct pv_kernel_version {
    unsigned major, minor, patch;
};

/* From the texts of `uname -r` and `uname -v`: Debian's release hides the patch level, and its
 * version has it. A part that cannot be read is 0. */
struct pv_kernel_version pv_kernel_parse_version(const char *release, const char *version);
struct pv_kernel_version pv_kernel_version(void);

/* The number in a file under /proc/sys/kernel, or `otherwise` if it has none. */
int pv_kernel_setting(const char *name, int otherwise);

/* Whether a CAP_ constant is in effect, within this process's own user namespace. */
bool pv_kernel_grants(unsigned capability);

/* Outside the first user namespace, no capability counts for what the whole machine shares. */
bool pv_kernel_in_user_namespace(void);
