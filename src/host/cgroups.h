/* Finds cgroups in the file systems that pitviper sees, in version 1 or 2.
 *
 * `membership` is the text of a process's /proc/PID/cgroup. */
#pragma once

#include "base/cursor.h"

/* The name, as a membership has it, of the cgroup that `path` is the name or the directory of. The
 * caller frees it. NULL if there is none. */
char *pv_cgroups_find(const char *path);

/* Whether any of the cgroups is `cgroup`, or below it. */
bool pv_cgroups_lie_below(struct pv_cursor membership, const char *cgroup);

/* Calls `visit` with the directory of the cgroup that has `controller`, such as "cpu", and then
 * with those of its ancestors, whose limits hold for it too. None is visited that is out of sight.
 */
void pv_cgroups_visit(struct pv_cursor membership, const char *controller,
                      void (*visit)(void *context, const char *directory), void *context);
