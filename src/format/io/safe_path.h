/* Resolves an output path without following a symbolic link that another user has planted, as
 * pitviper often writes as root where others can write too. The result is an open directory and
 * a name in it, which need not exist yet. Calls give 0, an errno value or PV_SAFE_PATH_PLANTED.
 *
 * The path is followed a component at a time. A link is followed if it is root's or ours. One of
 * `guest`, the user for whom root acts (as under sudo), is followed if it leads to that user's
 * own directory. Any other was planted. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/error.h"

enum {
    PV_SAFE_PATH_PLANTED = -1
};

/* All zeros is no entry. */
struct pv_safe_path {
    char *name;
    int directory;
    char *planted; /* the name of what was refused, or NULL */
};

/* Follows links, also to nothing, but stops at one in /proc. `guest` may be 0. */
PV_MUST_CHECK int pv_safe_path_find(struct pv_safe_path *entry, const char *path, uid_t guest);

/* Leaves the entry in the directory `path`, which it creates if need be: with `mode`, and those on
 * the way with the usual one. */
PV_MUST_CHECK int pv_safe_path_make_directory(struct pv_safe_path *entry, const char *path,
                                              uid_t guest, mode_t mode);

/* Makes an entry for `name` in the directory at `path`, which is relative to the descriptor
 * `start`. Whatever has that name is not followed, so this is for files that are to be new. */
PV_MUST_CHECK int pv_safe_path_place(struct pv_safe_path *entry, int start, const char *path,
                                     const char *name);

/* Opens for writing what is there. Another user's FIFO, device or hard link to one was planted, as
 * was that user's file in a directory such as /tmp. */
PV_MUST_CHECK int pv_safe_path_open(struct pv_safe_path *entry, uid_t guest, int *fd);

/* Whether the open file may be a hard link that another user has made there. */
bool pv_safe_path_may_be_linked(const struct pv_safe_path *entry, int fd);

/* For PV_SAFE_PATH_PLANTED. */
struct pv_error *pv_safe_path_refusal(const struct pv_safe_path *entry, const char *path);

/* The descriptor that the entry stands for, as /dev/stdout does for 1, or else -1. */
int pv_safe_path_descriptor(const struct pv_safe_path *entry);

/* Whether a file can be created in the entry's directory. Leaves nothing there. */
PV_MUST_CHECK int pv_safe_path_probe(const struct pv_safe_path *entry);

/* Creates a hidden file beside the entry. The caller owns `*name` and `*fd`. */
PV_MUST_CHECK int pv_safe_path_create_beside(const struct pv_safe_path *entry, mode_t mode,
                                             char **name, int *fd);

/* Creates the entry's file, or else the first of NAME-2.EXT, NAME-3.EXT, ... that is free, for
 * which the entry then stands. */
PV_MUST_CHECK int pv_safe_path_create_numbered(struct pv_safe_path *entry, mode_t mode, int *fd);

void pv_safe_path_release(struct pv_safe_path *entry);
