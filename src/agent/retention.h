/* The intervals whose files lie in the output directory, and their deletion.
 *
 * An interval's files are named by its time, in seconds since the epoch. They count as pitviper's
 * only if its .col file says so: gProfiler gives its own files the same names. */
#pragma once

#include "agent/options.h"
#include "base/array.h"

#define PV_SHELF_EXTENSION ".col"

struct pv_shelved {
    int64_t time;
    uint64_t bytes;
};

/* All zeros is empty. */
struct pv_shelf {
    int directory;
    PV_ARRAY(struct pv_shelved) intervals; /* oldest first */
};

/* Replaces the contents with what earlier runs have left. `directory` stays the caller's. */
void pv_shelf_read(struct pv_shelf *shelf, int directory);
void pv_shelf_release(struct pv_shelf *shelf);

/* A file's name, to free. */
char *pv_shelf_name(int64_t time, const char *extension);

/* The first time from `time` on that no file is named by. */
int64_t pv_shelf_free_time(const struct pv_shelf *shelf, int64_t time);

/* Whether the directory has a .col file of pitviper's for that time. */
bool pv_shelf_holds(const struct pv_shelf *shelf, int64_t time);

/* For an interval whose files have been written. */
void pv_shelf_add(struct pv_shelf *shelf, int64_t time);

/* These delete files. Trimming spares the newest interval, however old or large. */
void pv_shelf_drop_newest(struct pv_shelf *shelf);
void pv_shelf_trim(struct pv_shelf *shelf, const struct pv_keep *keep, int64_t now);
