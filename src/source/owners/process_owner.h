/* Finds the process that has a file lock or the other end of a pipe, or the child that is awaited.
 *
 * A dump searches all processes. A recording searches only its targets and their children, and
 * lists their files only now and then. */
#pragma once

#include "source/owners/pass.h"

/* The owner has a thread if it is a target, and no other of its threads could end the wait. */
struct pv_wait_owner pv_process_owner_find(struct pv_pass *pass, const struct pv_waiter *waiter);

/* The same for a pipe, as if the processes with the pids in `ignored` had closed it. */
struct pv_wait_owner pv_process_owner_find_other(struct pv_pass *pass,
                                                 const struct pv_waiter *waiter,
                                                 const struct pv_map *ignored);

/* The kernel's name for the process that it has found. */
const char *pv_process_owner_name(const struct pv_waiter *waiter);
