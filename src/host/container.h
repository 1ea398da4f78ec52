/* What shows that a process is in a container. */
#pragma once

#include "base/cursor.h"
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

/* Whether its namespace of a `kind`, such as "mnt", is known to be other than pitviper's. */
bool pv_container_has_own_namespace(struct pv_process *process, const char *kind);
