/* A name in a directory, which need not exist yet. It holds the directory open, so it means the
 * same after a change of working directory. Calls give 0 or an errno value. */
#pragma once

#include <stdbool.h>

#include "base/scope.h"

/* All zeros is no entry. */
struct pv_entry {
    char *name;
    int directory;
};

/* Follows symbolic links, also to nothing, but stops at one that is a descriptor of ours. */
PV_MUST_CHECK int pv_entry_find(struct pv_entry *entry, const char *path);

/* The descriptor that the entry stands for, as /dev/stdout does for 1, or else -1. */
int pv_entry_descriptor(const struct pv_entry *entry);

bool pv_entry_is_file(const struct pv_entry *entry, int fd);

/* Whether a file can be created in the entry's directory. Leaves nothing there. */
PV_MUST_CHECK int pv_entry_probe(const struct pv_entry *entry);

/* Creates a hidden file beside the entry. The caller owns `*name` and `*fd`. */
PV_MUST_CHECK int pv_entry_create_beside(const struct pv_entry *entry, mode_t mode, char **name,
                                         int *fd);

void pv_entry_release(struct pv_entry *entry);
