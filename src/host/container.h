/* Tells which container a process is in, from its cgroup path, and caches each container's
 * names. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "host/container_files.h"
#include "target/process.h"

#define PV_CONTAINER_ID_LENGTH 64
#define PV_CONTAINER_SHORT_ID_LENGTH 12

struct pv_container_id {
    char text[PV_CONTAINER_ID_LENGTH + 1]; /* "" if there is none */
};

/* Docker, containerd, CRI-O and Podman each put the id into the path of the cgroup. The last one
 * counts, as containers nest. */
struct pv_container_id pv_container_parse_id(struct pv_cursor cgroups);
struct pv_container_id pv_container_id_of(struct pv_process *process);

/* Whether its namespace of this `kind`, such as "mnt", differs from pitviper's. False if that
 * cannot be read. */
bool pv_container_has_own_namespace(struct pv_process *process, const char *kind);

struct pv_container {
    struct pv_container_id id;
    struct pv_container_names names; /* if no file gives a name, it is the short id */
};

/* The cache of names. All zeros can be released. */
struct pv_containers {
    bool is_open;
    int root;
    struct pv_map known;
};

/* `host_root` is where the host's root directory is mounted; NULL is "/". Fails if it cannot be
 * opened. */
PV_MUST_CHECK struct pv_error *pv_containers_open(struct pv_containers *containers,
                                                  const char *host_root);

/* NULL if the process is in none. The result is valid until the next call. */
const struct pv_container *pv_containers_find(struct pv_containers *containers,
                                              struct pv_process *process);

/* The same for the text of a /proc/PID/cgroup, at a time on the monotonic clock. */
const struct pv_container *pv_containers_find_by_cgroups(struct pv_containers *containers,
                                                         struct pv_cursor cgroups, int64_t now);

void pv_containers_release(struct pv_containers *containers);
