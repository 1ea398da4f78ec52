/* Reads a container's names from the state files of Docker, containerd, CRI-O or Podman, without
 * asking any daemon.
 *
 * The files are untrusted, and also hold the container's environment, so only names are taken from
 * them. `root` is a descriptor of the host's root directory, and no path can lead out of it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Kubernetes allows 253 bytes, and the runtimes no more. */
#define PV_CONTAINER_NAME_SIZE 256

/* Each may be empty. */
struct pv_container_names {
    char name[PV_CONTAINER_NAME_SIZE];
    char pod[PV_CONTAINER_NAME_SIZE];
    char pod_namespace[PV_CONTAINER_NAME_SIZE];
};

/* `owner` is the user whose rootless container it may be, or 0. If no file names the container,
 * the result is false and `names` is unchanged. */
bool pv_container_files_read(int root, const char *id, uid_t owner,
                             struct pv_container_names *names);

/* Whether containerd runs a task of this "NAMESPACE/ID". */
bool pv_container_files_have_task(int root, const char *task);
