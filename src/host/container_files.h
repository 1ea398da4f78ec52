/* Reads a container's names from the files that its runtime keeps. No daemon is asked.
 *
 * The files are untrusted, and also hold the container's environment: only names are taken.
 * `root` is the open directory that stands for the host's "/", which no path leaves. */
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
