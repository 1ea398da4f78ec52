/* Tells which container a process is in, and remembers the containers' names. */
#pragma once

#include "base/map.h"
#include "host/container.h"
#include "host/container_files.h"

struct pv_container {
    struct pv_container_id id;
    struct pv_container_names names; /* if no file gives a name, it is the short id */
};

/* All zeros can be released. */
struct pv_containers {
    bool is_open;
    int root;
    struct pv_map known;
};

/* `host_root` is where the host's files are; NULL is "/". */
PV_MUST_CHECK struct pv_error *pv_containers_open(struct pv_containers *containers,
                                                  const char *host_root);

/* NULL if the process is in none. The result is valid until the next call. */
const struct pv_container *pv_containers_find(struct pv_containers *containers,
                                              struct pv_process *process);

/* The same for the text of a /proc/PID/cgroup, at a time on the monotonic clock. */
const struct pv_container *pv_containers_find_by_cgroups(struct pv_containers *containers,
                                                         struct pv_cursor cgroups, int64_t now);

void pv_containers_release(struct pv_containers *containers);
